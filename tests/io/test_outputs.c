// Videos that play, with their sound in step, however the run ends.
#include "common/numbers.h"
#include "io/data/arrays.h"
#include "io/write/writer.h"
#include "tests/support/media.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Two seconds with a flash and a beep at 1.2 s. The video starts 0.4 s after the sound.
#define FLASH_AND_BEEP                                                                             \
    "-itsoffset", "0.4", "-f", "lavfi", "-i",                                                      \
        "color=black:s=64x48:d=1.6,negate=enable='gte(n,20)'", "-f", "lavfi", "-i",                \
        "aevalsrc='0.8*sin(4000*t)*gte(t,1.2)':d=2:s=8000"
#define AS_H264 "-fps_mode", "passthrough", "-c:v", "libx264", "-preset", "veryfast"

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.mp4", 96, 64, 50);
    ffmpeg(FLASH_AND_BEEP, AS_H264, "-ar", "48000", "-c:a", "aac", "aac.mp4", AS_H264, "-ar",
           "48000", "-c:a", "aac", "aac.ts", AS_H264, "-c:a", "pcm_mulaw", "mulaw.mkv");
    ffmpeg("-stream_loop", "999", "-i", "aac.mp4", "-c", "copy", "long.mp4");
    return status;
}

static double last_figure_after(const char *text, const char *label) {
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, label)); at++)
        last = at;
    assert_non_null(last);
    return last ? strtod(last + strlen(label), NULL) : 0;
}

// How much later than the last flash the last beep is, as a player has them.
static double sound_delay(const char *path) {
    outcome result =
        expect_success(run("ffmpeg", "-nostdin", "-i", path, "-vf", "blackdetect=d=0.1", "-af",
                           "silencedetect=n=0.2:d=0.1", "-f", "null", "-"));
    return last_figure_after(result.err, "silence_end: ") -
           last_figure_after(result.err, "black_end:");
}

static void sound_is_copied_or_converted_and_stays_in_step(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"aac.mp4", "a.mp4", "aac"},         {"aac.ts", "b.mp4", "aac"},
        {"aac.mp4", "c.ts", "aac"},          {"mulaw.mkv", "d.mp4", "aac"},
        {"mulaw.mkv", "e.mkv", "pcm_mulaw"}, {"aac.mp4", "f.webm", "opus"},
        {"aac.ts", "g.mkv", "aac"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        kinegate("run", cases[i][0], "-c", copy_to(cases[i][1], ""));
        assert_string_equal(text_at(probe(cases[i][1], "a"), "codec_name"), cases[i][2]);
        assert_near(sound_delay(cases[i][1]), 0, 0.025);
        assert_int_equal(read_video(cases[i][1]).count, 40);
    }
#define SOUND_HASH(path) ffmpeg("-i", path, "-map", "a", "-f", "md5", "-").out
    assert_string_equal(SOUND_HASH("a.mp4"), SOUND_HASH("aac.mp4"));
}

static void uneven_times_survive_beside_sound(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=64x48:d=4", "-f", "lavfi", "-i", "sine=d=4", "-vf",
           "select='not(n)+lt(random(0),0.5)'", "-fps_mode", "vfr", "-pix_fmt", "yuv420p",
           "uneven.mp4");
    kinegate("run", "uneven.mp4", "-c", copy_to("uneven-copy.mp4", ""));
    reading input = read_video("uneven.mp4"), output = read_video("uneven-copy.mp4");
    assert_int_equal(output.count, input.count);
    for (int i = 0; i < input.count; i++)
        assert_near(output.times[i], input.times[i], 1e-4);
}

static void a_part_has_only_its_own_sound(void **state) {
    (void)state;
    kinegate("run", "aac.mp4", "--start", "0.4", "--end", "1.2", "-c", copy_to("part.mp4", ""));
    assert_near(figure_at(probe("part.mp4", "a"), "duration"), 0.8, 0.03);
    assert_near(sound_delay("part.mp4"), 0, 0.025);
}

static void sound_stays_in_step_across_joined_recordings(void **state) {
    (void)state;
    ffmpeg("-i", "aac.mp4", "-ss", "0.4", AS_H264, "-c:a", "aac", "-shortest", "piece.ts");
    expect_success(run("sh", "-c", "cat piece.ts piece.ts piece.ts > joined.ts"));
    kinegate("run", "joined.ts", "-c", copy_to("joined.mp4", ""));
    assert_near(figure_at(probe("joined.mp4", "a"), "duration"), 4.8, 0.1);
    assert_near(sound_delay("joined.mp4"), 0, 0.025);
}

static void a_clip_can_start_from_frames_that_were_kept(void **state) {
    (void)state;
    kg_reader *reader;
    kg_writer *writer;
    kg_video_frame frames[40];
    assert_int_equal(
        kg_reader_open(&reader, &(kg_reader_settings){"aac.mp4", .sound = true}, &test_log), KG_OK);
    for (int i = 0; i < KG_COUNT(frames); i++)
        assert_int_equal(kg_reader_next(reader, &frames[i]), KG_OK);
    assert_int_equal(kg_writer_open(&writer, &(kg_writer_settings){.path = "clip.mp4"},
                                    kg_reader_info(reader), &test_log),
                     KG_OK);
    for (int i = 0; i < KG_COUNT(frames); i++) {
        if (i >= 10 && i <= 30 && i % 5 == 0)
            assert_int_equal(kg_writer_write(writer, &frames[i].picture, &frames[i]), KG_OK);
        kg_video_frame_release(&frames[i]);
    }
    kg_reader_close(&reader);
    assert_int_equal(kg_writer_close(&writer), KG_OK);
    assert_near(figure_at(probe("clip.mp4", "a"), "nb_read_frames") * 1024 / 48000, 0.84, 0.05);
    assert_near(sound_delay("clip.mp4"), 0, 0.025);
}

static void y4m_is_lossless_and_mp4_is_made_even(void **state) {
    (void)state;
    ffmpeg("-i", "pan.mp4", "-vf", "scale=33:21:out_range=tv,format=yuv420p", "-frames:v", "3",
           "odd.y4m");
    kinegate("run", "odd.y4m", "-c", copy_to("same.y4m", ""));
    kinegate("run", "odd.y4m", "-c", copy_to("even.mp4", ""));
    kg_arena arena = {0};
    kg_picture before = picture_at("odd.y4m", 2, &arena), after = picture_at("same.y4m", 2, &arena);
    for (int i = 0; i < 3; i++)
        assert_near(mean_difference(&before.planes[i], &after.planes[i]), 0, 0);
    kg_arena_free(&arena);
    const json_t *video = probe("even.mp4", "v");
    assert_string_equal(text_at(video, "codec_name"), "h264");
    assert_string_equal(text_at(video, "pix_fmt"), "yuv420p");
    assert_true(number_at(video, "width") == 34 && number_at(video, "height") == 22);
    assert_string_equal(text_at(video, "nb_frames"), "3"); // Only an ordinary MP4 has this count.
}

static void segments_hold_every_frame_and_replace_nothing(void **state) {
    (void)state;
    const char *pipeline = copy_to("parts/100% day.mp4", "segment: 0.8");
    kinegate("run", "pan.mp4", "-c", pipeline);
    kinegate("run", "pan.mp4", "-c", pipeline, "-y");
    for (int i = 0; i < 6; i++)
        assert_int_equal(read_video(text_of("parts/100%% day-%06d.mp4", i)).count,
                         i % 3 == 2 ? 10 : 20);
    assert_false(file_exists("parts/100% day-000006.mp4"));
}

static void hls_and_pipes_play(void **state) {
    (void)state;
    kinegate("run", "aac.mp4", "-c", copy_to("12:30.m3u8", ""));
    assert_int_equal(read_video("12:30.m3u8").count, 40);
    assert_int_equal(count_in("12:30.m3u8", "#EXT-X-ENDLIST"), 1);
    unlink("12:30.m3u8");
    assert_contains(try_kinegate("run", "aac.mp4", "-c", copy_to("12:30.m3u8", "")).err,
                    ".ts exists");
    assert_contains(try_kinegate("run", "12:30-000000.ts", "-y", "-o", "12:30.m3u8").err,
                    "is an input");

    expect_success(run("sh", "-c", "cat aac.ts | \"$0\" run - -c \"$1\" | cat > piped.ts", KINEGATE,
                       copy_to("-", "")));
    assert_int_equal(read_video("piped.ts").count, 40);
    assert_near(sound_delay("piped.ts"), 0, 0.025);
}

static void a_live_pipe_keeps_its_first_sound(void **state) {
    (void)state;
    ffmpeg("-i", "pan.mp4", "-f", "lavfi", "-i", "sine", "-t", "0.8", "-c:v", "libx264", "-tune",
           "zerolatency", "-c:a", "aac", "camera.ts");
    expect_success(run("sh", "-c", "cat camera.ts | \"$0\" run - --live -c \"$1\"", KINEGATE,
                       copy_to("camera.mp4", "")));
    assert_near(figure_at(probe("camera.mp4", "a"), "start_time"), 0, 0.03);
}

static process start_long_run(const char *video) {
    unlink("long.jsonl");
    process child = background(KINEGATE, "run", "long.mp4", "-c", copy_to(video, "copy: false"),
                               "--frames", "long.jsonl");
    await_lines("long.jsonl", 200);
    return child;
}

static void a_signal_leaves_complete_outputs(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *video = i ? "ended.mkv" : "ended.mp4";
        assert_int_equal(finish(start_long_run(video), i ? SIGTERM : SIGINT).status, 130);
        assert_int_equal(figure_at(probe(video, "v"), "nb_read_frames"),
                         json_array_size(read_jsonl("long.jsonl")));
    }
}

static void a_crash_loses_under_two_seconds(void **state) {
    (void)state;
    static const char *const videos[] = {"killed.mp4", "killed.mkv", "killed.ts"};
    for (int i = 0; i < KG_COUNT(videos); i++) {
        assert_int_equal(finish(start_long_run(videos[i]), SIGKILL).status, 128 + SIGKILL);
        assert_near(read_video(videos[i]).count, json_array_size(read_jsonl("long.jsonl")), 49);
    }
}

static void a_full_disk_leaves_a_video_that_plays(void **state) {
    (void)state;
    outcome result = run("sh", "-c", "ulimit -f 200; exec \"$0\" run long.mp4 -c \"$1\"", KINEGATE,
                         copy_to("full.mp4", ""));
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "cannot write full.mp4: File too large");
    assert_true(figure_at(probe("full.mp4", "v"), "nb_read_frames") > 50);
    result = run("sh", "-c", "ulimit -f 4; exec \"$0\" run long.mp4 -c \"$1\"", KINEGATE,
                 copy_to("full.m3u8", ""));
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "File too large");
}

static void a_closed_pipe_is_a_clear_failure(void **state) {
    (void)state;
    int ends[2];
    open_pipe(ends);
    close(ends[0]);
    outcome result = wait_for(
        start_with(ARGUMENTS(KINEGATE, "run", "long.mp4", "-c", copy_to("-", "")), -1, ends[1]));
    close(ends[1]);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "cannot write standard output: Broken pipe");
}

static void a_video_that_cannot_be_written_is_refused_first(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"x.mp3", "", "end its name in"},
        {"x", "", "end its name in"},
        {"x.mp4", "codec: nonesuch", "no video encoder nonesuch"},
        {"x.webm", "codec: libx264", "cannot hold"},
        {"absent/x.mp4", "", "no such folder"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        outcome result = try_kinegate("run", "pan.mp4", "-c", copy_to(cases[i][0], cases[i][1]),
                                      "--frames", "x.csv");
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err, cases[i][2]);
        assert_int_equal(count_lines(result.err), 1);
        assert_false(file_exists(cases[i][0]) || file_exists("x.csv"));
    }
}

static void the_table_of_gradients_matches_the_array(void **state) {
    (void)state;
    enum { FRAMES = 3, COLUMNS = 96 / 8, CELLS = COLUMNS * 64 / 8 };
    const char *text =
        kinegate("run", "pan.mp4", "--end=0.12", "--gradients=g.npy", "--gradients=-").out;
    const float *values = read_npy("g.npy").values;
    assert_contains(text, "frame,time,x,y,divergence_per_s,curl_per_s\n0,0,4,4,NaN,NaN\n");
    assert_int_equal(count_lines(text), 1 + FRAMES * CELLS);
    char *place = (char *)text + strcspn(text, "\n");
    for (int i = 0; i < FRAMES * CELLS; i++) {
        double row[6];
        for (int j = 0; j < KG_COUNT(row); j++)
            row[j] = strtod(place + 1, &place);
        int frame = i / CELLS, x = i % COLUMNS * 8 + 4, y = i % CELLS / COLUMNS * 8 + 4;
        assert_true(row[0] == frame && row[2] == x && row[3] == y);
        for (int j = 0; frame && j < 2; j++)
            assert_near(row[4 + j], values[2 * i + j], 1e-9 + 1e-4 * fabs(row[4 + j]));
    }
}

static void a_large_flow_file_holds_every_value(void **state) {
    (void)state;
    enum { WIDTH = 301, HEIGHT = 199, COUNT = 2 * WIDTH * HEIGHT, HEADER_WORDS = 3 };
    static float flow[COUNT];
    for (int i = 0; i < COUNT; i++)
        flow[i] = (float)i;
    assert_int_equal(kg_flo_write("large.flo", flow, WIDTH, HEIGHT, &test_log), KG_OK);
    size_t size;
    const char *bytes = read_file("large.flo", &size);
    assert_int_equal(size, (HEADER_WORDS + COUNT) * sizeof(float));
    assert_memory_equal(bytes + HEADER_WORDS * sizeof(float), flow, sizeof flow);
}

static void a_clip_holds_the_footage_itself(void **state) {
    (void)state;
    ffmpeg("-i", text_of("%s/samples/rendered.mp4", SOURCE_FOLDER), "-t", "0.6", "-s", "320x180",
           "box.y4m");
    write_file("clips.yaml", kinegate("config", "box.y4m", "--clips", "clips/%d.y4m").out);
    json_t *events = parse_jsonl(kinegate("run", "-c", "clips.yaml", "--events", "-").out);
    const char *clip = text_of("clips/%.0f.y4m", number_at(json_array_get(events, 0), "frame"));
    assert_string_equal(ffmpeg("-i", clip, "-f", "md5", "-").out,
                        ffmpeg("-i", "box.y4m", "-f", "md5", "-").out);
}

static void a_playlist_fails_if_its_segments_would(void **state) {
    (void)state;
    outcome result = try_kinegate("run", "pan.mp4", "-o", "50%.m3u8");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "cannot hold a %");
    assert_int_equal(mkdir("broken-000001.ts", 0700), 0);
    result = try_kinegate("run", "pan.mp4", "-y", "-c", copy_to("broken.m3u8", ""));
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "cannot write broken-000001.ts");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_playlist_fails_if_its_segments_would),
        cmocka_unit_test(a_clip_holds_the_footage_itself),
        cmocka_unit_test(a_large_flow_file_holds_every_value),
        cmocka_unit_test(the_table_of_gradients_matches_the_array),
        cmocka_unit_test(sound_is_copied_or_converted_and_stays_in_step),
        cmocka_unit_test(uneven_times_survive_beside_sound),
        cmocka_unit_test(a_part_has_only_its_own_sound),
        cmocka_unit_test(sound_stays_in_step_across_joined_recordings),
        cmocka_unit_test(a_clip_can_start_from_frames_that_were_kept),
        cmocka_unit_test(y4m_is_lossless_and_mp4_is_made_even),
        cmocka_unit_test(segments_hold_every_frame_and_replace_nothing),
        cmocka_unit_test(hls_and_pipes_play),
        cmocka_unit_test(a_live_pipe_keeps_its_first_sound),
        BACKGROUND_TEST(a_signal_leaves_complete_outputs),
        BACKGROUND_TEST(a_crash_loses_under_two_seconds),
        cmocka_unit_test(a_full_disk_leaves_a_video_that_plays),
        cmocka_unit_test(a_closed_pipe_is_a_clear_failure),
        cmocka_unit_test(a_video_that_cannot_be_written_is_refused_first),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
