// However a run ends, what it wrote can be read, and its status tells why.
#include "tests/support/media.h"

#include "common/numbers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 96, HEIGHT = 64, FRAMES = 40 };

static size_t frames_in(const char *video) {
    return ffmpeg("-i", video, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "gray",
                  "-")
               .out_size /
           ((size_t)WIDTH * HEIGHT);
}

static void remove_outputs(void) {
    expect_success(run("rm", "-f", "f.jsonl", "v.npy", "o.mp4"));
}

// The input is a pipe that stays open, so the signal always finds the run waiting for more.
static outcome signal_a_run(int number, const char *last_flag) {
    int ends[2];
    open_pipe(ends);
    remove_outputs();
    process child = start_with(ARGUMENTS(KINEGATE, "run", "-", "-y", "-o", "o.mp4", "--vectors",
                                         "v.npy", "--frames", "f.jsonl", last_flag),
                               ends[0], -1);
    close(ends[0]);
    expect_success(wait_for(start_with(ARGUMENTS("cat", "pan.y4m"), -1, ends[1])));
    await_lines("f.jsonl", last_flag ? 1 : FRAMES / 2);
    kill(child.id, number);
    outcome result = wait_for(child);
    close(ends[1]);
    return result;
}

static void assert_outputs_agree(void) {
    size_t records = json_array_size(read_jsonl("f.jsonl"));
    assert_int_equal(read_npy("v.npy").shape[0], records);
    assert_int_equal(frames_in("o.mp4"), records);
}

static void an_interrupted_file_is_complete_and_gives_130(void **state) {
    (void)state;
    const int signals[] = {SIGINT, SIGTERM};
    for (int i = 0; i < KG_COUNT(signals); i++) {
        outcome result = signal_a_run(signals[i], NULL);
        assert_int_equal(result.status, 130);
        assert_contains(result.err, "Interrupted after");
        assert_outputs_agree();
    }
}

static void a_stop_is_the_normal_end_of_a_live_input(void **state) {
    (void)state;
    expect_success(signal_a_run(SIGINT, "--live"));
    assert_outputs_agree();
}

static void data_loads_after_a_kill(void **state) {
    (void)state;
    assert_int_equal(signal_a_run(SIGKILL, NULL).status, 128 + SIGKILL);
    assert_true(json_array_size(read_jsonl("f.jsonl")) >= FRAMES / 2);
    assert_true(read_npy("v.npy").shape[0] >= FRAMES / 4);
}

static void a_closed_pipe_fails_and_spares_the_other_outputs(void **state) {
    (void)state;
    int ends[2];
    open_pipe(ends);
    remove_outputs();
    process reader = start_with(ARGUMENTS("head", "-n", "300"), ends[0], -1);
    process child = start_with(
        ARGUMENTS(KINEGATE, "run", "pan.y4m", "-y", "--vectors", "-", "-o", "o.mp4"), -1, ends[1]);
    close(ends[0]);
    close(ends[1]);
    outcome result = wait_for(child);
    assert_int_equal(count_lines(wait_for(reader).out), 300);
    assert_int_equal(result.status, 1);
    assert_int_equal(count_lines(result.err), 1);
    assert_contains(result.err, "standard output");
    assert_true(frames_in("o.mp4") >= 3);
}

// A limit on the size of files fails a write part of the way through, as a full disk does.
static void a_full_disk_fails_and_leaves_whole_records(void **state) {
    (void)state;
    remove_outputs();
    const char *const outputs[] = {"--frames f.jsonl", "--vectors v.npy"};
    for (int i = 0; i < KG_COUNT(outputs); i++) {
        outcome result =
            run("sh", "-c", text_of("ulimit -f 8; exec \"$0\" run pan.y4m -y %s", outputs[i]),
                KINEGATE);
        assert_int_equal(result.status, 1);
        assert_int_equal(count_lines(result.err), 1);
        assert_contains(result.err, strchr(outputs[i], ' ') + 1);
    }
    assert_in_range(json_array_size(read_jsonl("f.jsonl")), 1, FRAMES - 1);
    assert_in_range(read_npy("v.npy").shape[0], 1, FRAMES - 1);
}

static void a_stalled_reader_costs_live_frames_but_not_speeds(void **state) {
    (void)state;
    int ends[2], camera[2];
    open_pipe(ends);
    open_pipe(camera);
    make_pan("wide.y4m", 400, 240, 20);
    // One frame's table overfills the pipe.
    process child = start_with(ARGUMENTS(KINEGATE, "run", "-", "--live", "-y", "--vectors", "-",
                                         "--frames", "live.jsonl", "--threads", "2"),
                               camera[0], ends[1]);
    process sender = start_with(ARGUMENTS("cat", "wide.y4m"), -1, camera[1]);
    close(ends[1]);
    close(camera[0]);
    close(camera[1]);
    expect_success(wait_for(sender)); // So all but the last frame came while nothing was read.
    process reader = start_with(ARGUMENTS("tail", "-n", "700"), ends[0], -1);
    close(ends[0]);
    outcome result = expect_success(wait_for(child));
    wait_for(reader);
    json_t *records = read_jsonl("live.jsonl");
    int count = (int)json_array_size(records);
    assert_in_range(count, 3, 19);
    assert_contains(result.err, text_of("%d dropped", 20 - count));
    assert_near(number_at(json_array_get(records, count - 1), "frame"), 19, 0);
    for (int i = 1; i < count; i++) {
        json_t *now = json_array_get(records, i), *before = json_array_get(records, i - 1);
        double interval = number_at(now, "time") - number_at(before, "time");
        assert_near(number_at(now, "motion.u") / interval, -50, 3);
    }
}

static int make_input(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", WIDTH, HEIGHT, FRAMES);
    return status;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupted_file_is_complete_and_gives_130),
        cmocka_unit_test(a_stop_is_the_normal_end_of_a_live_input),
        cmocka_unit_test(data_loads_after_a_kill),
        cmocka_unit_test(a_closed_pipe_fails_and_spares_the_other_outputs),
        cmocka_unit_test(a_full_disk_fails_and_leaves_whole_records),
        cmocka_unit_test(a_stalled_reader_costs_live_frames_but_not_speeds),
    };
    return cmocka_run_group_tests(tests, make_input, leave_folder);
}
