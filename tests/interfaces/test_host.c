// A program that uses FFmpeg or OpenBLAS itself does not notice the library.
#include "tests/support/media.h"
#include "tests/support/pushing.h"
#include "tests/support/server.h"

#include <cblas.h>
#include <libavutil/log.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static void note_blas_threads(void *user, kg_log_level level, const char *message) {
    (void)level, (void)message;
    *(int *)user = openblas_get_num_threads();
}

static void a_run_leaves_openblas_its_threads(void **state) {
    (void)state;
    openblas_set_num_threads(2);
    int before = openblas_get_num_threads(), during = 0;
    kg_pipeline *pipeline;
    assert_int_equal(kg_pipeline_open(&pipeline, NULL, &(kg_logger){note_blas_threads, &during}),
                     KG_OK);
    assert_int_equal(kg_pipeline_input(pipeline, "broken.mp4"), KG_OK);
    assert_int_equal(kg_pipeline_run(pipeline, NULL, NULL), KG_FAILED);
    kg_pipeline_close(&pipeline);
    openblas_set_num_threads(1);
    assert_int_equal(during, before);
}

__attribute__((format(printf, 3, 0))) static void
print_line(void *context, int level, const char *format, va_list arguments) {
    (void)context, (void)level;
    vprintf(format, arguments);
}

// In a process of its own, since FFmpeg's log is the whole process's.
static int be_a_host(const char *manner, const char *input) {
    if (strstr(manner, "sets"))
        av_log_set_callback(print_line);
    if (strstr(manner, "shares"))
        kg_share_ffmpeg_log(print_line);
    if (strstr(manner, "leaves"))
        kg_leave_ffmpeg_log();
    kg_pipeline *pipeline;
    kg_run_settings settings = {sizeof settings, .threads = 4, .overwrite = true};
    kg_status status = kg_pipeline_open(&pipeline, NULL, NULL);
    if (!status && !(status = kg_pipeline_input(pipeline, input)))
        status = kg_pipeline_run(pipeline, &settings, NULL);
    kg_pipeline_close(&pipeline);
    av_log(NULL, AV_LOG_INFO, "its own line\n");
    printf("%s", kg_last_error());
    return -status;
}

#define host(manner, input) run("/proc/self/exe", manner, input)

static void the_hosts_lines_are_printed_and_ours_are_not(void **state) {
    (void)state;
    outcome result = host("runs", "broken.mp4");
    assert_string_equal(result.err, "its own line\n");
    assert_contains(result.out, "its index is missing");
    // The decoder complains of this from threads of its own, and so does the encoder's summary.
    make_pan("pan.y4m", 128, 96, 12);
    ffmpeg("-i", "pan.y4m", "-c:v", "libx264", "-bsf:v", "noise=500", "damaged.ts");
    assert_string_equal(host("runs", "damaged.ts").err, "its own line\n");
    assert_contains(host("leaves", "damaged.ts").err, "[h264 @");
}

static void a_hosts_callback_is_kept(void **state) {
    (void)state;
    outcome result = host("sets", "broken.mp4");
    assert_string_equal(result.err, "");
    assert_contains(result.out, "its own line\n");
    result = host("shares", "broken.mp4");
    assert_string_equal(result.err, "");
    assert_ptr_equal(strstr(result.out, "its own line\ncannot read"), result.out);
    assert_contains(result.out, "its index is missing");
}

static void refuse(server *self, int client, const char *request, int visit) {
    (void)request, (void)visit;
    send_text(self, client, "HTTP/1.0 403 Forbidden\r\n\r\n");
}

static void no_secret_reaches_a_hosts_callback_unless_it_asks(void **state) {
    (void)state;
    server *web = server_reserve();
    server_start(web, refuse);
    const char *url = text_of("http://127.0.0.1:%d/a.mp4?token=sesame", web->port);
    for (const char *const *manner = ARGUMENTS("runs", "sets", "shares"); *manner; manner++) {
        outcome result = host(*manner, url);
        const char *shown = text_of("%s%s", result.out, result.err);
        assert_null(strstr(shown, "sesame"));
        assert_contains(shown, "its own line");
    }
    assert_contains(host("sets and leaves", url).out, "sesame");
}

static void a_bad_certificate_is_refused_whoever_has_the_log(void **state) {
    (void)state;
    make_certificate("stranger", "127.0.0.1");
    int port = free_port(SOCK_STREAM);
    process child = background("openssl", "s_server", "-accept", text_of("127.0.0.1:%d", port),
                               "-HTTP", "-cert", "stranger.crt", "-key", "stranger.key");
    await_count(text_of(".captured/%d.1", child.serial), "ACCEPT", 1);
    for (const char *const *manner = ARGUMENTS("leaves", "sets", "sets and leaves"); *manner;
         manner++)
        assert_contains(host(*manner, text_of("https://127.0.0.1:%d/live.m3u8", port)).out,
                        "its TLS certificate is not trusted");
}

static void the_version_macros_agree_with_the_library(void **state) {
    (void)state;
    assert_string_equal(kg_version(),
                        text_of("%d.%d.%d", KG_VERSION_MAJOR, KG_VERSION_MINOR, KG_VERSION_PATCH));
    assert_true(KG_VERSION_AT_LEAST(0, 1) && !KG_VERSION_AT_LEAST(KG_VERSION_MAJOR + 1, 0));
}

static int set_up(void **state) {
    int failed = enter_folder(state);
    if (!failed)
        write_file("broken.mp4", "This is no video.\n");
    return failed;
}

int main(int count, char **words) {
    if (count > 2)
        return be_a_host(words[1], words[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_leaves_openblas_its_threads),
        cmocka_unit_test(the_hosts_lines_are_printed_and_ours_are_not),
        cmocka_unit_test(a_hosts_callback_is_kept),
        SERVER_TEST(no_secret_reaches_a_hosts_callback_unless_it_asks),
        SERVER_TEST(a_bad_certificate_is_refused_whoever_has_the_log),
        cmocka_unit_test(the_version_macros_agree_with_the_library),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
