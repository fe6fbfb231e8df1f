// What a result can hold, how long it lasts, and pulling results from an input.
#include "tests/support/media.h"
#include "tests/support/pushing.h"
#include "tests/support/server.h"

#include "common/numbers.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { EVERYTHING = 2 * KG_GIVE_MASK - 1, PATIENCE = 60 };
#define ANALYSIS "line", GATE, "zone", "left=0,0,160,0,160,180,0,180", "view", "arrows,objects"

static kg_puller *puller_with(const char *input, unsigned give, const char *const *flags) {
    kg_pipeline *pipeline = pipeline_with(flags);
    assert_int_equal(kg_pipeline_input(pipeline, input), KG_OK);
    kg_puller *puller;
    kg_puller_settings settings = {sizeof settings, .give = give, .threads = 2};
    assert_int_equal(kg_puller_open(&puller, pipeline, &settings), KG_OK);
    kg_pipeline_close(&pipeline);
    return puller;
}

static kg_status next(kg_puller *puller, const kg_result **result) {
    assert_true(kg_puller_wait(puller, PATIENCE));
    return kg_puller_next(puller, result);
}

static void check_cells(const char *path, const kg_result *result, const float *values) {
    npy_array array = read_npy(path);
    size_t count = array.shape[1] * array.shape[2] * array.shape[3];
    assert_memory_equal(values, array.values + result->frame * count, count * sizeof(float));
}

static void check_picture(const char *path, const kg_result *result,
                          const kg_picture_result *given) {
    const char *pixels = strchr(read_file(path, NULL), '\n') + 1;
    pixels += result->frame * (strlen("FRAME\n") + SCENE.width * SCENE.height * 3 / 2) +
              strlen("FRAME\n");
    for (int i = 0; i < 3; i++)
        for (int y = 0, width = given->width >> !!i; y < given->height >> !!i; y++, pixels += width)
            assert_memory_equal(given->planes[i] + y * given->strides[i], pixels, width);
    double error = 0;
    for (int y = 0; y < given->height; y++)
        for (int x = 0; x < given->width; x++) {
            const uint8_t *rgb = given->rgb + 3 * (y * given->width + x);
            double luma = 16 + (0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]) * 219 / 255;
            error += fabs(luma - given->planes[0][y * given->strides[0] + x]);
        }
    assert_near(error / given->width / given->height, 0, 1);
}

static void check_against_files(const kg_result *result) {
    check_cells("v.npy", result, result->vectors->cells);
    check_cells("a.npy", result, result->prediction->acceleration);
    check_cells("s.npy", result, result->prediction->cell_surprise);
    check_picture("o.y4m", result, result->overlay);
    check_picture("scene.y4m", result, result->image);
    assert_true(json_equal(json_array_get(parse_jsonl(text_of("%s\n", result->json)), 0),
                           json_array_get(read_jsonl("f.jsonl"), result->frame)));
    if (result->frame && !result->cut)
        assert_memory_equal(result->flow->vectors,
                            read_file(text_of("flow/%d.flo", (int)result->frame - 1), NULL) + 12,
                            sizeof(float) * 2 * result->width * result->height);
    else
        assert_true(isnan(result->flow->vectors[0]) && result->flow->confidence[0] == 0);
}

static int set_up(void **state) {
    return make_footage(state) ||
           run_file("scene.nut", ARGUMENTS(ANALYSIS, "vectors", "v.npy", "frames", "f.jsonl",
                                           "events", "e.jsonl", "flow", "flow/%d.flo", "output",
                                           "o.y4m", "acceleration", "a.npy", "surprise", "s.npy"));
}

// Some are kept and some are not, so that the others' memory is used again meanwhile.
static void check_kept(const kg_result **kept) {
    for (int i = 0; i < SCENE.frames; i += 3) {
        assert_non_null(kept[i]);
        assert_int_equal(kept[i]->frame, i);
        check_against_files(kept[i]);
    }
    for (int i = 0; i < SCENE.frames; i++) {
        kg_result_release(&kept[i]);
        assert_null(kept[i]);
    }
}

static void pulled_results_are_the_files_and_outlive_the_puller(void **state) {
    (void)state;
    kg_puller *puller = puller_with("scene.nut", EVERYTHING, ARGUMENTS(ANALYSIS));
    const kg_result *result, *kept[64] = {0};
    for (int i = 0; i < SCENE.frames; i++) {
        assert_int_equal(next(puller, &result), KG_OK);
        kept[i] = i % 3 == 0 || result->event_count ? kg_result_retain(result) : NULL;
    }
    for (int i = 0; i < 2; i++)
        assert_int_equal(next(puller, &result), KG_END);
    assert_null(result);
    kg_puller_close(&puller);
    const char *events = "";
    for (int i = 0; i < SCENE.frames; i++)
        for (int event = 0; kept[i] && event < kept[i]->event_count; event++)
            events = text_of("%s%s\n", events, kept[i]->events[event]->json);
    assert_contains(events, "motion_end");
    assert_string_equal(events, read_file("e.jsonl", NULL));
    check_kept(kept);
}

static void pushed_results_outlive_the_analyser(void **state) {
    (void)state;
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, EVERYTHING), ARGUMENTS(ANALYSIS));
    const kg_result *kept[64] = {0};
    const char *raw = raw_of(&SCENE);
    for (int i = 0; i < SCENE.frames; i++) {
        const kg_result *result = push(analyser, image_at(&SCENE, raw, i));
        kept[i] = i % 3 ? NULL : kg_result_retain(result);
    }
    kg_analyser_close(&analyser);
    check_kept(kept);
}

static void memory_is_used_again_while_the_last_result_is_kept(void **state) {
    (void)state;
    kg_analyser *analyser =
        analyser_with(settings_for(&SCENE, 1, KG_GIVE_BACKWARD_FLOW), ARGUMENTS(NULL));
    const kg_result *last = NULL;
    const float *fields[64];
    const char *raw = raw_of(&SCENE);
    int different = 0;
    for (int i = 0; i < SCENE.frames; i++) {
        const kg_result *result = push(analyser, image_at(&SCENE, raw, i));
        assert_true(!result->flow && !result->backward_flow->confidence);
        int same = 0;
        for (fields[different] = result->backward_flow->vectors; fields[same] != fields[different];)
            same++;
        different += same == different;
        kg_result_release(&last);
        last = kg_result_retain(result);
    }
    assert_in_range(different, 2, 3);
    kg_result_release(&last);
    kg_analyser_close(&analyser);
}

static void flow_runs_either_way(void **state) {
    (void)state;
    make_pan("pan.y4m", 96, 64, 2);
    kg_puller *puller = puller_with(
        "pan.y4m", KG_GIVE_FLOW | KG_GIVE_BACKWARD_FLOW | KG_GIVE_FLOW_CONFIDENCE, ARGUMENTS(NULL));
    const kg_result *result;
    assert_int_equal(next(puller, &result), KG_OK);
    assert_int_equal(next(puller, &result), KG_OK);
    int left = 32 * 96, middle = left + 48, right = left + 95;
    assert_near(result->flow->vectors[2 * middle], -2, 0.1);
    assert_near(result->backward_flow->vectors[2 * middle], 2, 0.1);
    assert_true(result->flow->confidence[middle] > 0.5 &&
                result->backward_flow->confidence[middle] > 0.5);
    assert_true(result->flow->confidence[left] == 0 &&
                result->backward_flow->confidence[right] == 0);
    kg_puller_close(&puller);
}

static void a_failure_on_another_thread_is_the_callers_last_error(void **state) {
    (void)state;
    kg_puller *puller = puller_with("absent.mp4", 0, ARGUMENTS(NULL));
    const kg_result *result;
    assert_int_equal(next(puller, &result), KG_FAILED);
    assert_contains(kg_last_error(), "absent.mp4");
    assert_string_equal(text_of("%s\n", kg_last_error()), take_log());
    kg_puller_close(&puller);
}

static void a_puller_can_be_stopped_or_closed_at_any_point(void **state) {
    (void)state;
    for (int pulled = 0; pulled < 3; pulled++) {
        kg_puller *puller = puller_with("scene.nut", KG_GIVE_VECTORS, ARGUMENTS(NULL));
        const kg_result *result;
        for (int i = 0; i < pulled; i++)
            assert_int_equal(next(puller, &result), KG_OK);
        if (pulled == 2) {
            kg_puller_stop(puller);
            kg_status status;
            while (!(status = next(puller, &result)))
                assert_true(result->frame < SCENE.frames / 2);
            assert_int_equal(status, KG_INTERRUPTED);
        }
        kg_puller_close(&puller);
        assert_null(puller);
    }
}

static void a_slow_caller_gets_the_newest_live_frame_and_every_event(void **state) {
    (void)state;
    kg_puller *puller = puller_with(
        "scene.nut", KG_GIVE_EVENTS,
        ARGUMENTS(ANALYSIS, "live", "true", "events", "live.jsonl", "frames", "live.csv"));
    await_count("live.csv", "29,1.174,", 1);
    const kg_result *result;
    int events = 0, results = 0;
    kg_status status;
    for (; !(status = next(puller, &result)); results++)
        events += result->event_count;
    assert_int_equal(status, KG_END);
    assert_in_range(results, 1, 5);
    assert_true(events > 0);
    assert_int_equal(events, count_in("live.jsonl", "\n"));
    kg_puller_close(&puller);
}

static void a_camera_that_is_down_gives_its_event_and_then_waits(void **state) {
    (void)state;
    const char *url = text_of("rtsp://127.0.0.1:%d/door", server_reserve()->port);
    kg_puller *puller = puller_with(url, KG_GIVE_EVENTS, ARGUMENTS(NULL));
    const kg_result *result;
    assert_int_equal(next(puller, &result), KG_OK);
    assert_true(!result->vectors && result->event_count == 1);
    assert_string_equal(result->events[0]->type, "signal_lost");
    assert_false(kg_puller_wait(puller, 0.01));
    kg_puller_stop(puller);
    assert_int_equal(next(puller, &result), KG_END);
    kg_puller_close(&puller);
    take_log();
}

static void a_stopped_analyser_refuses_frames_and_completes_its_outputs(void **state) {
    (void)state;
    kg_analyser *analyser = analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS),
                                          ARGUMENTS("vectors", "stopped.npy"));
    kg_image image = image_at(&SCENE, raw_of(&SCENE), 0);
    push(analyser, image);
    kg_analyser_stop(analyser);
    assert_int_equal(kg_analyser_push(analyser, &image, NULL), KG_INTERRUPTED);
    assert_int_equal(kg_analyser_finish(analyser, NULL), KG_OK);
    assert_int_equal(read_npy("stopped.npy").shape[0], 1);
    kg_analyser_close(&analyser);
}

static void hang_up(server *self, int client, const char *request, int visit) {
    (void)self, (void)client, (void)request, (void)visit;
}

// The frames are an hour apart, so a push that slept until its frame was due would never end.
static void pushing_to_a_url_neither_sleeps_nor_fails_in_an_outage(void **state) {
    (void)state;
    server *receiver = server_reserve();
    server_start(receiver, hang_up);
    kg_analyser *analyser =
        analyser_with(settings_for(&FORMATS[0], 1, KG_GIVE_VECTORS),
                      ARGUMENTS("output", text_of("tcp://127.0.0.1:%d", receiver->port)));
    kg_image image = image_at(&FORMATS[0], raw_of(&FORMATS[0]), 0);
    alarm(PATIENCE);
    for (; !strstr(take_log(), "trying again"); image.timestamp += 3600 * 1000)
        push(analyser, image);
    push(analyser, image);
    alarm(0);
    assert_int_equal(kg_analyser_finish(analyser, NULL), KG_OK);
    kg_analyser_close(&analyser);
}

// libmosquitto makes the whole process ignore it.
static void an_mqtt_client_leaves_the_hosts_sigpipe_alone(void **state) {
    (void)state;
    const char *broker = text_of("mqtt://127.0.0.1:%d", server_reserve()->port);
    void (*before)(int) = signal(SIGPIPE, SIG_DFL);
    kg_analyser *analyser =
        analyser_with(settings_for(&SCENE, 1, KG_GIVE_VECTORS), ARGUMENTS("mqtt", broker));
    push(analyser, image_at(&SCENE, raw_of(&SCENE), 0));
    kg_analyser_close(&analyser);
    assert_true(signal(SIGPIPE, before) == SIG_DFL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pulled_results_are_the_files_and_outlive_the_puller),
        cmocka_unit_test(pushed_results_outlive_the_analyser),
        cmocka_unit_test(memory_is_used_again_while_the_last_result_is_kept),
        cmocka_unit_test(flow_runs_either_way),
        cmocka_unit_test(a_failure_on_another_thread_is_the_callers_last_error),
        cmocka_unit_test(a_puller_can_be_stopped_or_closed_at_any_point),
        cmocka_unit_test(a_slow_caller_gets_the_newest_live_frame_and_every_event),
        SERVER_TEST(a_camera_that_is_down_gives_its_event_and_then_waits),
        cmocka_unit_test(a_stopped_analyser_refuses_frames_and_completes_its_outputs),
        SERVER_TEST(an_mqtt_client_leaves_the_hosts_sigpipe_alone),
        SERVER_TEST(pushing_to_a_url_neither_sleeps_nor_fails_in_an_outage),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
