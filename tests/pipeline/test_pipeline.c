// The YAML drives the run: wiring, edits by flags, and mistakes.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "pipeline/graph/pipeline.h"

#include <string.h>

#define ANALYSIS                                                                                   \
    "stages:\n"                                                                                    \
    "  clip: {type: source, input: pan.y4m}\n"                                                     \
    "  patches: {type: patches, from: clip}\n"                                                     \
    "  velocity: {type: cfgrbm, from: patches, model: builtin}\n"

static kg_arena arena;

// An edit is "STAGE.OPTION=VALUE" or "--flag=VALUE". Null on failure.
static const char *printed(const char *yaml, const char *const *edits) {
    kg_pipeline *pipeline;
    kg_status status = yaml ? kg_pipeline_parse(&pipeline, yaml, strlen(yaml), "p.yaml", &test_log)
                            : kg_pipeline_open(&pipeline, NULL, &test_log);
    for (; edits && *edits && !status; edits++) {
        int size = (int)strcspn(*edits, "=");
        status = **edits == '-' ? kg_pipeline_flag(pipeline, text_of("%.*s", size - 2, *edits + 2),
                                                   *edits + size + 1)
                                : kg_pipeline_set(pipeline, *edits);
    }
    const char *text = NULL;
    if (!status && !kg_pipeline_print(pipeline, &text))
        text = text_of("%s", text);
    kg_pipeline_close(&pipeline);
    return text;
}

// A list comes back joined by commas. "absent" if the stage or its option is.
static const char *option_in(const char *yaml, const char *stage, const char *option) {
    if (!yaml)
        fail_msg("%s", take_log());
    kg_node *root;
    assert_int_equal(kg_document_parse(&root, yaml, strlen(yaml), "", &arena, &test_log), KG_OK);
    const kg_node *node = kg_node_find(kg_node_find(kg_node_find(root, "stages"), stage), option);
    const char *text = node ? node->text : "absent";
    for (const kg_node *item = node ? node->first : NULL; item; item = item->next)
        text = text_of("%s%s%s", text, *text ? "," : "", item->text);
    return text;
}

static void the_default_output_is_named_after_the_input(void **state) {
    (void)state;
    const char *const cases[][2] = {{"a/b.c.mov", "b.c.motion.mp4"},
                                    {"frames/", "frames.motion.mp4"},
                                    {"-", "video.motion.mp4"},
                                    {"https://me:pw@localhost/a.mp4?key=1", "a.motion.mp4"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        const char *yaml = printed(NULL, ARGUMENTS(text_of("clip.input=%s", cases[i][0])));
        assert_string_equal(option_in(yaml, "movie", "path"), cases[i][1]);
        assert_string_equal(option_in(yaml, "movie", "from"), "picture");
    }
    const char *data_only = printed(NULL, ARGUMENTS("clip.input=a.mp4", "--vectors=v.npy"));
    assert_string_equal(option_in(data_only, "movie", "type"), "absent");
}

static void flags_add_what_they_need(void **state) {
    (void)state;
    const char *yaml = printed(ANALYSIS, ARGUMENTS("--predicted=p.y4m", "--horizon=3"));
    assert_string_equal(option_in(yaml, "predicted", "from"), "next");
    assert_string_equal(option_in(yaml, "next", "horizon"), "3");
    assert_contains(option_in(yaml, "next", "from"), "velocity");
    yaml = printed(NULL, ARGUMENTS("--vectors=a.npy", "--vectors=b.csv", "--view=flow",
                                   "--view=hud", "--output=o.mp4"));
    assert_string_equal(option_in(yaml, "vectors", "path"), "a.npy");
    assert_string_equal(option_in(yaml, "vectors2", "path"), "b.csv");
    assert_string_equal(option_in(yaml, "picture", "view"), "flow,hud");
    yaml = printed(NULL, ARGUMENTS("picture.view=[hud, arrows]", "movie.path=m.mkv"));
    assert_string_equal(option_in(yaml, "picture", "view"), "arrows,hud");
    assert_string_equal(option_in(yaml, "movie", "path"), "m.mkv");
    yaml = printed(ANALYSIS, ARGUMENTS("--frames=-"));
    assert_string_equal(option_in(yaml, "frames", "from"), "velocity,camera");
    assert_string_equal(take_log(), "");
    printed(NULL, ARGUMENTS("--vectors=a.npy", "--horizon=2"));
    assert_contains(take_log(), "--horizon has no effect");
}

static void what_is_printed_means_the_same_when_read(void **state) {
    (void)state;
    const char *const *const edits[] = {
        NULL, ARGUMENTS("clip.input=12:30 #1.mp4", "--frames=-", "--predicted=p.mp4"),
        ARGUMENTS("clip.input=a.mp4", "--output=o.mp4", "--view=error", "--start=1:02.5")};
    for (int i = 0; i < KG_COUNT(edits); i++) {
        const char *first = printed(NULL, edits[i]);
        assert_string_equal(option_in(first, "velocity", "from"), "patches");
        assert_string_equal(printed(first, NULL), first);
    }
}

static void mistakes_name_their_place_and_the_nearest_name(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"stage: {}", "p.yaml:1: unknown key 'stage'; did you mean 'stages'?"},
        {"", "expected 'stages:'"},
        {"version: 2\n" ANALYSIS, "p.yaml:1: this kinegate reads version 1"},
        {ANALYSIS "  v: {type: cfgrmb}",
         "p.yaml:5: unknown type of stage 'cfgrmb'; did you mean 'cfgrbm'?"},
        {ANALYSIS "  v: {path: v.npy}", "p.yaml:5: stage 'v' needs a type"},
        {ANALYSIS "  v:\n    type: vectors\n    form: velocity",
         "p.yaml:7: unknown option 'form'; did you mean 'from'?"},
        {ANALYSIS "  v: {type: vectors}", "p.yaml:5: path is missing"},
        {ANALYSIS "  v: {type: vectors, path: v.txt}", "p.yaml:5: v.txt: vectors go to"},
        {ANALYSIS "  v: {type: vectors, path: v.npy, from: velocty}",
         "p.yaml:5: no stage is named 'velocty'; did you mean 'velocity'?"},
        {ANALYSIS "  v: {type: vectors, path: v.npy, from: clip}",
         "p.yaml:5: 'v' cannot read 'clip'"},
        {ANALYSIS "  n: {type: hgae, from: patches}", "p.yaml:5: 'n' needs motion"},
        {ANALYSIS "  v: {type: cfgrbm, from: v}", "p.yaml:5: 'v' reads itself"},
        {ANALYSIS "  a://b?key=c: {type: hgae}", "a stage's name is made of"},
        {ANALYSIS "  velocity: {type: cfgrbm}", "p.yaml:5: duplicate key 'velocity'"},
        {ANALYSIS "  again: {type: source, input: b.mp4}", "p.yaml:5: a second source"}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        assert_null(printed(cases[i][0], NULL));
        const char *log = take_log();
        assert_contains(log, cases[i][1]);
        assert_int_equal(count_lines(log), 1);
    }
    assert_null(printed(NULL, ARGUMENTS("vectors.path=v.npy", "movie.crf=30")));
    assert_contains(take_log(), "no output 'movie'");
    assert_null(printed(NULL, ARGUMENTS("velocty.model=x")));
    assert_contains(take_log(), "did you mean 'velocity'?");
    assert_null(printed(NULL, ARGUMENTS("velocity.modle=x")));
    assert_contains(take_log(),
                    "--set velocity.modle: unknown option 'modle'; did you mean 'model'?");
}

static void only_needed_stages_run(void **state) {
    (void)state;
    write_file("p.yaml", ANALYSIS "  next: {type: hgae, model: missing.safetensors}\n"
                                  "  log: {type: frames, from: velocity, path: '-'}\n");
    json_t *record = json_array_get(parse_jsonl(kinegate("run", "-c", "p.yaml").out), 3);
    assert_near(number_at(record, "motion.u"), -2, 0.2);
    assert_null(json_at(record, "prediction"));
    outcome rewired = try_kinegate("run", "-c", "p.yaml", "--set", "log.from=[velocity, next]");
    assert_int_not_equal(rewired.status, 0);
    assert_contains(rewired.err, "missing.safetensors");
}

static void a_stage_may_appear_twice(void **state) {
    (void)state;
    write_file("p.yaml", ANALYSIS "  near: {type: hgae}\n"
                                  "  far: {type: hgae, horizon: 3}\n"
                                  "  log: {type: frames, path: '-'}\n");
    json_t *record = json_array_get(parse_jsonl(kinegate("run", "-c", "p.yaml").out), 9);
    assert_true(number_at(record, "prediction.psnr_repeat") >
                number_at(record, "far.prediction.psnr_repeat") + 0.5);
}

static int make_input(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 96, 64, 10);
    return status;
}

static void other_outputs_do_not_change_what_records_hold(void **state) {
    (void)state;
    const char *const *orders[] = {
        ARGUMENTS("--frames=f.csv"), ARGUMENTS("--frames=f.csv", "--events=e.csv"),
        ARGUMENTS("--events=e.csv", "--view=prediction", "--output=o.mp4", "--frames=f.csv")};
    for (int i = 0; i < KG_COUNT(orders); i++)
        assert_string_equal(option_in(printed(ANALYSIS, orders[i]), "frames", "from"),
                            "velocity,camera");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_outputs_do_not_change_what_records_hold),
        cmocka_unit_test(the_default_output_is_named_after_the_input),
        cmocka_unit_test(flags_add_what_they_need),
        cmocka_unit_test(what_is_printed_means_the_same_when_read),
        cmocka_unit_test(mistakes_name_their_place_and_the_nearest_name),
        cmocka_unit_test(only_needed_stages_run),
        cmocka_unit_test(a_stage_may_appear_twice),
    };
    int failed = cmocka_run_group_tests(tests, make_input, leave_folder);
    kg_arena_free(&arena);
    return failed;
}
