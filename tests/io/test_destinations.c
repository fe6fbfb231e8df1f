// What exists is never lost, and what is said to be written has been.
#include "common/numbers.h"
#include "io/data/destination.h"
#include "io/data/output.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define shell(script) run("sh", "-ec", script, KINEGATE)

enum { FRAMES = 30 };

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 96, 64, FRAMES);
    make_pan("long.y4m", 96, 64, FRAMES + 4);
    make_pan("short.y4m", 96, 64, 4);
    ffmpeg("-i", "pan.y4m", "-frames:v", "2", "f%d.png");
    return status;
}

static const char *printed_by(const char *script) {
    return expect_success(shell(script)).out;
}

static void expect(outcome result, int status, const char *message) {
    assert_contains(result.err, message);
    assert_int_equal(result.status, status);
}

// A run on a pipe that has had all its frames, and waits for more until `*feed` is closed.
static process start_held(int *feed, const char *options) {
    int ends[2];
    open_pipe(ends);
    unlink("held.jsonl");
    const char *command = text_of("exec \"$0\" run - %s --frames held.jsonl", options);
    process child = in_background(ARGUMENTS("sh", "-c", command, KINEGATE), ends[0], -1);
    close(ends[0]);
    expect_success(wait_for(start_with(ARGUMENTS("cat", "pan.y4m"), -1, *feed = ends[1])));
    await_lines("held.jsonl", FRAMES / 2);
    return child;
}

static void a_second_run_is_refused_and_touches_nothing(void **state) {
    (void)state;
    static const char *const outputs[] = {"-o a.mp4", "--vectors a.csv", "--flow a/%d.flo",
                                          "--summary a.png"};
    int feed;
    process first = start_held(&feed, "-o a.mp4 --vectors a.csv --flow a/%d.flo --summary a.png");
    for (int i = 0; i < KG_COUNT(outputs); i++)
        expect(shell(text_of("\"$0\" run short.y4m -y %s", outputs[i])), 2,
               "another run is writing");
    expect(try_kinegate("flow", "f1.png", "f2.png", "-o", "a.png"), 2, "another run is writing");
    expect(try_kinegate("run", "short.y4m", "-y", "--vectors", "{folder}/a.csv"), 2, "another run");
    kinegate("run", "long.y4m", "-y", "--start", "1.2", "--flow", "a/%d.flo"); // Another piece may.
    close(feed);
    expect_success(finish(first, 0));
    assert_int_equal(read_video("a.mp4").count, FRAMES);
    assert_int_equal(count_in("a.csv", "\n"), 1 + FRAMES * 12 * 8);
    assert_false(file_exists(".kinegate") || file_exists("a/.kinegate"));
}

static void a_file_that_appears_meanwhile_is_kept(void **state) {
    (void)state;
    int feed;
    process child = start_held(&feed, "--summary late.png");
    write_file("late.png", "precious");
    close(feed);
    expect(finish(child, 0), 1, "cannot write late.png");
    assert_string_equal(read_file("late.png", NULL), "precious");

    kg_destination to = {.path = "late.flo", .log = &test_log};
    assert_int_equal(kg_destination_open(&to), KG_OK);
    assert_int_equal(kg_file_write(to.write_to, "ours", 4, &test_log), KG_OK);
    write_file("late.flo", "precious");
    assert_int_equal(kg_destination_close_after(&to, KG_OK), KG_INVALID);
    assert_contains(take_log(), "late-000000.flo");
    assert_string_equal(printed_by("cat late.flo late-000000.flo"), "preciousours");
}

static void a_failed_replacement_leaves_the_earlier_output(void **state) {
    (void)state;
    static const char *const commands[] = {
        "run pan.y4m -o old/v.mp4",        "run pan.y4m -o old/v.m3u8",
        "run pan.y4m --vectors old/v.npy", "run pan.y4m --frames old/f.csv",
        "run pan.y4m --flow old/%d.flo",   "run pan.y4m --summary old/s.png",
        "flow f1.png f2.png -o old/f.npy", "flow f1.png f2.png -o old/f.flo"};
    mkdir("old", 0700);
    for (int i = 0; i < KG_COUNT(commands); i++) {
        printed_by(text_of("\"$0\" %s; rm -rf before; cp -a old before", commands[i]));
        expect(shell(text_of("ulimit -f 2; exec \"$0\" %s -y", commands[i])), 1,
               "cannot write old/");
        printed_by("diff -r old before");
    }
}

static void a_replacement_that_is_cut_off_leaves_it_too(void **state) {
    (void)state;
    const int signals[] = {SIGKILL, SIGTERM};
    write_file("cut.npy", "precious");
    for (int i = 0; i < KG_COUNT(signals); i++) {
        int feed;
        finish(start_held(&feed, "-y --vectors cut.npy"), signals[i]);
        close(feed);
        assert_string_equal(read_file("cut.npy", NULL), "precious");
    }
    // A pipe cannot be read again, so what came of it is kept as well.
    assert_int_equal(read_npy("cut-000000.npy").shape[0], count_in("held.jsonl", "\n"));
    assert_false(file_exists(".kinegate"));
}

static void a_replacement_keeps_links_and_permissions(void **state) {
    (void)state;
    printed_by(
        "mkdir store; ln -s store/real link.jsonl; \"$0\" run short.y4m --frames link.jsonl;"
        "chmod 600 store/real; \"$0\" run pan.y4m -y --frames link.jsonl; test -L link.jsonl");
    assert_int_equal(count_in("store/real", "\n"), FRAMES);
    assert_string_equal(printed_by("stat -c %a store/real; ls -A store"), "600\nreal\n");
}

static void older_numbered_files_are_kept_and_named(void **state) {
    (void)state;
    static const char *const patterns[] = {"n/%02d.flo", "{folder}/t/%02d.flo"};
    for (int i = 0; i < KG_COUNT(patterns); i++) {
        kinegate("run", "pan.y4m", "--flow", patterns[i]);
        assert_null(strstr(kinegate("run", "pan.y4m", "-y", "--flow", patterns[i]).err, "kept"));
        outcome result = kinegate("run", "short.y4m", "-y", "--flow", patterns[i]);
        assert_contains(result.err, "kept 26 older files");
        assert_contains(result.err, "3 to 28");
    }
    assert_string_equal(printed_by("ls n t | grep -c flo"), "58\n");
    expect(try_kinegate("run", "short.y4m", "--flow", patterns[1]), 0, "Skipped");
}

static const char *served;
static size_t served_size;

static void serve_video(server *self, int client, const char *request, int visit) {
    (void)visit;
    (void)request;
    char head[100];
    snprintf(head, sizeof head, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n", served_size);
    send_text(self, client, head);
    send_bytes(self, client, served, served_size);
}

static void a_token_tells_two_urls_apart(void **state) {
    (void)state;
    served = read_file("short.y4m", &served_size);
    server *web = server_reserve();
    server_start(web, serve_video);
#define FETCH(token)                                                                               \
    "run", text_of("http://127.0.0.1:%d/v.y4m?token=%s", web->port, token), "--frames",            \
        "web/{name}.csv"
    expect(try_kinegate(FETCH("a")), 0, "wrote web/v.csv");
    expect(try_kinegate(FETCH("a")), 0, "Skipped");
    expect(try_kinegate(FETCH("b")), 2, "another input");
}

static atomic_size_t received;

// Answers with the status that the path starts with, once it has the last chunk.
static void take_upload(server *self, int client, const char *request, int visit) {
    (void)visit;
    if (strstr(request, "Expect: 100"))
        send_text(self, client, "HTTP/1.1 100 Continue\r\n\r\n");
    static char body[1 << 20];
    size_t size = 0;
    ssize_t count = 1;
    while (count > 0 && !(size >= 5 && memcmp(body + size - 5, "0\r\n\r\n", 5) == 0) &&
           poll(&(struct pollfd){client, POLLIN, 0}, 1, size ? 20000 : 500) > 0)
        size += (count = read(client, body + size, sizeof body - size)) > 0 ? count : 0;
    received += size;
    char answer[80];
    snprintf(answer, sizeof answer, "HTTP/1.1 %.3s X\r\nContent-Length: 0\r\n\r\n",
             strchr(request, '/') + 1);
    send_text(self, client, answer);
}

static void an_upload_is_written_only_if_the_server_says_so(void **state) {
    (void)state;
    server *web = server_reserve();
    server_start(web, take_upload);
#define UPLOAD(name)                                                                               \
    try_kinegate("run", "short.y4m", "-c",                                                         \
                 copy_to(text_of("http://127.0.0.1:%d/%s", web->port, name), ""))
    expect(UPLOAD("201.ts"), 0, "wrote");
    assert_true(received > 188);
    expect(UPLOAD("200.m3u8"), 0, "wrote");
    expect(UPLOAD("403.ts"), 1, "Forbidden");
    expect(UPLOAD("500.mkv"), 1, "cannot write");
    expect(UPLOAD("302.ts"), 1, "did not answer that");
    expect(UPLOAD("403.m3u8"), 1, "Forbidden");
    for (int refuses = 0; refuses < 2; refuses++) {
        const char *url =
            text_of("http://me:secret@127.0.0.1:%d/%d.ts", web->port, refuses ? 403 : 200);
        expect(try_kinegate("run", "short.y4m", "-c", copy_to(url, "")), refuses,
               refuses ? "Forbidden" : "wrote");
    }
}

static void srt_delivers_its_last_frames(void **state) {
    (void)state;
    if (!strstr(ffmpeg("-protocols").out, " srt\n"))
        skip();
    int port = free_port(SOCK_DGRAM);
    process receiver =
        background("ffmpeg", "-nostdin", "-i", text_of("srt://127.0.0.1:%d?mode=listener", port),
                   "-c", "copy", "srt.ts");
    await_count(text_of(".captured/%d.2", receiver.serial), "version", 1); // SRT retries.
    kinegate("run", "pan.y4m", "-c", copy_to(text_of("srt://127.0.0.1:%d", port), ""));
    finish(receiver, 0);
    assert_int_equal(read_video("srt.ts").count, FRAMES);
}

static void a_stop_ends_a_stalled_write(void **state) {
    (void)state;
    static const char *const outputs[] = {
        "--vectors -", "-o - --set movie.format=yuv4mpegpipe 2>&1", "--vectors unread.csv"};
    assert_int_equal(mkfifo("unread.csv", 0600), 0);
    for (int i = 0; i < KG_COUNT(outputs); i++) {
        int ends[2];
        assert_int_equal(i == 1 ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                                : pipe2(ends, O_CLOEXEC),
                         0);
        setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        fcntl(ends[1], F_SETPIPE_SZ, 4096);
        const char *command =
            text_of("exec \"$0\" run pan.y4m --events stalled%d.csv %s", i, outputs[i]);
        process child = in_background(ARGUMENTS("sh", "-c", command, KINEGATE), -1, ends[1]);
        close(ends[1]);
        if (i < 2)
            assert_int_equal(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 60000), 1);
        else
            await_lines("stalled2.csv", 1);
        assert_int_equal(finish(child, SIGTERM).status, 130);
        close(ends[0]);
    }
}

static void a_file_waits_for_its_commands(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-vf",
           "vflip=enable='mod(floor(n/5),2)',hflip=enable='mod(floor(n/5),2)'", "cuts.y4m");
    write_file("slow", "#!/bin/sh\nsleep 0.4; cat >> ran.jsonl\n");
    chmod("slow", 0700);
    outcome result = kinegate("run", "cuts.y4m", "--command", "./slow", "--set",
                              "command.types=cut", "--set", "command.parallel=1", "--set",
                              "command.timeout=1.5", "--events", "-", "--set", "events.types=cut");
    assert_true(count_lines(result.out) >= 5);
    assert_string_equal(read_file("ran.jsonl", NULL), result.out);
}

static void hls_keeps_every_sound_track(void **state) {
    (void)state;
    ffmpeg("-i", "pan.y4m", "-f", "lavfi", "-i", "sine=d=1", "-map", "0", "-map", "1", "-map", "1",
           "-c:a", "aac", "two.mkv");
    kinegate("run", "two.mkv", "-c", copy_to("two.m3u8", ""));
    assert_string_equal(text_at(probe("two.m3u8", "a:1"), "codec_name"), "aac");
    assert_contains(kinegate("run", "two.mkv", "-c", copy_to("two.flv", "")).err, "only the first");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BACKGROUND_TEST(a_second_run_is_refused_and_touches_nothing),
        BACKGROUND_TEST(a_file_that_appears_meanwhile_is_kept),
        cmocka_unit_test(a_failed_replacement_leaves_the_earlier_output),
        BACKGROUND_TEST(a_replacement_that_is_cut_off_leaves_it_too),
        cmocka_unit_test(a_replacement_keeps_links_and_permissions),
        cmocka_unit_test(older_numbered_files_are_kept_and_named),
        SERVER_TEST(a_token_tells_two_urls_apart),
        SERVER_TEST(an_upload_is_written_only_if_the_server_says_so),
        BACKGROUND_TEST(srt_delivers_its_last_frames),
        BACKGROUND_TEST(a_stop_ends_a_stalled_write),
        cmocka_unit_test(a_file_waits_for_its_commands),
        cmocka_unit_test(hls_keeps_every_sound_track),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
