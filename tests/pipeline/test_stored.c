// Files that release 0.1.0 wrote, in stored/, still open and still mean the same.
//
// Users have files like these, so they are never rewritten: a new format adds files of its own.
#include "tests/support/support.h"

#include "common/numbers.h"

#include <string.h>

static int copy_stored(void **state) {
    int status = enter_folder(state);
    expect_success(run("cp", "-R", text_of("%s/tests/stored/.", SOURCE_FOLDER), "."));
    return status;
}

static void every_kind_of_model_opens(void **state) {
    (void)state;
    const char *const kinds[] = {"cfgrbm", "hgae", "digits", "sequence"};
    for (int i = 0; i < KG_COUNT(kinds); i++) {
        outcome result = kinegate("inspect", text_of("%s.safetensors", kinds[i]), "-o",
                                  text_of("%s.png", kinds[i]));
        assert_contains(result.out, text_of("kind: %s\nformat: 1\n", kinds[i]));
    }
}

// The figures are that release's. They move if a sign of the confidence, or a feature or control of
// the predictor, changes its place or its meaning.
static void the_pipeline_runs_its_models_as_it_did(void **state) {
    (void)state;
    kinegate("run", "-c", "pipeline.yaml");
    npy_array vectors = read_npy("vectors.npy");
    size_t cells = vectors.shape[1] * vectors.shape[2], all = vectors.shape[0] * cells;
    double means[3] = {0};
    for (size_t i = 3 * cells; i < 3 * all; i++)
        means[i % 3] += vectors.values[i] / (double)(all - cells);
    assert_near(means[0], -0.176, 0.02);
    assert_near(means[1], -0.013, 0.02);
    assert_near(means[2], 0.9976, 0.002);
    json_t *records = read_jsonl("frames.jsonl");
    assert_int_equal(json_array_size(records), 12);
    double psnr = 0;
    for (size_t frame = 4; frame < 12; frame++)
        psnr += number_at(json_array_get(records, frame), "prediction.psnr") / 8;
    assert_near(psnr, 38.33, 0.2);
    assert_true(file_exists("overlay.mp4") && file_exists("flow/000010.flo"));
}

// It was written after that release, and has vector factors, lags and a listed context.
static void a_predictor_with_lags_predicts_as_it_did(void **state) {
    (void)state;
    json_t *records = parse_jsonl(
        kinegate("run", "clip.mp4", "--predictor", "hgae-lags.safetensors", "--frames", "-").out);
    double psnr = 0;
    for (size_t frame = 4; frame < 12; frame++)
        psnr += number_at(json_array_get(records, frame), "prediction.psnr") / 8;
    assert_near(psnr, 38.78, 0.2);
}

static void the_checkpoint_resumes_to_the_same_figures(void **state) {
    (void)state;
    outcome result =
        kinegate("train", "sequence.yaml", "-o", "resumed.safetensors", "--report", "-");
    assert_contains(result.err, "Resuming");
    assert_null(strstr(result.err, "first layer"));
    json_t *report = json_array_get(parse_jsonl(result.out), 0);
    assert_int_equal(number_at(report, "steps"), 6100);
    assert_near(number_at(report, "error"), 0.571, 0.02);
}

// Each line of commands.txt is one that made outputs, with their receipts, in the archive.
static void receipts_still_say_what_is_finished(void **state) {
    (void)state;
    expect_success(run("tar", "xf", "receipts.tar.gz"));
    char *lines = (char *)read_file("receipts/commands.txt", NULL);
    assert_int_equal(count_lines(lines), 5);
    for (const char *line; (line = strsep(&lines, "\n")) && *line;) {
        const char *command = text_of("cd receipts; \"$0\" run in.mp4 %s", line);
        assert_contains(expect_success(run("sh", "-c", command, KINEGATE)).err, "Skipped");
        outcome other = run("sh", "-c", text_of("%s --zone new=0,0,9,9", command), KINEGATE);
        assert_contains(other.err, "other options");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_model_opens),
        cmocka_unit_test(receipts_still_say_what_is_finished),
        cmocka_unit_test(the_pipeline_runs_its_models_as_it_did),
        cmocka_unit_test(a_predictor_with_lags_predicts_as_it_did),
        cmocka_unit_test(the_checkpoint_resumes_to_the_same_figures)};
    return cmocka_run_group_tests(tests, copy_stored, leave_folder);
}
