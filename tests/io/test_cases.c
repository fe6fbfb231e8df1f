// The whole pipeline, on the kinds of file that trip up motion tools.
#include "common/numbers.h"
#include "io/data/output.h"
#include "tests/support/media.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define LOSSLESS "-c:v", "libx264", "-preset", "ultrafast", "-qp", "0"
enum { WIDTH = 160, HEIGHT = 128, FRAMES = 24 };

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", WIDTH, HEIGHT, FRAMES);
    return status;
}

static const json_t *analyse(const char *input) {
    kinegate("run", input, "-y", "--frames", "frames.jsonl", "--vectors", "vectors.npy", "--events",
             "events.jsonl");
    return read_jsonl("frames.jsonl");
}

static const json_t *analyse_filtered(const char *filters) {
    ffmpeg("-i", "pan.y4m", "-vf", filters, "-fps_mode", "passthrough", LOSSLESS, "filtered.mp4");
    return analyse("filtered.mp4");
}

static double field(const json_t *frames, int number, const char *path) {
    return number_at(json_array_get(frames, number), path);
}

// Of the frames from `first` up to `end`.
static void assert_motion(const json_t *frames, int first, int end, double u, double v) {
    for (int i = first; i < end; i++) {
        assert_near(field(frames, i, "motion.u"), u, 0.15);
        assert_near(field(frames, i, "motion.v"), v, 0.15);
        assert_false(field(frames, i, "cut") || field(frames, i, "duplicate"));
    }
}

static void assert_steady(const json_t *frames, int count, double u, double v) {
    assert_int_equal(json_array_size(frames), count);
    assert_true(isnan(field(frames, 0, "motion.u")));
    assert_motion(frames, 1, count, u, v);
}

// The mean over the cells of the last frame: 0 is u, 1 is v and 2 is confidence.
static double last_mean(int part, bool of_size) {
    npy_array vectors = read_npy("vectors.npy");
    size_t cells = vectors.shape[1] * vectors.shape[2];
    const float *last = vectors.values + (vectors.shape[0] - 1) * cells * 3;
    double sum = 0;
    for (size_t i = 0; i < cells; i++)
        sum += of_size ? fabsf(last[3 * i + part]) : last[3 * i + part];
    return sum / (double)cells;
}

static void pans_have_the_right_sign(void **state) {
    (void)state;
    assert_steady(analyse("pan.y4m"), FRAMES, -2, 0);
    assert_steady(analyse_filtered("transpose=cclock_flip"), FRAMES, 0, -2);
}

static void a_still_scene_is_exactly_still(void **state) {
    (void)state;
    assert_steady(analyse_filtered("trim=end_frame=1,loop=9:1,setpts=N/25/TB"), 10, 0, 0);
    assert_near(last_mean(0, true) + last_mean(1, true), 0, 0);
    assert_true(last_mean(2, false) > 0.9);
    assert_string_equal(read_file("events.jsonl", NULL), "");
}

static void a_flat_scene_has_no_confidence(void **state) {
    (void)state;
    analyse_filtered("lutyuv=y=120,noise=c0s=8:c0f=t");
    assert_true(last_mean(2, false) < 0.2);
    assert_string_equal(read_file("events.jsonl", NULL), "");
}

static void a_phone_clip_is_measured_upright(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", LOSSLESS, "plain.mp4");
    write_turned("phone.mp4", "plain.mp4", (int[]){0, -1, 1, 0});
    assert_steady(analyse("phone.mp4"), FRAMES, 0, 2);
    assert_int_equal(read_npy("vectors.npy").shape[1], WIDTH / 8);
}

static void speed_holds_when_the_rate_halves(void **state) {
    (void)state;
    const json_t *frames = analyse_filtered("select='lte(n,12)+not(mod(n,2))'");
    assert_int_equal(json_array_size(frames), 18);
    assert_int_equal(count_in("events.jsonl", "surprise"), 0);
    kinegate("run", "filtered.mp4", "-o", "rate.mp4");
    reading overlay = read_video("rate.mp4");
    assert_int_equal(overlay.count, 18);
    for (int i = 1; i < overlay.count; i++) {
        double time = field(frames, i, "time"), interval = time - field(frames, i - 1, "time");
        assert_near(interval, i <= 12 ? 0.04 : 0.08, 1e-6);
        assert_near(field(frames, i, "motion.interval"), interval, 1e-6);
        assert_near(field(frames, i, "motion.u") / interval, -50, 3);
        assert_near(overlay.times[i], time, 1e-6);
    }
}

static void repeats_are_flagged_and_nothing_else(void **state) {
    (void)state;
    const json_t *frames =
        analyse_filtered("shuffleframes=0 1 2 3 3 4,setpts=N/25/TB,trim=end_frame=6");
    assert_motion(frames, 1, 4, -2, 0);
    assert_true(field(frames, 4, "duplicate") && !field(frames, 4, "cut"));
    assert_near(field(frames, 4, "motion.u"), 0, 0);
    assert_motion(frames, 5, 6, -2, 0);
    frames = analyse_filtered("fps=30");
    for (size_t i = 0; i < json_array_size(frames); i++)
        assert_int_equal(field(frames, i, "duplicate"), i % 6 == 3);
    assert_string_equal(read_file("events.jsonl", NULL), "");
}

// The pan goes at 50 pixels a second, however it is shown.
static void assert_true_speed_from(int first, const char *filters) {
    ffmpeg("-i", "pan.y4m", "-vf", filters, "-fps_mode", "passthrough", LOSSLESS, "filtered.mp4");
    const json_t *frames = parse_jsonl(
        kinegate("run", "filtered.mp4", "--frames", "-", "--zone", "all=16,16,144,112").out);
    int repeats = 0;
    for (int i = first; i < (int)json_array_size(frames); i++) {
        if (field(frames, i, "duplicate"))
            repeats++;
        else
            assert_near(field(frames, i, "zones.all.u_px_s"), -50, 1.5);
    }
    assert_true(repeats >= 2);
}

static void speed_holds_between_repeats(void **state) {
    (void)state;
    assert_true_speed_from(10, "fps=30"); // The second repeat gives the cycle away.
    assert_true_speed_from(4, "fps=50");
    // These repeats stand in for lost frames, so the timestamps are right.
    assert_true_speed_from(1, "shuffleframes=0 1 2 2 4 5,setpts=N/25/TB");
}

static void no_vector_crosses_a_cut(void **state) {
    (void)state;
    const json_t *frames = analyse_filtered("vflip=enable='gte(n,12)'");
    assert_motion(frames, 1, 12, -2, 0);
    assert_true(field(frames, 12, "cut") && isnan(field(frames, 12, "motion.u")));
    assert_motion(frames, 13, FRAMES, -2, 0);
    assert_int_equal(count_in("events.jsonl", "\n"), 1);
    assert_int_equal(count_in("events.jsonl", "\"cut\""), 1);
}

static void a_change_of_light_is_no_motion(void **state) {
    (void)state;
    assert_steady(analyse_filtered("trim=end_frame=1,loop=11:1,setpts=N/25/TB,"
                                   "lutyuv=y='90+0.6*val':enable='gte(n,6)'"),
                  12, 0, 0);
    assert_int_equal(count_in("events.jsonl", "\n"), 1);
    assert_int_equal(count_in("events.jsonl", "\"lighting\""), 1);
}

static void an_odd_size_in_444_works(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-vf", "format=yuv444p,crop=151:121:0:0,scale=out_range=tv", "-c:v",
           "ffv1", "odd.mkv");
    assert_steady(analyse("odd.mkv"), FRAMES, -2, 0);
    kinegate("run", "odd.mkv");
    assert_string_equal(text_at(probe("odd.motion.mp4", "v"), "pix_fmt"), "yuv420p");
}

static void a_smaller_second_half_is_measured_at_the_first_size(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-vf", "trim=end_frame=12", LOSSLESS, "one.ts", "-vf",
           "trim=start_frame=12,scale=iw/2:ih/2", LOSSLESS, "two.ts");
    expect_success(run("sh", "-c", "cat one.ts two.ts > both.ts"));
    assert_steady(analyse("both.ts"), FRAMES, -2, 0);
}

static void damaged_frames_are_analysed_with_a_warning(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-c:v", "libx264", "-preset", "ultrafast", "-g", "6", "-f", "h264",
           "clean.h264");
    size_t size;
    char *bytes = (char *)read_file("clean.h264", &size);
    // The middle of the first frame, well past its headers.
    memset(bytes + 2000, 0x55, 64);
    kg_file_write("damaged.h264", bytes, size, &test_log);
    assert_contains(kinegate("run", "damaged.h264", "-y", "--frames", "frames.jsonl").err,
                    "damaged frames");
    const json_t *frames = read_jsonl("frames.jsonl");
    assert_int_equal(json_array_size(frames), FRAMES);
    assert_motion(frames, 7, FRAMES, -2, 0);
}

static void twelve_bit_tiffs_are_not_black(void **state) {
    (void)state;
    mkdir("tiffs", 0700);
    ffmpeg("-i", "pan.y4m", "-vf", "format=gray16le,lut=c0=val/16", "-frames:v", "12",
           "tiffs/f%d.tif");
    assert_steady(analyse("tiffs"), 12, -2, 0);
    assert_true(last_mean(2, false) > 0.5);
}

static void tiny_and_short_clips_work(void **state) {
    (void)state;
    static const int shapes[][3] = {{1, 1, 3},   {2, 2, 2},   {7, 5, 5},
                                    {300, 3, 5}, {3, 300, 5}, {64, 48, 1}};
    for (int i = 0; i < KG_COUNT(shapes); i++) {
        ffmpeg("-i", "pan.y4m", "-s", text_of("%dx%d", shapes[i][0], shapes[i][1]), "-frames:v",
               text_of("%d", shapes[i][2]), "tiny.y4m");
        kinegate("run", "tiny.y4m", "-y", "-o", "tiny.mp4", "--predicted", "next.y4m", "--frames",
                 "frames.jsonl", "--vectors", "vectors.npy");
        assert_int_equal(json_array_size(read_jsonl("frames.jsonl")), shapes[i][2]);
        assert_int_equal(read_video("tiny.mp4").count, shapes[i][2]);
        assert_int_equal(read_video("next.y4m").count, shapes[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pans_have_the_right_sign),
        cmocka_unit_test(a_still_scene_is_exactly_still),
        cmocka_unit_test(a_flat_scene_has_no_confidence),
        cmocka_unit_test(a_phone_clip_is_measured_upright),
        cmocka_unit_test(speed_holds_when_the_rate_halves),
        cmocka_unit_test(repeats_are_flagged_and_nothing_else),
        cmocka_unit_test(speed_holds_between_repeats),
        cmocka_unit_test(no_vector_crosses_a_cut),
        cmocka_unit_test(a_change_of_light_is_no_motion),
        cmocka_unit_test(an_odd_size_in_444_works),
        cmocka_unit_test(a_smaller_second_half_is_measured_at_the_first_size),
        cmocka_unit_test(damaged_frames_are_analysed_with_a_warning),
        cmocka_unit_test(twelve_bit_tiffs_are_not_black),
        cmocka_unit_test(tiny_and_short_clips_work),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
