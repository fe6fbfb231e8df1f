// Many inputs in one call, reruns, pieces that join, and the recipes for many machines.
#include "common/numbers.h"
#include "pipeline/batch/template.h"
#include "pipeline/kinegate.h"
#include "tests/support/media.h"

#include <libgen.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define shell(script) expect_success(run("sh", "-ec", script))
#define RECIPE(name) text_of("%s/samples/archive/%s", SOURCE_FOLDER, name)

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("a.y4m", 64, 48, 6);
    make_pan("b.y4m", 64, 48, 8);
    write_file("bad.y4m", "no video");
    setenv("PATH", text_of("%s:%s", dirname((char *)text_of("%s", KINEGATE)), getenv("PATH")), 1);
    setenv("PARALLEL_HOME", ".", 1);
    return status;
}

static int lines_in(const char *path) {
    return count_lines(read_file(path, NULL));
}

static ino_t identity_of(const char *path) {
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    return file.st_ino;
}

static void expect(outcome result, int status, const char *message) {
    assert_contains(result.err, message);
    assert_int_equal(result.status, status);
}

static void fields_are_filled_once_and_stay_text(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"{folder}/{name}.{ending}.csv", "../x/a.b.mp4", "../x/a.b.mp4.csv"},
        {"out/{folder}/{name}", "../x../../a.mp4", "out/__/x../__/a"},
        {"{folder}/{name}{other}{", "{folder}%d.mp4", "./{folder}%d{other}{"},
        {"{folder}/{name}", "/top.mp4", "/top"},
        {"{folder}/{name}", "https://me:secret@host/../c.mp4?token=x", "host/__/c"},
        {"{name}", "-", "video"}};
    kg_arena arena = {0};
    for (int i = 0; i < KG_COUNT(cases); i++)
        assert_string_equal(kg_template_fill(cases[i][0], cases[i][1], NULL, false, &arena),
                            cases[i][2]);
    assert_string_equal(kg_template_fill("{name}/%d", "5%d.mp4", NULL, true, &arena), "5%%d/%d");
    kg_arena_free(&arena);
}

static void a_bad_input_does_not_stop_the_rest(void **state) {
    (void)state;
#define FOUR "run", "a.y4m", "bad.y4m", "absent.y4m", "b.y4m", "--frames", "four/{name}.jsonl"
    expect(try_kinegate(FOUR, "-q"), 1, "2 done, 0 skipped, 2 failed (bad.y4m, absent.y4m)");
    assert_string_equal(shell("ls four").out, "a.jsonl\nb.jsonl\n");
    assert_string_equal(read_file("four/b.jsonl", NULL),
                        kinegate("run", "b.y4m", "--frames", "-").out);
    ino_t made = identity_of("four/a.jsonl");
    shell("cp a.y4m absent.y4m");
    expect(try_kinegate(FOUR), 1, "1 done, 2 skipped, 1 failed");
    assert_int_equal(identity_of("four/a.jsonl"), made);
    expect(try_kinegate(FOUR, "-y"), 1, "3 done, 0 skipped");
}

static void the_default_outputs_are_no_new_inputs(void **state) {
    (void)state;
    mkdir("glob", 0700);
    make_pan("glob/one.mp4", 64, 48, 3);
    expect(shell("cd glob; cp one.mp4 two.mp4; kinegate run *.mp4"), 0, "2 done");
    expect(shell("cd glob; kinegate run *.mp4 ./one.mp4"), 0, "0 done, 5 skipped");
    assert_int_equal(read_video("glob/two.motion.mp4").count, 3);
    expect(run("sh", "-c", "cd glob; cp two.mp4 one.motion.mp4; kinegate run -y *.mp4"), 1,
           "one.motion.mp4 is an input");
}

static void outputs_that_would_collide_are_refused(void **state) {
    (void)state;
    shell("mkdir left right; cp a.y4m left/clip.y4m; cp b.y4m right/clip.y4m");
#define BOTH "run", "left/clip.y4m", "right/clip.y4m"
    expect(try_kinegate(BOTH, "-y"), 2, "both write to clip.motion.mp4");
    expect(try_kinegate(BOTH, "--frames", "-"), 2, "both write to standard output");
    expect(try_kinegate(BOTH, "--frames", "new/{folder}/../x.csv"), 2, "both write");
    expect(try_kinegate(BOTH, "--flow", "{folder}%d.flo"), 2, "between a field and its number");
    expect(try_kinegate(BOTH, "-o", "{folder}.mp4", "--segment", "1"), 2, "one input");
    assert_false(file_exists("new") || file_exists("clip.motion.mp4"));
    kinegate(BOTH, "--frames", "{folder}/{name}.jsonl");
    assert_int_equal(lines_in("left/clip.jsonl"), 6);
    assert_int_equal(lines_in("right/clip.jsonl"), 8);

    kinegate("run", "left/clip.y4m", "--frames", "{name}.jsonl");
    expect(try_kinegate("run", "right/clip.y4m", "--frames", "{name}.jsonl"), 2, "another input");
    assert_int_equal(lines_in("clip.jsonl"), 6);
}

static void odd_names_stay_text(void **state) {
    (void)state;
    static const char *const names[] = {"{name}", "100%d %s", "it's \"x\"\n$(y) *", "-\xff"};
    for (int i = 0; i < KG_COUNT(names); i++)
        assert_int_equal(link("a.y4m", text_of("%s.y4m", names[i])), 0);
    for (int i = 0; i < KG_COUNT(names); i++) {
        const char *input = text_of("./%s.y4m", names[i]), *out = text_of("odd/%s", names[i]);
        for (int pass = 0; pass < 2; pass++)
            expect(try_kinegate("run", input, "--vectors", "odd/{name}/v.npy", "--flow",
                                "odd/{name}/%02d.flo", "-o", "odd/{name}/{name}.ts"),
                   0, pass ? "Skipped" : "6 frames");
        assert_int_equal(read_npy(text_of("%s/v.npy", out)).shape[0], 6);
        assert_true(file_exists(text_of("%s/04.flo", out)));
        assert_true(file_exists(text_of("%s/%s.ts", out, names[i])));
    }
}

static void only_what_is_missing_is_made_and_nothing_is_replaced(void **state) {
    (void)state;
    shell("mkdir mine; cp a.y4m c.y4m; echo precious > mine/b.jsonl");
#define MINE(input) "run", input, "--frames", "mine/{name}.jsonl"
    expect(try_kinegate(MINE("c.y4m"), "b.y4m"), 1, "mine/b.jsonl exists");
    assert_string_equal(read_file("mine/b.jsonl", NULL), "precious\n");
    ino_t made = identity_of("mine/c.jsonl");
    expect(try_kinegate(MINE("c.y4m"), "--events", "mine/{name}.csv", "--threads", "1"), 0,
           "wrote mine/c.csv\n");
    expect(try_kinegate(MINE("c.y4m"), "--preset", "balanced", "--start", "0"), 0, "Skipped");
    expect(try_kinegate(MINE("c.y4m"), "--preset", "fast"), 2, "other options");
    expect(try_kinegate(MINE("c.y4m"), "--end", "0.1"), 2, "other options");
    shell("cp b.y4m c.y4m");
    expect(try_kinegate(MINE("c.y4m")), 2, "has changed since");
    shell("cp bad.y4m c.y4m");
    expect(try_kinegate(MINE("c.y4m"), "-y"), 1, "cannot read");
    assert_int_equal(identity_of("mine/c.jsonl"), made);
    shell("cp b.y4m c.y4m; rm mine/c.jsonl");
    kinegate(MINE("c.y4m"));
    assert_int_equal(lines_in("mine/c.jsonl"), 8);
    shell("echo note >> mine/c.jsonl");
    expect(try_kinegate(MINE("c.y4m")), 2, "has changed since it was made");
}

static void a_playlist_brings_its_segments(void **state) {
    (void)state;
    for (int pass = 0; pass < 2; pass++)
        expect(try_kinegate("run", "a.y4m", "-o", "hls/{name}.m3u8"), 0,
               pass ? "Skipped" : "wrote");
    assert_int_equal(read_video("hls/a.m3u8").count, 6);
    unlink("hls/a-000000.ts");
    expect(try_kinegate("run", "a.y4m", "-o", "hls/{name}.m3u8"), 2, "has changed");
}

static void a_new_image_changes_a_folder(void **state) {
    (void)state;
    mkdir("day.1", 0700);
    ffmpeg("-i", "a.y4m", "day.1/%d.pgm");
    expect(try_kinegate("run", "day.1/", "--frames", "{name}.csv"), 0, "wrote day.1.csv");
    expect(try_kinegate("run", "day.1", "--frames", "{name}.csv"), 0, "Skipped");
    shell("cp day.1/1.pgm day.1/7.pgm");
    expect(try_kinegate("run", "day.1", "--frames", "{name}.csv"), 2, "has changed since");
}

// A cut at its third frame runs ./hold, and a run cannot end before its commands have.
#define HELD "--command", "./hold", "--set", "command.types=cut", "--set", "command.timeout=600"

static void make_held_input(void) {
    ffmpeg("-i", "b.y4m", "-vf", "vflip=enable='gte(n,2)',hflip=enable='gte(n,2)'", "held.y4m");
    write_file("hold",
               "#!/bin/sh\necho $PPID >> holding\nwhile [ -e holding ]; do sleep 0.02; done\n");
    chmod("hold", 0700);
}

static pid_t await_holder(void) {
    await_lines("holding", 1);
    return (pid_t)strtol(read_file("holding", NULL), NULL, 10);
}

static void let_go_for_good(void) {
    shell("rm hold holding; echo '#!/bin/sh' > hold; chmod +x hold");
}

static void what_a_killed_run_left_is_redone(void **state) {
    (void)state;
    make_held_input();
#define KILLED                                                                                     \
    "run", "a.y4m", "held.y4m", "b.y4m", HELD, "--frames", "killed/{name}.jsonl", "--flow",        \
        "killed/{name}-%d.flo"
    process child = background(KINEGATE, KILLED);
    await_holder();
    expect(try_kinegate(KILLED), 1, "another run is writing killed/held");
    assert_int_equal(finish(child, SIGKILL).status, 128 + SIGKILL);
    let_go_for_good();
    assert_false(file_exists("killed/held.jsonl") || file_exists("killed/held-0.flo"));

    write_file("killed/held.jsonl", "put here since\n");
    expect(try_kinegate(KILLED), 1, "killed/held.jsonl exists");
    unlink("killed/held.jsonl");
    expect(try_kinegate(KILLED), 0, "1 done, 2 skipped");
    assert_int_equal(lines_in("killed/held.jsonl"), 8);
    assert_string_equal(shell("ls killed/held-*.flo | wc -l; find killed -name '*.unfinished'").out,
                        "7\n");
}

// As if it had been killed between two of the moves.
static void a_move_that_was_cut_short_is_completed(void **state) {
    (void)state;
    kinegate("run", "a.y4m", "--flow", "moved/{name}-%d.flo");
    shell("cd moved; receipt=$(echo .kinegate/*); sed -i 's/ f / m /' $receipt;"
          "mkdir $receipt.unfinished; mv a-3.flo a-4.flo $receipt.unfinished");
    expect(try_kinegate("run", "a.y4m", "--flow", "moved/{name}-%d.flo"), 0, "Skipped");
    assert_int_equal(count_lines(shell("ls moved").out), 5);
}

static void stop_after_one(void *pipeline, const kg_outcome *first) {
    assert_int_equal(first->summary->progress->frames, 6);
    kg_pipeline_stop(pipeline);
}

static void a_stop_ends_the_batch_and_a_full_disk_one_input(void **state) {
    (void)state;
    kg_pipeline *pipeline;
    assert_int_equal(kg_pipeline_open(&pipeline, NULL, &test_log), KG_OK);
    assert_int_equal(kg_pipeline_flag(pipeline, "vectors", "full/{name}.csv"), KG_OK);
    kg_batch_settings batch = {sizeof batch, ARGUMENTS("a.y4m", "b.y4m"), 2, stop_after_one,
                               pipeline};
    assert_int_equal(kg_pipeline_run_each(pipeline, &batch, NULL), KG_INTERRUPTED);
    kg_pipeline_close(&pipeline);
    assert_string_equal(shell("ls full").out, "a.csv\n");

    make_pan("tiny.y4m", 16, 16, 2);
#define FULL "kinegate run b.y4m tiny.y4m --vectors 'full/{name}.csv'"
    expect(run("sh", "-c", "ulimit -f 4; " FULL), 1, "1 done, 0 skipped, 1 failed (b.y4m)");
    assert_false(file_exists("full/b.csv"));
    expect(shell(FULL), 0, "1 done, 1 skipped");
}

static void pieces_join_into_the_whole(void **state) {
    (void)state;
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=200x160:d=4,crop=96:64:n:'40+20*sin(n/5)'", "-f",
           "lavfi", "-i", "sine=d=4", "-c:v", "libx264", "-preset", "veryfast", "-g", "10",
           "long.ts");
    kinegate("run", "long.ts", "--frames", "whole.jsonl", "--vectors", "whole.npy", "--flow",
             "whole/%d.flo");
    const json_t *whole = read_jsonl("whole.jsonl");
    npy_array vectors = read_npy("whole.npy");
    size_t cells = vectors.shape[1] * vectors.shape[2] * 3, done = 0;
    static const char *const joins[] = {"0", "0.04", "2.5", "9"};
    for (int i = 0; i + 1 < KG_COUNT(joins); i++) {
        kinegate("run", "long.ts", "--start", joins[i], "--end", joins[i + 1], "--frames",
                 "piece.jsonl", "--vectors", "piece.npy", "--flow", "pieces/%d.flo", "-y");
        const json_t *piece = read_jsonl("piece.jsonl");
        assert_memory_equal(read_npy("piece.npy").values, vectors.values + done * cells,
                            json_array_size(piece) * cells * sizeof(float));
        const json_t *first = json_array_get(piece, 0);
        if (i == 2)
            assert_near(number_at(first, "camera.path.dx"), number_at(first, "camera.dx"), 0.05);
        for (size_t row = 0; row < json_array_size(piece); row++, done++) {
            const json_t *mine = json_array_get(piece, row), *its = json_array_get(whole, done);
            static const char *const same[] = {"frame",
                                               "time",
                                               "cut",
                                               "duplicate",
                                               "motion.u",
                                               "motion.v",
                                               "prediction.psnr_repeat"};
            for (int field = 0; field < KG_COUNT(same); field++) {
                const json_t *value = json_at(mine, same[field]),
                             *expected = json_at(its, same[field]);
                assert_true(value == expected || json_equal(value, expected));
            }
        }
    }
    assert_int_equal(done, 100);
    shell("diff -r whole pieces");
}

static void parallel_redoes_the_job_of_a_killed_worker(void **state) {
    (void)state;
    make_held_input();
    shell("cp a.y4m \"it's a {}.y4m\"");
    write_file("list.txt", "a.y4m\nheld.y4m\n\nit's a {}.y4m\n");
#define PARALLEL RECIPE("parallel.sh"), "2/:", "list.txt", HELD, "--frames", "farm/{name}.jsonl"
    process farm = background(PARALLEL);
    kill(await_holder(), SIGKILL);
    let_go_for_good();
    assert_int_equal(finish(farm, 0).status, 1);
    assert_string_equal(shell("ls farm").out, "a.jsonl\nit's a {}.jsonl\n");
    expect_success(run(PARALLEL));
    assert_int_equal(lines_in("farm/held.jsonl"), 8);
    assert_string_equal(shell("grep -c y4m *.joblog; grep -c held.y4m *.joblog").out, "4\n2\n");
}

static void the_tasks_of_an_array_share_the_list_out(void **state) {
    (void)state;
    write_file("list.txt", "a.y4m\nb.y4m\n");
    for (int task = 0; task < 3; task++) {
        expect_success(run("env", "SLURM_ARRAY_TASK_COUNT=3", "SLURM_ARRAY_TASK_MIN=0",
                           "SLURM_ARRAY_TASK_MAX=2", text_of("SLURM_ARRAY_TASK_ID=%d", 2 - task),
                           RECIPE("slurm.sh"), "list.txt", "--frames", "array/{name}.csv"));
        assert_int_equal(count_lines(shell("ls array").out), kg_min(task + 1, 2));
    }
    assert_contains(run("env", "SLURM_ARRAY_TASK_COUNT=2", "SLURM_ARRAY_TASK_MIN=0",
                        "SLURM_ARRAY_TASK_MAX=2", "SLURM_ARRAY_TASK_ID=0", RECIPE("slurm.sh"),
                        "list.txt")
                        .err,
                    "gaps");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_filled_once_and_stay_text),
        cmocka_unit_test(a_bad_input_does_not_stop_the_rest),
        cmocka_unit_test(the_default_outputs_are_no_new_inputs),
        cmocka_unit_test(outputs_that_would_collide_are_refused),
        cmocka_unit_test(odd_names_stay_text),
        cmocka_unit_test(only_what_is_missing_is_made_and_nothing_is_replaced),
        cmocka_unit_test(a_playlist_brings_its_segments),
        cmocka_unit_test(a_new_image_changes_a_folder),
        BACKGROUND_TEST(what_a_killed_run_left_is_redone),
        cmocka_unit_test(a_move_that_was_cut_short_is_completed),
        cmocka_unit_test(a_stop_ends_the_batch_and_a_full_disk_one_input),
        cmocka_unit_test(pieces_join_into_the_whole),
        BACKGROUND_TEST(parallel_redoes_the_job_of_a_killed_worker),
        cmocka_unit_test(the_tasks_of_an_array_share_the_list_out),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
