// A piece of a video has the very frames, numbers and times that reading it all gives.
#include "common/numbers.h"
#include "common/random.h"
#include "io/data/output.h"
#include "io/read/feed.h"
#include "tests/support/media.h"

#include <libavutil/adler32.h>
#include <sys/stat.h>

#define H264(parameters) "-c:v", "libx264", "-preset", "veryfast", "-x264-params", parameters
#define CLOSED H264("keyint=12:b-adapt=0:scenecut=0")
#define OPEN H264("keyint=14:b-adapt=0:scenecut=0:open-gop=1")
#define UNEVEN "-vf", "select='lt(mod(n*n,7),3)'", "-fps_mode", "vfr"

enum { FRAMES = 120, WARM_UP = 3 };

typedef struct {
    int count;
    struct {
        int64_t number;
        double time, interval;
        uint32_t pixels;
        bool is_margin;
    } frames[2 * FRAMES];
} listing;

static int set_up(void **state) {
    int status = enter_folder(state);
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48", "-frames:v", text_of("%d", FRAMES), "clip.y4m");
    ffmpeg("-i", "clip.y4m", OPEN, "open.mp4", OPEN, "open.ts");
    return status;
}

static uint32_t checksum(const kg_plane *plane) {
    uint32_t sum = (uint32_t)plane->width;
    for (int y = 0; y < plane->height; y++)
        sum = av_adler32_update(sum, kg_plane_row(plane, y), plane->width);
    return sum;
}

static void list_frames(listing *list, kg_reader_settings settings) {
    kg_reader *reader;
    assert_int_equal(kg_reader_open(&reader, &settings, &test_log), KG_OK);
    kg_video_frame frame;
    for (list->count = 0; kg_reader_next(reader, &frame) == KG_OK; list->count++) {
        assert_true(list->count < KG_COUNT(list->frames));
        list->frames[list->count].number = frame.number;
        list->frames[list->count].time = frame.time;
        list->frames[list->count].interval = frame.interval;
        list->frames[list->count].pixels = checksum(&frame.picture.planes[0]);
        list->frames[list->count].is_margin = frame.is_margin;
        kg_video_frame_release(&frame);
    }
    kg_reader_close(&reader);
}

static void check_piece(const char *input, const listing *whole, int first, int end, int threads) {
    listing piece = {0};
    list_frames(&piece, (kg_reader_settings){input, whole->frames[first].time,
                                             end < whole->count ? whole->frames[end].time : 0,
                                             .threads = threads, .warm_up = WARM_UP});
    int before = 0;
    while (piece.frames[before].is_margin)
        before++;
    assert_in_range(before, kg_min(first, WARM_UP), first);
    assert_in_range(piece.count - before, kg_min(end + 1, whole->count) - first, end - first + 2);
    for (int i = kg_max(before - WARM_UP, 0); i < piece.count; i++) {
        int place = first + i - before;
        if (piece.frames[i].number != whole->frames[place].number ||
            piece.frames[i].time != whole->frames[place].time ||
            piece.frames[i].interval != whole->frames[place].interval ||
            piece.frames[i].pixels != whole->frames[place].pixels ||
            piece.frames[i].is_margin != (place < first || place >= end))
            fail_msg("%s from %d to %d: frame %d differs", input, first, end, place);
    }
}

// Gives the time of a frame near the end.
static double check_pieces(const char *input, int most_threads) {
    listing whole = {0};
    list_frames(&whole, (kg_reader_settings){.input = input});
    kg_random random = {8};
    for (int i = 0; i < 5; i++) {
        int first = whole.count - 1 - (i ? (int)kg_random_below(&random, whole.count) : 0);
        check_piece(input, &whole, first, kg_min(first + 1 + i, whole.count), 1 + i % most_threads);
    }
    return whole.frames[whole.count - 5].time;
}

static double share_decoded(const char *input, double start) {
    kg_feed feed = {{input, start, .warm_up = WARM_UP}, .seeks = true};
    assert_int_equal(kg_feed_open(&feed), KG_OK);
    kg_video_frame stamp = {0};
    int decoded = 0;
    for (; stamp.time < start; decoded += feed.frame->buf[0] != NULL)
        assert_int_equal(kg_feed_next(&feed, &stamp), KG_OK);
    kg_feed_close(&feed);
    return decoded / (double)stamp.number;
}

static void check_quick(const char *const *inputs) {
    for (; *inputs; inputs++)
        if (share_decoded(*inputs, check_pieces(*inputs, 3)) > 0.6)
            fail_msg("most of %s was decoded", *inputs);
    assert_string_equal(take_log(), "");
}

static void every_container_is_sought_exactly(void **state) {
    (void)state;
    ffmpeg("-i", "clip.y4m", CLOSED, "closed.mkv", CLOSED, "closed.avi", OPEN, "open.avi", OPEN,
           "open.h264", UNEVEN, CLOSED, "uneven.mp4", "-flags", "+ildct", CLOSED, "interlaced.ts");
    ffmpeg("-ss", "0.7", "-i", "open.mp4", "-c", "copy", "edited.mp4");
    check_quick(ARGUMENTS("open.mp4", "open.ts", "closed.mkv", "closed.avi", "open.avi",
                          "open.h264", "uneven.mp4", "interlaced.ts", "edited.mp4"));
}

static void every_common_codec_is_sought_exactly(void **state) {
    (void)state;
#define VPX(codec) "-c:v", codec, "-g", "12", "-cpu-used", "8", "-deadline", "realtime"
    ffmpeg("-i", "clip.y4m", "-c:v", "mpeg2video", "-bf", "2", "dvd.mpg", "-c:v", "mpeg4", "-bf",
           "2", "divx.avi", "-c:v", "mjpeg", "jpeg.avi", VPX("libvpx"), "vp8.webm",
           VPX("libvpx-vp9"), "vp9.webm", "-c:v", "libx265", "-preset", "ultrafast", "-x265-params",
           "keyint=14:log-level=none:pools=none", "hevc.mp4");
    check_quick(ARGUMENTS("dvd.mpg", "divx.avi", "jpeg.avi", "vp8.webm", "vp9.webm", "hevc.mp4"));
}

static void images_are_sought_past_one_that_is_unreadable(void **state) {
    (void)state;
    mkdir("shots", 0700);
    ffmpeg("-i", "clip.y4m", "-frames:v", "60", "shots/%d.pgm");
    check_quick(ARGUMENTS("shots"));
    write_file("shots/20.pgm", "cut short");
    check_pieces("shots", 1);
    take_log();
}

static void recordings_may_be_cut_and_joined(void **state) {
    (void)state;
    ffmpeg("-i", "clip.y4m", "-s", "32x32", CLOSED, "small.ts");
    expect_success(
        run("sh", "-c", "tail -c +3761 open.ts > headless.ts; cat open.ts small.ts > joined.ts"));
    check_quick(ARGUMENTS("headless.ts", "joined.ts"));
}

static void what_cannot_be_counted_is_decoded(void **state) {
    (void)state;
    ffmpeg("-i", "clip.y4m", H264("keyint=12:intra-refresh=1:bframes=0"), "refresh.ts", UNEVEN,
           CLOSED, "gaps.avi", "-c:v", "qtrle", "animation.mov");
    const char *const inputs[] = {"refresh.ts", "gaps.avi", "animation.mov", "clip.y4m"};
    for (int i = 0; i < KG_COUNT(inputs); i++)
        check_pieces(inputs[i], 2);
}

static void frames_lost_to_damage_are_not_counted(void **state) {
    (void)state;
    size_t size;
    char *bytes = (char *)read_file("open.mp4", &size);
    memset(bytes + size / 3, 0xff, size / 20);
    kg_file_write("damaged.mp4", bytes, size, &test_log);
    assert_in_range(read_damaged("damaged.mp4").count, FRAMES / 2, FRAMES - 1);
    check_pieces("damaged.mp4", 1);
    take_log();
}

// A pipe is decoded from its beginning.
static void a_piece_has_the_sound_that_it_has_with_no_seek(void **state) {
    (void)state;
    ffmpeg("-i", "open.ts", "-f", "lavfi", "-i", "anoisesrc=d=5:r=8000", "-c:v", "copy", "-c:a",
           "aac", "heard.ts");
    const char *script =
        "piece() { \"$0\" run \"$1\" --start 3.5 --end 4.5 --threads 1 -o \"$2\"; }\n"
        "piece heard.ts sought.ts; cat heard.ts | piece - piped.ts; cmp sought.ts piped.ts";
    expect_success(run("sh", "-ec", script, KINEGATE));
    assert_near(figure_at(probe("sought.ts", "a"), "duration"), 1, 0.2);
}

static void a_start_past_the_end_names_the_last_frame(void **state) {
    (void)state;
    assert_contains(refusal_of((kg_reader_settings){"open.mp4", .start = 1e9}), "4.760");
    assert_contains(refusal_of((kg_reader_settings){"open.mp4", 4.01, 4.02, .warm_up = WARM_UP}),
                    "no frame between");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_is_sought_exactly),
        cmocka_unit_test(every_common_codec_is_sought_exactly),
        cmocka_unit_test(images_are_sought_past_one_that_is_unreadable),
        cmocka_unit_test(recordings_may_be_cut_and_joined),
        cmocka_unit_test(what_cannot_be_counted_is_decoded),
        cmocka_unit_test(frames_lost_to_damage_are_not_counted),
        cmocka_unit_test(a_piece_has_the_sound_that_it_has_with_no_seek),
        cmocka_unit_test(a_start_past_the_end_names_the_last_frame),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
