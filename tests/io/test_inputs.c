// Every ordinary kind of file comes out of the reader as a player would show it, with right times.
#include "common/numbers.h"
#include "common/random.h"
#include "io/data/image.h"
#include "io/read/frame_clock.h"
#include "tests/support/media.h"

#include <sys/stat.h>
#include <unistd.h>

#define LOSSLESS "-c:v", "libx264", "-preset", "ultrafast", "-qp", "0"

static kg_arena arena;

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.mp4", 96, 64, 25);
    return status;
}

static int tear_down(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static void assert_steady(const reading *video, int count, double rate) {
    assert_int_equal(video->count, count);
    for (int i = 0; i < count; i++)
        assert_near(video->times[i], (double)(video->first_number + i) / rate, 1e-3);
}

static void all_eight_orientations_are_made_upright(void **state) {
    (void)state;
    kg_plane plain = picture_at("pan.mp4", 2, &arena).planes[0];
    for (int i = 0; i < 8; i++) {
        int across = i & 1 ? -1 : 1, down = i & 2 ? -1 : 1, turned = i >> 2;
        const int m[] = {across * !turned, down * turned, across * turned, down * !turned};
        write_turned("turned.mp4", "pan.mp4", m);
        kg_plane shown = picture_at("turned.mp4", 2, &arena).planes[0];
        assert_int_equal(shown.width, turned ? 64 : 96);
        for (int y = 0; y < plain.height; y++)
            for (int x = 0; x < plain.width; x++) {
                int to_x = m[0] * x + m[2] * y + (across < 0 ? shown.width - 1 : 0);
                int to_y = m[1] * x + m[3] * y + (down < 0 ? shown.height - 1 : 0);
                assert_int_equal(kg_plane_row(&shown, to_y)[to_x], kg_plane_row(&plain, y)[x]);
            }
    }
}

static void the_overlay_is_turned_once_and_keeps_its_tags(void **state) {
    (void)state;
    ffmpeg("-i", "pan.mp4", "-vf", "setsar=4/3", "-frames:v", "3", "-color_range", "pc",
           "-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", LOSSLESS,
           "wide.mp4");
    write_turned("phone.mp4", "wide.mp4", (int[]){0, 1, -1, 0});
    kinegate("run", "phone.mp4", "-c", copy_to("upright.mp4", "crf: 1"));
    const json_t *video = probe("upright.mp4", "v");
    assert_int_equal(number_at(video, "width"), 64);
    assert_string_equal(text_at(video, "sample_aspect_ratio"), "3:4");
    assert_string_equal(text_at(video, "color_range"), "pc");
    assert_string_equal(text_at(video, "color_space"), "bt709");
    kg_picture in = picture_at("phone.mp4", 1, &arena), out = picture_at("upright.mp4", 1, &arena);
    assert_true(mean_difference(&in.planes[0], &out.planes[0]) < 1);
}

static void assert_colour(const char *path, int y, int u, int v, double tolerance) {
    kg_picture picture = picture_at(path, 0, &arena);
    const int expected[] = {y, u, v};
    for (int i = 0; i < 3; i++)
        assert_near(kg_plane_row(&picture.planes[i], 4)[4], expected[i], tolerance);
}

// One flat frame of 10-bit codes.
static const char *deep_colour(int y, int u, int v, const char *transfer) {
    ffmpeg("-f", "lavfi", "-i",
           text_of("nullsrc=s=32x32,format=yuv444p10le,lutyuv=y=%d:u=%d:v=%d,"
                   "setparams=range=tv:color_trc=%s:colorspace=bt2020nc:color_primaries=bt2020",
                   y, u, v, transfer),
           "-color_trc", transfer, "-colorspace", "bt2020nc", "-frames:v", "1", "-c:v", "ffv1",
           "deep.mkv");
    return "deep.mkv";
}

static void ten_bits_and_hdr_become_ordinary_video(void **state) {
    (void)state;
    assert_colour(deep_colour(400, 300, 700, "bt709"), 100, 75, 175, 1);
    // BT.2408 puts an 18% grey card, at 26 of 203 nits, at 38% of both scales: 109 in BT.1886.
    assert_colour(deep_colour(397, 512, 512, "smpte2084"), 109, 128, 128, 2);
    assert_colour(deep_colour(397, 512, 512, "arib-std-b67"), 109, 128, 128, 2);
    assert_colour(deep_colour(940, 512, 512, "arib-std-b67"), 235, 128, 128, 1);
    // BT.709 light of (0.3, 0.1, 0.05) times diffuse white.
    assert_colour(deep_colour(399, 479, 542, "smpte2084"), 109, 112, 154, 3);
    assert_true(read_video("deep.mkv").info.bt709);
}

static void rgb_becomes_limited_bt601(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "color=0xff0000:s=32x32:d=0.1,format=rgb24", "-c:v", "png",
           "red.mov");
    assert_colour("red.mov", 81, 90, 240, 1);
    assert_false(read_video("red.mov").info.full_range);
}

static double combing(const kg_plane *plane) {
    kg_plane upper = *plane, lower = *plane;
    upper.height = --lower.height;
    lower.pixels += lower.stride;
    return mean_difference(&upper, &lower);
}

static void interlaced_frames_lose_their_combs_and_keep_their_count(void **state) {
    (void)state;
    ffmpeg("-i", "pan.mp4", "-vf",
           "select='not(mod(n,2))',setpts=N/50/TB,tinterlace=interleave_top,setfield=tff", "-r",
           "25", "-flags", "+ildct", "-frames:v", "6", "-c:v", "libx264", "-crf", "5", "fields.ts");
    ffmpeg("-i", "fields.ts", "-vf", "extractplanes=y,setfield=prog", "combed%d.png");
    reading video = read_video("fields.ts");
    assert_steady(&video, 6, 25);
    kg_plane fixed = picture_at("fields.ts", 3, &arena).planes[0];
    kg_plane combed = picture_at("combed%d.png", 3, &arena).planes[0];
    assert_true(combing(&fixed) < 0.6 * combing(&combed));
}

static void times_survive_every_container(void **state) {
    (void)state;
    static const char *const names[] = {"a.h264", "a.ts", "a.avi", "a.mkv", "a.flv"};
#define COPY(name)                                                                                 \
    "-vf", "setpts=N/30/TB", "-r", "30", "-c:v", "libx264", "-preset", "veryfast", name
    ffmpeg("-i", "pan.mp4", COPY(names[0]), COPY(names[1]), COPY(names[2]), COPY(names[3]),
           COPY(names[4]));
    for (int i = 0; i < KG_COUNT(names); i++) {
        reading video = read_video(names[i], .threads = 1 + i % 2);
        assert_steady(&video, 25, 30);
    }
    expect_success(run("sh", "-c", "cat a.ts a.ts > twice.ts"));
    reading twice = read_video("twice.ts");
    assert_steady(&twice, 50, 30);
    assert_string_equal(take_log(), "");
}

static void an_edit_list_hides_frames(void **state) {
    (void)state;
    ffmpeg("-ss", "0.4", "-i", "pan.mp4", "-c", "copy", "trimmed.mp4");
    reading video = read_video("trimmed.mp4");
    assert_steady(&video, 15, 25);
    kg_picture first = picture_at("trimmed.mp4", 0, &arena),
               tenth = picture_at("pan.mp4", 10, &arena);
    assert_near(mean_difference(&first.planes[0], &tenth.planes[0]), 0, 0);
}

static void bad_timestamps_go_on_by_the_last_good_interval(void **state) {
    (void)state;
    const int64_t none = AV_NOPTS_VALUE;
    const int64_t stamps[] = {500, none, 520, 524, 524, 532, 7, 12, none, 22};
    const int64_t times[] = {0, 10, 20, 24, 28, 32, 36, 41, 46, 51};
    kg_frame_clock frame_clock = {.interval = 10};
    for (int i = 0; i < KG_COUNT(stamps); i++)
        assert_int_equal(kg_frame_clock_add(&frame_clock, stamps[i]), times[i]);
}

static void time_advances_whatever_the_timestamps(void **state) {
    (void)state;
    kg_random random = {2};
    kg_frame_clock frame_clock = {.interval = 1};
    for (int64_t i = 0, before = -1; i < 100000; i++) {
        int64_t stamp = (int64_t)kg_random_bits(&random) >> kg_random_below(&random, 64);
        int64_t time = kg_frame_clock_add(&frame_clock, i % 7 ? stamp : AV_NOPTS_VALUE);
        assert_true(time > before);
        before = time;
    }
}

static void start_and_end_keep_the_numbers_of_the_whole(void **state) {
    (void)state;
    reading part = read_video("pan.mp4", .start = 0.28, .end = 0.56);
    assert_int_equal(part.first_number, 7);
    assert_steady(&part, 7, 25);
    assert_contains(refusal_of((kg_reader_settings){"pan.mp4", .start = 5}), "0.960");

    // Frames 2 and 5, as their records round them up.
    make_pan("pan.h264", 96, 64, 8);
    reading copied = read_video("pan.h264", .rate = 30, .start = 0.066667, .end = 0.166667);
    assert_int_equal(copied.first_number, 2);
    assert_steady(&copied, 3, 30);
}

static void write_grey(const char *path, int level) {
    kg_plane plane = kg_plane_alloc(&arena, 16, 16, 0);
    memset(plane.pixels, level, plane.stride * plane.height);
    assert_int_equal(kg_png_write_grey(path, &plane, &test_log), KG_OK);
}

static void a_point_in_a_name_is_decimal_unless_it_counts(void **state) {
    (void)state;
    static const char *const names[2][5] = {{"0.0", "0.05", "0.25", "0.5", "10.125"},
                                            {"1.2", "1.9", "1.10", "1.11", "2.1"}};
    for (int set = 0; set < 2; set++) {
        const char *folder = text_of("points%d", set);
        mkdir(folder, 0700);
        for (int i = 0; i < 5; i++)
            write_grey(text_of("%s/t%s.png", folder, names[set][i]), 10 * i);
        for (int i = 0; i < 5; i++)
            assert_int_equal(*picture_at(folder, i, &arena).planes[0].pixels, 10 * i);
    }
}

static void images_are_read_in_natural_order(void **state) {
    (void)state;
    static const char *const names[] = {"f1.png",  "F2.PNG",  "f003.png",
                                        "f10.png", "f11.png", "g0.png"};
    mkdir("shots", 0700);
    for (int i = 0; i < KG_COUNT(names); i++)
        write_grey(text_of("shots/%s", names[i]), 10 * i);
    write_file("shots/notes.txt", "not an image");
    write_file("shots/._f1.png", "what macOS leaves");
    reading folder = read_video("shots", .rate = 10);
    assert_steady(&folder, 6, 10);
    for (int i = 0; i < KG_COUNT(names); i++)
        assert_int_equal(*picture_at("shots/", i, &arena).planes[0].pixels, 10 * i);
    reading pattern = read_video("shots/f%d.png");
    assert_steady(&pattern, 3, 25);
    assert_string_equal(take_log(), "");

    write_file("shots/f4.png", "cut short");
    outcome rest = try_kinegate("run", "shots", "--start", "0.12", "--frames", "-");
    assert_int_equal(rest.status, 3);
    assert_int_equal(count_lines(rest.out), 3);
    assert_near(number_at(json_array_get(parse_jsonl(rest.out), 0), "time"), 0.16, 1e-6);
    assert_contains(rest.err, "shots/f4.png");
}

static void a_rate_that_has_no_effect_is_pointed_out(void **state) {
    (void)state;
    reading video = read_video("pan.mp4", .rate = 1000);
    assert_steady(&video, 25, 25);
    assert_contains(take_log(), "--capture-rate");
}

static void a_change_of_size_and_range_is_undone(void **state) {
    (void)state;
// Tagged, or FFmpeg takes the range of the second piece for both.
#define PIECE(filters, name)                                                                       \
    "-vf", filters, "-frames:v", "2", "-crf", "1", "-x264-params", "colorprim=bt709", "-c:v",      \
        "libx264", name
    ffmpeg("-f", "lavfi", "-i", "color=0x303030:s=64x48", PIECE("format=yuv420p", "one.ts"),
           PIECE("scale=32:24,format=yuvj420p", "two.ts"));
    expect_success(run("sh", "-c", "cat one.ts two.ts > both.ts"));
    assert_int_equal(read_video("both.ts").count, 4);
    kg_picture before = picture_at("both.ts", 0, &arena), after = picture_at("both.ts", 3, &arena);
    assert_near(mean_difference(&before.planes[0], &after.planes[0]), 0, 1);
}

static void a_file_cut_short_gives_what_it_has(void **state) {
    (void)state;
    ffmpeg("-i", "pan.mp4", "-c", "copy", "-movflags", "faststart", "front.mp4");
    size_t size;
    const char *bytes = read_file("front.mp4", &size);
    write_bytes("half.mp4", bytes, size * 3 / 4);
    assert_in_range(read_damaged("half.mp4").count, 5, 24);
    assert_contains(take_log(), "incomplete");
    bytes = read_file("pan.mp4", &size);
    write_bytes("half.mp4", bytes, size / 2);
    assert_contains(refusal_of((kg_reader_settings){.input = "half.mp4"}), "index is missing");
}

static void what_is_no_video_gets_one_clear_line(void **state) {
    (void)state;
    write_grey("cover.png", 50);
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", "-i", "cover.png", "-map", "0", "-map", "1", "-c:v",
           "copy", "-disposition:v", "attached_pic", "song.m4a", "-map", "0", "song.wav");
    write_file("empty.mp4", "");
    write_file("notes.txt", text_of("%2000s\n", "A letter, and no film."));
    write_file("wide.y4m", "YUV4MPEG2 W8194 H16 F25:1 C420\nFRAME\n");
    write_file("huge.pgm", "P5 20000 20000 255 ...........");
    mkdir("bare", 0700);
    static const char *const cases[][2] = {
        {"song.m4a", "no video"},       {"song.wav", "no video"},
        {"empty.mp4", "no video"},      {"notes.txt", "not a video"},
        {"absent.mp4", "No such file"}, {"bare", "no images"},
        {"bare/%d.png", "no images"},   {"wide.y4m", "8192x8192"},
        {"huge.pgm", "8192x8192"},      {"gopher://127.0.0.1/", "not supported"}};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_contains(refusal_of((kg_reader_settings){.input = cases[i][0]}), cases[i][1]);
}

static void a_playlists_parts_are_never_overwritten(void **state) {
    (void)state;
    mkdir("lists", 0700);
    ffmpeg("-i", "pan.mp4", "-c", "copy", "lists/show.m3u8", "-c", "copy", "-single_file", "1",
           "lists/one.mpd", "-c", "copy", "-media_seg_name", "part-$Number$.mp4", "lists/many.mpd");
    write_file("outer.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nlists/show.m3u8\r\n");
    write_file("joined.txt", "ffconcat version 1.0\nfile 'lists/show0.ts'\nfile joined.txt\n");
    static const char *const cases[][2] = {{"lists/show.m3u8", "lists/show0.ts"},
                                           {"outer.m3u8", "./lists/show0.ts"},
                                           {"joined.txt", "lists/show0.ts"},
                                           {"lists/many.mpd", "lists/part-1.mp4"},
                                           {"lists/one.mpd", "lists/one-stream0.mp4"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        outcome refused = try_kinegate("run", cases[i][0], "-y", "-o", cases[i][1]);
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, "is an input");
    }
    kinegate("run", "outer.m3u8", "--end", "0.1", "-o", "lists/show1.ts");
}

static void odd_names_are_plain_files(void **state) {
    (void)state;
    static const char *const names[] = {"12:30 100%d.mp4", "concat:a|b.mp4", "pipe:0",
                                        "camera:0.mp4", "é '\".mp4"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        assert_int_equal(link("pan.mp4", names[i]), 0);
        assert_int_equal(read_video(names[i]).count, 25);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_eight_orientations_are_made_upright),
        cmocka_unit_test(the_overlay_is_turned_once_and_keeps_its_tags),
        cmocka_unit_test(ten_bits_and_hdr_become_ordinary_video),
        cmocka_unit_test(rgb_becomes_limited_bt601),
        cmocka_unit_test(interlaced_frames_lose_their_combs_and_keep_their_count),
        cmocka_unit_test(times_survive_every_container),
        cmocka_unit_test(an_edit_list_hides_frames),
        cmocka_unit_test(bad_timestamps_go_on_by_the_last_good_interval),
        cmocka_unit_test(time_advances_whatever_the_timestamps),
        cmocka_unit_test(start_and_end_keep_the_numbers_of_the_whole),
        cmocka_unit_test(a_point_in_a_name_is_decimal_unless_it_counts),
        cmocka_unit_test(images_are_read_in_natural_order),
        cmocka_unit_test(a_rate_that_has_no_effect_is_pointed_out),
        cmocka_unit_test(a_change_of_size_and_range_is_undone),
        cmocka_unit_test(a_file_cut_short_gives_what_it_has),
        cmocka_unit_test(what_is_no_video_gets_one_clear_line),
        cmocka_unit_test(a_playlists_parts_are_never_overwritten),
        cmocka_unit_test(odd_names_are_plain_files),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
