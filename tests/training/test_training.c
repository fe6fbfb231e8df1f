// What every recipe gets: repeatable runs, checkpoints, a stop on divergence, and a time limit.
#include "tests/support/media.h"
#include "tests/support/resuming.h"

#include "io/data/output.h"
#include "models/core/model_file.h"

#include <signal.h>

static const char RECIPE[] = "model: sequence\n"
                             "data: {kind: balls, size: 8}\n"
                             "whitening: {normalise: false}\n"
                             "sequences: 500\n"
                             "batch: 24\n"
                             "shards: 3\n"
                             "first: {factors: 16, units: 8, steps: 200, noise: 0.2}\n"
                             "second: {factors: 8, units: 8, steps: 200}\n"
                             "prediction: {steps: [300, 300]}\n"
                             "scoring: {rollouts: 10}\n";

#define TRAIN(model) "train", "recipe.yaml", "-o", model
#define ENDLESS "--set", "first.steps=10000000"

static int write_recipe(void **state) {
    int status = enter_folder(state);
    write_file("recipe.yaml", RECIPE);
    return status;
}

static bool same_files(const char *first, const char *second) {
    return run("cmp", first, second).status == 0;
}

static void a_seed_gives_one_model_on_any_threads_and_after_a_kill(void **state) {
    (void)state;
    kinegate(TRAIN("whole.st"), "--threads", "2");
    kinegate(TRAIN("other.st"), "--set", "seed=2");
    assert_false(same_files("whole.rollouts.png", "other.rollouts.png"));
    for (int phase = 0; phase < 3; phase++) {
        const char *model = text_of("cut%d.st", phase);
        kill_and_resume(model, phase, TRAIN(model));
        assert_true(same_files("whole.st", model));
        assert_false(file_exists(text_of("%s.checkpoint", model)));
    }
}

static void an_interrupted_run_is_kept_for_its_own_recipe(void **state) {
    (void)state;
    process child = background(KINEGATE, TRAIN("long.st"), ENDLESS, "--checkpoint", "0.01");
    while (!file_exists("long.st.checkpoint"))
        nap(0.005);
    assert_int_equal(finish(child, SIGINT).status, 130);
    expect_success(run("cp", "long.st.checkpoint", "copy"));

    outcome other = try_kinegate(TRAIN("long.st"));
    assert_int_equal(other.status, 2);
    assert_contains(other.err, "another recipe");
    assert_true(same_files("long.st.checkpoint", "copy"));
    assert_contains(kinegate(TRAIN("long.st"), ENDLESS, "--minutes", "0.003").err, "Resuming");

    write_file("damaged.st.checkpoint", "not a checkpoint");
    assert_contains(try_kinegate(TRAIN("damaged.st")).err, "damaged.st.checkpoint");
    assert_false(file_exists("damaged.st"));
    kinegate(TRAIN("damaged.st"), "-y");
}

static void divergence_stops_and_leaves_the_last_good_model(void **state) {
    (void)state;
    const char *const optimisers[] = {"optimiser=sgd", "optimiser=adam"};
    kinegate(TRAIN("pretrained.st"), "--set", "prediction.steps=[]");
    for (int i = 0; i < 2; i++) {
        outcome result = try_kinegate(TRAIN("wild.st"), "-y", "--set", optimisers[i], "--set",
                                      "prediction.rate=1000");
        assert_int_equal(result.status, 1);
        assert_contains(result.err, "prediction diverged");
        // The second may not replace the first, since it failed.
        kinegate("inspect", i ? "wild-000000.st" : "wild.st", "-o", text_of("wild%d.png", i));
    }
    kinegate("inspect", "pretrained.st", "-o", "pretrained.png");
    assert_true(same_files("wild1.png", "pretrained.png"));
}

static void minutes_cut_every_phase_short(void **state) {
    (void)state;
    outcome result =
        kinegate(TRAIN("short.st"), ENDLESS, "--set", "second.steps=10000000", "--set",
                 "prediction.steps=[10000000]", "--minutes", "0.01", "--report", "short.json");
    assert_contains(result.err, "first layer: loss");
    assert_contains(result.err, "second layer: loss");
    assert_contains(result.err, "prediction: loss");
    assert_in_range(number_at(json_array_get(read_jsonl("short.json"), 0), "steps"), 3, 1000000);
}

static void no_side_file_is_overwritten_unasked(void **state) {
    (void)state;
    write_file("mine.rollouts.png", "mine");
    assert_contains(try_kinegate(TRAIN("mine.st")).err, "mine.rollouts.png");
    assert_string_equal(read_file("mine.rollouts.png", NULL), "mine");
}

static void a_named_pipe_or_a_link_is_not_replaced_by_a_model(void **state) {
    (void)state;
    expect_success(run("sh", "-c", "mkfifo pipe.st && ln -s pipe.st link.st"));
    assert_contains(try_kinegate(TRAIN("pipe.st"), "-y").err, "no plain file");
    assert_contains(try_kinegate(TRAIN("link.st"), "-y").err, "no plain file");
    expect_success(run("sh", "-c", "test -p pipe.st && test -L link.st"));
}

#define CLIPS(folder) "--data", folder, "--set", "data={kind: clips, train: ., size: 8}"

static void no_output_replaces_the_data_or_joins_it(void **state) {
    (void)state;
    expect_success(run("mkdir", "clips"));
    make_pan("clips/pan.y4m", 32, 32, 20);
    expect_success(run("sh", "-c", "ln clips/pan.y4m twin.y4m && cp twin.y4m kept.y4m"));
    assert_int_equal(try_kinegate(TRAIN("clips/pan.y4m"), CLIPS("clips"), "-y").status, 2);
    assert_contains(try_kinegate(TRAIN("clips/new.st"), CLIPS("clips")).err, "training data");
    assert_contains(try_kinegate(TRAIN("new.st"), CLIPS("clips"), "-y", "--report", "twin.y4m").err,
                    "is an input");
    assert_true(same_files("clips/pan.y4m", "kept.y4m"));
}

// The clip changes where a checkpoint cannot tell, as if `--minutes` had read less of it.
static void a_resumed_run_keeps_its_whitening(void **state) {
    (void)state;
    expect_success(run("mkdir", "changing"));
    make_pan("changing/pan.y4m", 32, 32, 40);
    process child =
        background(KINEGATE, TRAIN("w.st"), CLIPS("changing"), ENDLESS, "--checkpoint", "0.01");
    while (!file_exists("w.st.checkpoint"))
        nap(0.005);
    finish(child, SIGINT);
    kg_model_file *before = NULL, *after = NULL;
    assert_int_equal(kg_model_file_read(&before, "w.st.checkpoint", NULL), KG_OK);

    size_t size;
    char *bytes = (char *)read_file("changing/pan.y4m", &size);
    memset(strstr(bytes, "FRAME\n") + 6, 0, 500);
    kg_file_write("changing/pan.y4m", bytes, size, NULL);
    assert_contains(kinegate(TRAIN("w.st"), CLIPS("changing"), ENDLESS, "--minutes", "0.002").err,
                    "Resuming");
    assert_int_equal(kg_model_file_read(&after, "w.st", NULL), KG_OK);
    const kg_tensor *kept = kg_model_file_tensor(before, "0.whitening.basis");
    assert_memory_equal(kept->values, kg_model_file_tensor(after, "whitening.basis")->values,
                        sizeof(float) * kept->rows * kept->columns);
    kg_model_file_close(&before);
    kg_model_file_close(&after);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_one_model_on_any_threads_and_after_a_kill),
        BACKGROUND_TEST(an_interrupted_run_is_kept_for_its_own_recipe),
        cmocka_unit_test(divergence_stops_and_leaves_the_last_good_model),
        cmocka_unit_test(minutes_cut_every_phase_short),
        cmocka_unit_test(no_side_file_is_overwritten_unasked),
        cmocka_unit_test(a_named_pipe_or_a_link_is_not_replaced_by_a_model),
        cmocka_unit_test(no_output_replaces_the_data_or_joins_it),
        BACKGROUND_TEST(a_resumed_run_keeps_its_whitening),
    };
    return cmocka_run_group_tests(tests, write_recipe, leave_folder);
}
