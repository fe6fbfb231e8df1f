// The program as a user meets it: its data outputs, its refusals and its exit statuses.
#include "tests/support/support.h"

#include "common/numbers.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 100, HEIGHT = 60, ROWS = 8, COLUMNS = 13, CELLS = ROWS * COLUMNS, FRAMES = 12 };

static void assert_same_file(const char *first, const char *second) {
    size_t first_size, second_size;
    const char *a = read_file(first, &first_size), *b = read_file(second, &second_size);
    if (first_size != second_size || memcmp(a, b, first_size) != 0)
        fail_msg("%s and %s differ", first, second);
}

static void the_default_run_writes_a_video_and_one_line(void **state) {
    (void)state;
    outcome result = kinegate("run", "pan.y4m");
    assert_int_equal(result.out_size, 0);
    assert_int_equal(count_lines(result.err), 1);
    assert_contains(result.err, "12 frames in ");
    assert_contains(result.err, "wrote pan.motion.mp4");
    assert_int_equal(
        ffmpeg("-i", "pan.motion.mp4", "-f", "rawvideo", "-pix_fmt", "gray", "-").out_size,
        FRAMES * WIDTH * HEIGHT);
    assert_string_equal(kinegate("run", "pan.y4m", "-yq").err, "");
}

static void the_array_and_the_table_hold_the_same_vectors(void **state) {
    (void)state;
    kinegate("run", "pan.y4m", "--vectors", "v.npy", "--vectors=v.csv");
    npy_array array = read_npy("v.npy");
    assert_memory_equal(array.shape, ((size_t[]){FRAMES, ROWS, COLUMNS, 3}), sizeof array.shape);
    const char *text = read_file("v.csv", NULL);
    assert_contains(text, "frame,time,x,y,u,v,speed_px_s,class_u,class_v,confidence\n0,0,4,4,NaN");
    assert_int_equal(count_lines(text), 1 + FRAMES * CELLS);
    char *place = (char *)text + strcspn(text, "\n");
    int right = 0;
    for (int i = 0; i < FRAMES * CELLS; i++) {
        double row[10];
        for (int j = 0; j < KG_COUNT(row); j++)
            row[j] = strtod(place + 1, &place);
        const float *cell = &array.values[3 * i];
        int frame = i / CELLS, x = i % COLUMNS * 8 + 4, y = i % CELLS / COLUMNS * 8 + 4;
        assert_true(row[0] == frame && row[2] == x && row[3] == y);
        assert_near(row[1], frame / 25.0, 1e-6);
        assert_near(row[9], cell[2], 1e-4);
        if (!frame) {
            assert_true(isnan(cell[0]) && isnan(cell[1]) && cell[2] == 0 && isnan(row[4]));
            continue;
        }
        assert_near(row[4], cell[0], 1e-4);
        assert_near(row[5], cell[1], 1e-4);
        assert_near(row[6], 25 * hypotf(cell[0], cell[1]), 1e-2);
        right += row[7] == -2 && row[8] == 0;
    }
    assert_true(right > 0.9 * (FRAMES - 1) * CELLS);
}

static void each_frame_has_a_record(void **state) {
    (void)state;
    outcome result = kinegate("run", "pan.y4m", "--frames", "-", "--frames", "f.csv",
                              "--acceleration", "a.npy", "--surprise", "s.npy");
    json_t *records = parse_jsonl(result.out), *last = json_array_get(records, FRAMES - 1);
    assert_int_equal(json_array_size(records), FRAMES);
    assert_true(isnan(number_at(json_array_get(records, 0), "motion.u")));
    assert_near(number_at(last, "time"), (FRAMES - 1) / 25.0, 1e-6);
    assert_near(number_at(last, "motion.u"), -2, 0.1);
    assert_true(number_at(last, "prediction.psnr") > number_at(last, "prediction.psnr_repeat"));
    const char *table = read_file("f.csv", NULL);
    assert_int_equal(count_lines(table), 1 + FRAMES);
    assert_contains(table, "frame,time,cut,duplicate,motion_u,motion_v");
    npy_array acceleration = read_npy("a.npy"), surprise = read_npy("s.npy");
    assert_memory_equal(surprise.shape, ((size_t[]){FRAMES, ROWS, COLUMNS, 2}),
                        sizeof surprise.shape);
    assert_true(isnan(acceleration.values[0]) && isnan(surprise.values[0]));
    assert_near(acceleration.values[2 * ((FRAMES - 1) * CELLS + 4 * COLUMNS + 6)], 0, 0.2);
}

static void data_depends_on_neither_threads_nor_other_outputs(void **state) {
    (void)state;
    make_pan("large.y4m", 320, 240, 10);
    kinegate("run", "large.y4m", "--threads", "1", "--vectors", "1.npy");
    kinegate("run", "large.y4m", "--threads", "1", "--frames", "1.jsonl");
    kinegate("run", "large.y4m", "--threads", "1", "--predicted", "1.y4m");
    for (int threads = 2; threads <= 5; threads += 3) {
        kinegate("run", "large.y4m", "--threads", text_of("%d", threads), "-y", "--vectors",
                 "n.npy", "--frames", "n.jsonl", "--predicted", "n.y4m", "-o", "n.mp4");
        assert_same_file("1.npy", "n.npy");
        assert_same_file("1.jsonl", "n.jsonl");
        assert_same_file("1.y4m", "n.y4m");
    }
}

static void a_printed_pipeline_runs_as_its_flags_do(void **state) {
    (void)state;
    kinegate("run", "pan.y4m", "--preset", "fast", "--start", "0.1", "--frames", "flags.jsonl");
    write_file(
        "saved.yaml",
        kinegate("config", "--preset", "fast", "--start", "0.1", "--frames", "saved.jsonl").out);
    kinegate("run", "pan.y4m", "-c", "saved.yaml");
    assert_same_file("flags.jsonl", "saved.jsonl");
    assert_near(number_at(json_array_get(read_jsonl("saved.jsonl"), 0), "frame"), 3, 0);
}

static const char *folder_state(void) {
    return run("sh", "-c",
               "find . -name .captured -prune -o -type d -print -o -type f -exec cksum {} + | sort")
        .out;
}

static void a_refusal_is_one_line_and_touches_nothing(void **state) {
    (void)state;
    write_file("old.npy", "precious");
    write_file("notes.txt", "not a video");
    make_pan("take7.mp4", 64, 48, 2);
    assert_int_equal(symlink("take7.mp4", "alias.mp4") || link("take7.mp4", "twin.mp4"), 0);
    const struct {
        int status; // 0 for any failure.
        const char *message, *arguments[9];
    } cases[] = {
        {1, "absent.mp4", {"run", "absent.mp4", "-y", "--vectors", "old.npy"}},
        {1, "notes.txt", {"run", "notes.txt", "--flow", "new/%d.flo"}},
        {1, "two?lines.mp4", {"run", "two\nlines.mp4"}},
        {0, "old.npy", {"run", "pan.y4m", "-o", "new.mp4", "--vectors", "old.npy"}},
        {0, "nowhere", {"run", "pan.y4m", "-y", "--vectors", "old.npy", "-o", "nowhere/a.mp4"}},
        {0,
         "absent",
         {"run", "pan.y4m", "-y", "--vectors", "old.npy", "--set", "velocity.model=absent"}},
        {0, "", {"run", "pan.y4m", "-y", "--vectors", "old.npy", "--start", "99"}},
        {0, "new.xyz", {"run", "pan.y4m", "-y", "--vectors", "old.npy", "-o", "new.xyz"}},
        {2, "never overwritten", {"run", "take7.mp4", "-y", "-o", "./take7.mp4"}},
        {2, "never overwritten", {"run", "take7.mp4", "-y", "-o", "alias.mp4"}},
        {2, "never overwritten", {"run", "take7.mp4", "-y", "--predicted", "twin.mp4"}},
        {2, "both write", {"run", "pan.y4m", "--vectors", "a.csv", "--frames", "./a.csv"}},
        {2, "standard output", {"run", "pan.y4m", "--vectors", "-", "--frames", "-"}},
        {2, "did you mean '--vectors'?", {"run", "pan.y4m", "--vector", "new.npy"}},
        {2, "did you mean '--output'?", {"run", "pan.y4m", "-output", "new.mp4"}},
        {2, "-o needs", {"run", "pan.y4m", "-o", "-y"}},
        {2, "--point takes NAME=X,Y, not", {"run", "pan.y4m", "--point", "9,9"}},
        {2, "long dash", {"run", "pan.y4m", "\u2013vectors", "new.npy"}},
        {2, "--lock needs --stabilised VIDEO", {"run", "pan.y4m", "--lock"}},
        {2, "did you mean 'arrows'?", {"run", "pan.y4m", "--view", "arrow"}},
        {2, "did you mean 'fast'?", {"run", "pan.y4m", "--preset", "fsat"}},
        {2, "threads takes", {"run", "pan.y4m", "--threads", "0"}},
        {2, "unknown cpu", {"run", "pan.y4m", "--cpu", "sse"}},
        {2, "absent.yaml", {"run", "pan.y4m", "-c", "absent.yaml"}},
        {2, "would both write", {"run", "pan.y4m", "other.mp4", "-o", "new.mp4"}},
        {2, "no input", {"run"}},
        {2, "kinegate run pan.y4m", {"pan.y4m"}},
        {2, "did you mean 'stages'?", {"stagse"}},
    };
    const char *before = folder_state();
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *line[10] = {KINEGATE};
        memcpy(line + 1, cases[i].arguments, sizeof cases[i].arguments);
        outcome result = wait_for(start_with(line, -1, -1));
        assert_contains(result.err, cases[i].message);
        if (count_lines(result.err) != 1 || result.out_size || result.status < 1 ||
            result.status > 2 || (cases[i].status && result.status != cases[i].status))
            fail_msg("case %d gave status %d and: %s", i, result.status, result.err);
    }
    assert_string_equal(folder_state(), before);
}

static void a_redirected_input_is_not_overwritten(void **state) {
    (void)state;
    int input = open("pan.y4m", O_RDONLY);
    outcome result =
        wait_for(start_with(ARGUMENTS(KINEGATE, "run", "-", "-yo", "pan.y4m"), input, -1));
    close(input);
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "never overwritten");
}

static void passwords_are_never_shown(void **state) {
    (void)state;
    const char *url = "rtsp://me:hunter2@127.0.0.1/a";
    write_file("secret.yaml", text_of("stages:\n  clip: {type: source, live: '%s'}\n", url));
    const outcome results[] = {
        kinegate("config", url, "-o", url), try_kinegate("config", "-c", "secret.yaml"),
        try_kinegate("config", "--set", url), try_kinegate("run", "a.mp4", url, "-o", "both.mp4"),
        try_kinegate(url)};
    for (int i = 0; i < KG_COUNT(results); i++) {
        const char *shown = text_of("%s%s", results[i].out, results[i].err);
        assert_contains(shown, "@127.0.0.1/a");
        assert_null(strstr(shown, "hunter2"));
    }
}

static void a_terminal_gets_a_progress_line(void **state) {
    (void)state;
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (terminal < 0 || grantpt(terminal) || unlockpt(terminal))
        skip();
    int held = open(ptsname(terminal), O_RDWR | O_NOCTTY);
    expect_success(run("sh", "-c", "exec \"$0\" run pan.y4m --live --frames - 2>\"$1\"", KINEGATE,
                       ptsname(terminal)));
    char shown[4096] = "";
    assert_true(read(terminal, shown, sizeof shown - 1) > 0);
    close(held);
    close(terminal);
    assert_contains(shown, " fps  ");
    assert_contains(shown, "\r\033[K");
}

static int make_input(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", WIDTH, HEIGHT, FRAMES);
    return status;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_run_writes_a_video_and_one_line),
        cmocka_unit_test(the_array_and_the_table_hold_the_same_vectors),
        cmocka_unit_test(each_frame_has_a_record),
        cmocka_unit_test(data_depends_on_neither_threads_nor_other_outputs),
        cmocka_unit_test(a_printed_pipeline_runs_as_its_flags_do),
        cmocka_unit_test(a_refusal_is_one_line_and_touches_nothing),
        cmocka_unit_test(a_redirected_input_is_not_overwritten),
        cmocka_unit_test(passwords_are_never_shown),
        cmocka_unit_test(a_terminal_gets_a_progress_line),
    };
    return cmocka_run_group_tests(tests, make_input, leave_folder);
}
