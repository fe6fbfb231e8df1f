// The library's manners towards its caller: threads, mistakes and the host's process.
#include "tests/support/pushing.h"

#include "common/numbers.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

// ---- Threads ----

typedef struct {
    const kg_pipeline *pipeline;
    const char *raw, *cpu;
    int first_frame;
    double sum; // Of what it measured. NaN if it failed.
} instance;

static void *analyse(void *argument) {
    instance *self = argument;
    kg_analyser_settings settings = settings_for(&SCENE, 1, 0);
    settings.cpu = self->cpu;
    kg_analyser *analyser;
    kg_status status = kg_analyser_open(&analyser, self->pipeline, &settings);
    for (int i = 0; i < 6 && !status; i++) {
        kg_image image = image_at(&SCENE, self->raw, self->first_frame + i);
        const kg_result *result;
        if (!(status = kg_analyser_push(analyser, &image, &result)) && i > 3)
            self->sum += result->vectors->mean_u + result->camera->dx + result->prediction->psnr;
    }
    kg_analyser_close(&analyser);
    self->sum = status ? NAN : self->sum;
    return NULL;
}

static void analysers_on_different_threads_are_independent(void **state) {
    (void)state;
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS(NULL));
    instance alone[3], together[KG_COUNT(alone)];
    pthread_t threads[KG_COUNT(alone)];
    for (int i = 0; i < KG_COUNT(alone); i++) {
        alone[i] = together[i] = (instance){pipeline, raw_of(&SCENE), i ? NULL : "c", 8 * i, 0};
        analyse(&alone[i]);
    }
    for (int i = 0; i < KG_COUNT(alone); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, analyse, &together[i]), 0);
    for (int i = 0; i < KG_COUNT(alone); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < KG_COUNT(alone); i++)
        assert_true(together[i].sum == alone[i].sum && (!i || alone[i].sum != alone[0].sum));
    kg_pipeline_close(&pipeline);
}

// ---- Mistakes ----

static void check_refusal(const void *settings, const char *reason) {
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS("frames", "never.csv"));
    kg_analyser *analyser;
    assert_int_equal(kg_analyser_open(&analyser, pipeline, settings), KG_INVALID);
    assert_null(analyser);
    assert_contains(take_log(), reason);
    assert_false(file_exists("never.csv"));
    kg_pipeline_close(&pipeline);
}

#define refuse(reason, ...)                                                                        \
    check_refusal(&(kg_analyser_settings){sizeof(kg_analyser_settings), __VA_ARGS__}, reason)

static void wrong_settings_are_refused(void **state) {
    (void)state;
    check_refusal(NULL, "0x0");
    check_refusal(&(kg_analyser_settings){.width = 8, .height = 8}, "struct_size");
    refuse("8193x8", .width = 8193, .height = 8);
    refuse("'rgb'", 8, 8, .pixel_format = "rgb");
    refuse("'pal8'", 8, 8, .pixel_format = "pal8");
    refuse("'NV12'", 8, 8, .pixel_format = "NV12");
    refuse("rate", 8, 8, .rate = NAN);
    refuse("aspect", 8, 8, .pixel_aspect = -1);
    refuse("ticks", 8, 8, .ticks_per_second = -1);
    refuse("give", 8, 8, .give = 1 << 20);
    refuse("avx3", 8, 8, .cpu = "avx3");
}

static void a_wrong_image_changes_nothing(void **state) {
    (void)state;
    kg_analyser *analyser =
        analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS), ARGUMENTS(NULL));
    kg_image good = image_at(&SCENE, raw_of(&SCENE), 0), lacking = good, overlapping = good;
    lacking.planes[2] = NULL;
    overlapping.strides[1] = 159;
    const kg_result *result = push(analyser, good);
    assert_int_equal(kg_analyser_push(analyser, &lacking, &result), KG_INVALID);
    assert_null(result);
    assert_contains(take_log(), "planes[2]");
    assert_int_equal(kg_analyser_push(analyser, &overlapping, NULL), KG_INVALID);
    assert_contains(take_log(), "160 bytes");
    assert_int_equal(push(analyser, good)->frame, 1);
    assert_int_equal(kg_analyser_finish(analyser, NULL), KG_OK);
    assert_int_equal(kg_analyser_push(analyser, &good, NULL), KG_INVALID);
    assert_contains(take_log(), "finished");
    kg_analyser_close(&analyser);
    kg_analyser_close(&analyser);
}

static void older_and_newer_programs_can_call(void **state) {
    (void)state;
    struct {
        kg_analyser_settings known;
        double later;
    } newer = {settings_for(&SCENE, 1, 0), 1};
    newer.known.struct_size = sizeof newer;
    check_refusal(&newer, "newer libkinegate");
    newer.later = 0;
    kg_analyser_settings older = settings_for(&SCENE, 1, 0);
    older.struct_size = offsetof(kg_analyser_settings, cpu);
    older.cpu = "beyond its end";
    kg_pipeline *pipeline = pipeline_with(ARGUMENTS(NULL));
    for (int i = 0; i < 2; i++) {
        kg_analyser *analyser;
        assert_int_equal(kg_analyser_open(&analyser, pipeline, i ? &older : &newer.known), KG_OK);
        kg_analyser_close(&analyser);
    }
    kg_pipeline_close(&pipeline);
}

static void a_pipeline_runs_once_and_its_copy_outlives_it(void **state) {
    (void)state;
    const char *yaml = "stages:\n  in: {type: source, input: gray.nut}\n"
                       "  out: {type: vectors, path: /dev/null}\n";
    kg_pipeline *pipeline, *copy;
    assert_int_equal(kg_pipeline_parse(&pipeline, yaml, strlen(yaml), NULL, &test_log), KG_OK);
    assert_int_equal(kg_pipeline_run(pipeline, NULL, NULL), KG_OK);
    assert_int_equal(kg_pipeline_run(pipeline, NULL, NULL), KG_INVALID);
    assert_contains(take_log(), "runs once");
    assert_int_equal(kg_pipeline_copy(&copy, pipeline), KG_OK);
    kg_pipeline_close(&pipeline);
    const kg_summary *summary;
    assert_int_equal(kg_pipeline_run(copy, NULL, &summary), KG_OK);
    assert_int_equal(summary->progress->frames, 6);
    assert_string_equal(summary->timings[0]->stage, "in");
    kg_pipeline_close(&copy);
}

// ---- The host's process ----

static void a_closed_pipe_is_an_error_and_no_signal(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    signal(SIGPIPE, SIG_DFL);
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS),
                                          ARGUMENTS("frames", text_of("/dev/fd/%d", ends[1])));
    close(ends[0]);
    kg_image image = image_at(&SCENE, raw_of(&SCENE), 0);
    assert_int_equal(kg_analyser_push(analyser, &image, NULL), KG_FAILED);
    assert_int_equal(count_lines(take_log()), 1);
    assert_int_equal(kg_analyser_push(analyser, &image, NULL), KG_FAILED);
    assert_contains(take_log(), "close it");
    kg_analyser_close(&analyser);
    close(ends[1]);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGPIPE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(analysers_on_different_threads_are_independent),
        cmocka_unit_test(wrong_settings_are_refused),
        cmocka_unit_test(a_wrong_image_changes_nothing),
        cmocka_unit_test(older_and_newer_programs_can_call),
        cmocka_unit_test(a_pipeline_runs_once_and_its_copy_outlives_it),
        cmocka_unit_test(a_closed_pipe_is_an_error_and_no_signal),
    };
    return cmocka_run_group_tests(tests, make_footage, leave_folder);
}
