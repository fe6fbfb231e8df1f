// Times and speeds are right under every clock that a recorder or a container may have.
#include "common/numbers.h"
#include "common/random.h"
#include "io/read/frame_clock.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <math.h>
#include <sys/stat.h>

#define QUICK "-c:v", "libx264", "-preset", "ultrafast", "-qp", "0"
#define AS_STAMPED "-fps_mode", "passthrough", "-enc_time_base", "1/1000"

enum { FRAMES = 40 };

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 128, 96, FRAMES);
    ffmpeg("-i", "pan.y4m", QUICK, "pan.ts");
    mkdir("shots", 0700);
    ffmpeg("-i", "pan.y4m", "-frames:v", "12", "shots/%d.pgm");
    return status;
}

// The pan goes 2 pixels for each of its pictures.
static void assert_speed(const char *input, const char *flag, double pictures_a_second, int first) {
    const json_t *frames = parse_jsonl(
        kinegate("run", input, "--frames", "-", "--zone", "z=16,16,112,80", "-q", flag).out);
    assert_true((int)json_array_size(frames) > first + 4);
    for (size_t i = first; i < json_array_size(frames); i++)
        if (!number_at(json_array_get(frames, i), "duplicate"))
            assert_near(number_at(json_array_get(frames, i), "zones.z.u_px_s") / pictures_a_second,
                        -2, 0.04);
}

static void fast_cameras_have_right_speeds(void **state) {
    (void)state;
    const int rates[] = {240, 700, 1000, 4000};
    for (int i = 0; i < KG_COUNT(rates); i++) {
        ffmpeg("-r", text_of("%d", rates[i]), "-i", "pan.y4m", QUICK, "-fps_mode", "passthrough",
               "fast.mp4", QUICK, "fast.mkv");
        assert_speed("fast.mkv", NULL, rates[i], 1);
        assert_speed("fast.mp4", "--capture-rate=500", 500, 1);
        assert_near(read_video("fast.mkv").times[FRAMES - 1], (FRAMES - 1.0) / rates[i], 1e-3);
    }
    assert_speed("shots", "--rate=250000", 250000, 1);
}

static void bursts_and_held_pictures_have_right_speeds(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-vf", "settb=1/1000,setpts=160*floor(N/4)+2*mod(N\\,4)", AS_STAMPED,
           QUICK, "bursts.mkv");
    assert_speed("bursts.mkv", NULL, 25, 1);
    ffmpeg("-r", "24", "-i", "pan.y4m", "-vf", "fps=60", QUICK, "film.mp4");
    assert_speed("film.mp4", NULL, 24, 16);
    ffmpeg("-r", "5", "-i", "pan.y4m", "-vf", "fps=25", "-t", "2", "-crf", "12", "slides.mp4");
    assert_speed("slides.mp4", NULL, 5, 6);
}

static void assert_steady(const char *input, int count) {
    reading video = read_video(input);
    assert_int_equal(video.count, count);
    for (int i = 0; i < count; i++)
        assert_near(video.times[i], i / 25.0, 1e-6);
}

static void a_stray_stamp_moves_no_other_frame(void **state) {
    (void)state;
    const char *const strays[] = {"eq(N,20)*900", "eq(N,20)*2", "between(N,7,8)*500",
                                  "eq(N,39)*900", "gte(N,38)*900"};
    for (int i = 0; i < KG_COUNT(strays); i++) {
        const char *change = text_of("setts=pts='PTS+(%s)/TB':dts=DTS", strays[i]);
        ffmpeg("-i", "pan.ts", "-c", "copy", "-bsf:v", change, "stray.ts");
        assert_steady("stray.ts", FRAMES);
        ffmpeg("-i", "pan.ts", "-c", "copy", "-bsf:v", change, "stray.mkv");
        assert_steady("stray.mkv", FRAMES);
    }
}

static void strays_are_put_between_their_neighbours(void **state) {
    (void)state;
    enum { COUNT = 5000, INTERVAL = 40 };
    static int64_t stamps[COUNT + 4];
    kg_random random = {4};
    for (int i = 0; i < COUNT + 4; i++) {
        bool strays = i % 8 >= 4 && i % 8 < 7 && kg_random_below(&random, 2);
        int64_t far = (1000 + (int64_t)kg_random_below(&random, 1 << 30)) * (i & 8 ? 1 : -1);
        stamps[i] = (int64_t)INTERVAL * i + (strays ? far : 0);
    }
    kg_frame_clock frame_clock = {.interval = INTERVAL};
    for (int i = 0; i < COUNT; i++) {
        int64_t stamp = kg_frame_clock_doubts(&frame_clock, stamps[i])
                            ? kg_frame_clock_check(&frame_clock, stamps + i, 5, INT64_MAX)
                            : stamps[i];
        assert_int_equal(kg_frame_clock_add(&frame_clock, stamp), INTERVAL * i);
    }
}

static void a_join_is_closed_and_a_pause_is_kept(void **state) {
    (void)state;
    ffmpeg("-i", "pan.ts", "-c", "copy", "-output_ts_offset", "3600", "later.ts");
    expect_success(run("sh", "-c", "cat pan.ts later.ts > joined.ts"));
    assert_steady("joined.ts", 2 * FRAMES);
    ffmpeg("-i", "pan.y4m", "-vf", "setpts=PTS+gte(N\\,20)*3600/TB", AS_STAMPED, QUICK,
           "paused.mkv");
    assert_near(read_video("paused.mkv").times[FRAMES - 1], 3601.56, 1e-6);
    ffmpeg("-r", "1/60", "-i", "pan.y4m", QUICK, "lapse.ts");
    assert_near(read_video("lapse.ts").times[FRAMES - 1], 39 * 60, 1e-6);
}

static void a_frame_an_hour_or_a_day_makes_a_whole_video(void **state) {
    (void)state;
    const double intervals[] = {3600, 86400, 7 * 86400};
    const char *const names[] = {"slow.mp4", "slow.mov", "slow.mkv"};
    for (int i = 0; i < KG_COUNT(intervals) * KG_COUNT(names); i++) {
        double interval = intervals[i / KG_COUNT(names)];
        const char *name = names[i % KG_COUNT(names)];
        kinegate("run", "shots", "--rate", text_of("%.7g", 1 / interval), "-y", "-o", name);
        assert_int_equal(figure_at(probe(name, "v"), "nb_read_frames"), 12);
        assert_near(read_video(name).times[11], 11 * interval, 1e-3);
    }
}

static const char *stream;
static size_t stream_size;

static void stalling_camera(server *self, int client, const char *request, int visit) {
    (void)request;
    (void)visit;
    enum { PARTS = FRAMES };
    send_text(self, client, "HTTP/1.0 200 OK\r\n\r\n");
    size_t packets = stream_size / 188;
    for (size_t i = 0; i < PARTS; i++, nap(0.04)) {
        size_t from = packets * i / PARTS, to = packets * (i + 1) / PARTS;
        if (!send_bytes(self, client, stream + 188 * from, 188 * (to - from)))
            return;
    }
    stall(self, client);
}

static void a_stall_takes_its_whole_length(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", QUICK, "-g", "1", "even.ts");
    stream = read_file("even.ts", &stream_size);
    server *camera = server_reserve();
    server_start(camera, stalling_camera);
    const double timeout = 2;
    kg_reader *reader;
    kg_reader_settings settings = {text_of("http://127.0.0.1:%d/", camera->port), .live = true,
                                   .timeout = timeout};
    assert_int_equal(kg_reader_open(&reader, &settings, NULL), KG_OK);
    kg_video_frame frame = {0};
    double time = 0;
    while (frame.signal != KG_SIGNAL_BACK) {
        time = frame.ref ? frame.time : time;
        kg_video_frame_release(&frame);
        assert_int_equal(kg_reader_next(reader, &frame), KG_OK);
    }
    assert_true(frame.time - time > timeout - 0.2);
    kg_video_frame_release(&frame);
    kg_reader_close(&reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fast_cameras_have_right_speeds),
        cmocka_unit_test(bursts_and_held_pictures_have_right_speeds),
        cmocka_unit_test(a_stray_stamp_moves_no_other_frame),
        cmocka_unit_test(strays_are_put_between_their_neighbours),
        cmocka_unit_test(a_join_is_closed_and_a_pause_is_kept),
        cmocka_unit_test(a_frame_an_hour_or_a_day_makes_a_whole_video),
        SERVER_TEST(a_stall_takes_its_whole_length),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
