// What every recipe gets: repeatable runs, checkpoints, a stop on divergence, and a time limit.
#include "tests/support/media.h"
#include "tests/support/resuming.h"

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
        kinegate("inspect", "wild.st", "-o", text_of("wild%d.png", i));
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_one_model_on_any_threads_and_after_a_kill),
        BACKGROUND_TEST(an_interrupted_run_is_kept_for_its_own_recipe),
        cmocka_unit_test(divergence_stops_and_leaves_the_last_good_model),
        cmocka_unit_test(minutes_cut_every_phase_short),
        cmocka_unit_test(no_side_file_is_overwritten_unasked),
    };
    return cmocka_run_group_tests(tests, write_recipe, leave_folder);
}
