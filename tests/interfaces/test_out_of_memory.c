// Each allocation that kinegate makes is failed in turn. The call must then fail and say why, or
// succeed with its usual result. Under AddressSanitizer it must also leak nothing.
//
// The linker sends this program's calls of each wrapped function to its __wrap_ twin. Calls inside
// FFmpeg and the C library are not affected.
#include "pipeline/kinegate.h"
#include "tests/support/support.h"

#include <errno.h>
#include <libavcodec/avcodec.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long remaining = -1; // Allocations before the one that fails. Negative for none.

static bool must_fail(void) {
    return remaining-- == 0 && (errno = ENOMEM);
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, ...)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return must_fail() ? failure : __real_##name(__VA_ARGS__);                                 \
    }
WRAP(void *, malloc, NULL, (size_t size), size)
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *block, size_t size), block, size)
WRAP(char *, strdup, NULL, (const char *text), text)
WRAP(void *, av_malloc, NULL, (size_t size), size)
WRAP(void *, av_mallocz, NULL, (size_t size), size)
WRAP(AVFrame *, av_frame_alloc, NULL, (void), )
WRAP(AVPacket *, av_packet_alloc, NULL, (void), )
WRAP(AVCodecContext *, avcodec_alloc_context3, NULL, (const AVCodec *codec), codec)
WRAP(int, av_frame_get_buffer, AVERROR(ENOMEM), (AVFrame * frame, int align), frame, align)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static char last_error[512];

static void keep_error(void *user, kg_log_level level, const char *message) {
    (void)user;
    if (level == KG_LOG_ERROR)
        snprintf(last_error, sizeof last_error, "%s", message);
}

static const kg_logger error_log = {.write = keep_error};

// `attempt` writes `output`. Gives the number of allocations that it makes.
static long fail_each_allocation(kg_status (*attempt)(void), const char *output) {
    size_t size, new_size;
    assert_int_equal(attempt(), KG_OK);
    const char *usual = read_file(output, &size);
    for (long failed = 0;; failed++) {
        remove(output);
        *last_error = '\0';
        remaining = failed;
        kg_status status = attempt();
        bool reached = atomic_exchange(&remaining, -1) < 0;
        if (status == KG_OK) {
            const char *written = read_file(output, &new_size);
            if (new_size != size || memcmp(written, usual, size) != 0)
                fail_msg("allocation %ld failed unnoticed, and changed %s", failed, output);
        } else if (status != KG_FAILED || !strstr(last_error, "memory")) {
            fail_msg("allocation %ld gave status %d: %s", failed, status, last_error);
        }
        if (!reached)
            return failed;
    }
}

// `flags` holds names and values in turn.
static kg_status run_on(const char *input, const char *const *flags) {
    kg_pipeline *pipeline;
    kg_status status = kg_pipeline_open(&pipeline, NULL, &error_log);
    if (!status)
        status = kg_pipeline_input(pipeline, input);
    for (; *flags && !status; flags += 2)
        status = kg_pipeline_flag(pipeline, flags[0], flags[1]);
    kg_run_settings settings = {.struct_size = sizeof settings, .threads = 1, .overwrite = true};
    if (!status)
        status = kg_pipeline_run(pipeline, &settings, NULL);
    kg_pipeline_close(&pipeline);
    return status;
}

static kg_status write_data(void) {
    return run_on("pan.y4m", ARGUMENTS("frames", "f.jsonl", "events", "e.csv", "vectors", "v.npy",
                                       "line", "gate=8,0,8,32"));
}

static kg_status write_video(void) {
    return run_on("pan.mp4", ARGUMENTS("output", "out.y4m", "view", "arrows"));
}

static kg_status measure_pair(void) {
    kg_flow_settings settings = {.struct_size = sizeof settings,
                                 .first = "1.png",
                                 .second = "2.png",
                                 .output = "pair.flo",
                                 .threads = 1,
                                 .overwrite = true};
    return kg_image_flow(&settings, &error_log);
}

static void data_is_whole_or_the_run_fails(void **state) {
    (void)state;
    make_pan("pan.y4m", 32, 32, 3);
    assert_true(fail_each_allocation(write_data, "f.jsonl") > 100);
}

static void a_video_is_whole_or_the_run_fails(void **state) {
    (void)state;
    make_pan("pan.mp4", 32, 32, 3);
    assert_true(fail_each_allocation(write_video, "out.y4m") > 100);
}

static void a_pairs_flow_is_whole_or_the_call_fails(void **state) {
    (void)state;
    make_pan("pair.y4m", 32, 32, 2);
    ffmpeg("-i", "pair.y4m", "%d.png");
    assert_true(fail_each_allocation(measure_pair, "pair.flo") > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_is_whole_or_the_run_fails),
        cmocka_unit_test(a_video_is_whole_or_the_run_fails),
        cmocka_unit_test(a_pairs_flow_is_whole_or_the_call_fails),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
