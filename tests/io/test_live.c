// Cameras on HTTP, UDP and pipes: outages, slow outputs, and what must stay secret or apart.
#include "common/clock.h"
#include "common/numbers.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t size;
} blob;

static blob large_jpeg, small_jpeg, muxer;

static blob load(const char *path) {
    blob file;
    file.bytes = read_file(path, &file.size);
    return file;
}

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.ts", 96, 64, 50);
    ffmpeg("-i", "pan.ts", "-frames:v", "1", "large.jpg", "-frames:v", "1", "-s", "48x32",
           "small.jpg", "-c", "copy", "-movflags", "faststart", "pan.mp4");
    large_jpeg = load("large.jpg");
    small_jpeg = load("small.jpg");
    muxer = load("pan.mp4");
    return status;
}

static void send_mjpeg(server *self, int client, const blob *jpeg, int frames, double interval) {
    char part[128];
    snprintf(part, sizeof part, "--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %zu\r\n\r\n",
             jpeg->size);
    send_text(self, client,
              "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=edge\r\n\r\n");
    while (frames-- && send_text(self, client, part) &&
           send_bytes(self, client, jpeg->bytes, jpeg->size) && send_text(self, client, "\r\n"))
        nap(interval);
}

// Goes away, is busy, stalls, and comes back at another size.
static void troubled_camera(server *self, int client, const char *request, int visit) {
    (void)request;
    if (visit == 1)
        send_text(self, client, "HTTP/1.0 503 Busy\r\n\r\n");
    else
        send_mjpeg(self, client, visit < 3 ? &large_jpeg : &small_jpeg, visit < 3 ? 6 : -1, 0.02);
    if (visit == 2)
        stall(self, client);
}

static void every_outage_is_reported_and_survived(void **state) {
    (void)state;
    server *camera = server_reserve();
    const char *url = text_of("http://me:hunter2@127.0.0.1:%d/video?token=hunter3", camera->port);
    process child = background(KINEGATE, "run", url, "-o", "camera.mp4", "--frames", "frames.jsonl",
                               "--events", "events.jsonl", "--set", "clip.timeout=1");
    await_count("events.jsonl", "signal_lost", 1);
    server_start(camera, troubled_camera);
    await_count("events.jsonl", "signal_back", 3);
    await_lines("frames.jsonl", count_in("frames.jsonl", "\n") + 3);
    outcome result = expect_success(finish(child, SIGINT));

    assert_string_equal(signal_story("events.jsonl"), "lost back lost back lost back");
    const json_t *frames = read_jsonl("frames.jsonl");
    assert_time_advances(frames);
    int fresh_starts = 0;
    for (size_t i = 0; i < json_array_size(frames); i++)
        fresh_starts += isnan(number_at(json_array_get(frames, i), "motion.u"));
    assert_int_equal(fresh_starts, 3);
    // The stall lasted a second, and the times say so.
    assert_true(number_at(json_array_get(frames, json_array_size(frames) - 1), "time") > 1);
    const json_t *video = probe("camera.mp4", "v");
    assert_int_equal(number_at(video, "width"), 96);
    assert_int_equal(figure_at(video, "nb_read_frames"), json_array_size(frames));
    blob recording = load("camera.mp4");
    assert_null(memmem(recording.bytes, recording.size, "hunter", 6));
    assert_null(strstr(result.err, "hunter"));
    assert_null(strstr(kinegate("config", url).out, "hunter"));
}

static void flapping_camera(server *self, int client, const char *request, int visit) {
    (void)request;
    send_mjpeg(self, client, visit % 2 ? &small_jpeg : &large_jpeg, 3, 0);
}

static int count_descriptors(void) {
    int count = 0;
    for (int i = 0; i < 1024; i++)
        count += fcntl(i, F_GETFD) >= 0;
    return count;
}

static void reconnecting_leaks_no_descriptor(void **state) {
    (void)state;
    server *camera = server_reserve();
    server_start(camera, flapping_camera);
    int before = count_descriptors();
    kg_reader *reader;
    kg_reader_settings settings = {.input = text_of("http://127.0.0.1:%d/", camera->port)};
    assert_int_equal(kg_reader_open(&reader, &settings, NULL), KG_OK);
    assert_true(kg_reader_info(reader)->live);
    for (int outages = 0; outages < 12;) {
        kg_video_frame frame;
        assert_int_equal(kg_reader_next(reader, &frame), KG_OK);
        outages += frame.signal == KG_SIGNAL_LOST;
        kg_video_frame_release(&frame);
    }
    assert_in_range(count_descriptors(), before, before + 1); // The server may still have its end.
    kg_reader_close(&reader);
}

static void web_server(server *self, int client, const char *request, int visit) {
    (void)visit;
    char head[128];
    snprintf(head, sizeof head, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n", muxer.size);
    if (strstr(request, "GET /locked"))
        send_text(self, client, "HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=\"a\"\r\n\r\n");
    else if (strstr(request, "GET /absent"))
        send_text(self, client, "HTTP/1.0 404 No\r\n\r\n");
    else if (send_text(self, client, head))
        send_bytes(self, client, muxer.bytes,
                   strstr(request, "GET /half") ? muxer.size * 3 / 4 : muxer.size);
}

static void a_download_is_a_file_and_mistakes_end_at_once(void **state) {
    (void)state;
    server *web = server_reserve();
    const char *site = text_of("http://me:hunter2@127.0.0.1:%d", web->port);
#define REFUSAL(path) refusal_of((kg_reader_settings){.input = text_of("%s" path, site)})
    assert_contains(REFUSAL("/clip.mp4"), "Connection refused");
    server_start(web, web_server);
    reading video = read_video(text_of("%s/clip", site));
    assert_false(video.info.live);
    assert_int_equal(video.count, 50);
    assert_contains(REFUSAL("/locked"), "me:***@127.0.0.1");
    assert_contains(REFUSAL("/locked"), "password was refused");
    assert_contains(REFUSAL("/absent"), "404");
    assert_int_equal(
        try_kinegate("run", text_of("%s/half", site), "-c", copy_to("half.mp4", "")).status, 1);
    site = text_of("http://localhost:pass#word@127.0.0.1:%d", web->port);
    assert_contains(REFUSAL("/"), "%23");
}

static void a_local_file_cannot_reach_the_network(void **state) {
    (void)state;
    server *web = server_reserve();
    server_start(web, web_server);
    const char *url = text_of("http://127.0.0.1:%d/a.mp4", web->port);
    const char *const files[][2] = {
        {"list.m3u8",
         text_of("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n%s\n#EXT-X-ENDLIST\n", url)},
        {"list.mp4", text_of("ffconcat version 1.0\nfile %s\n", url)},
        {"list.mpd",
         text_of("<MPD xmlns='urn:mpeg:dash:schema:mpd:2011' type='static' "
                 "mediaPresentationDuration='PT2S' "
                 "profiles='urn:mpeg:dash:profile:isoff-on-demand:2011'><Period><AdaptationSet "
                 "contentType='video'>"
                 "<Representation "
                 "id='0'><BaseURL>%s</BaseURL></Representation></AdaptationSet></Period></MPD>",
                 url)}};
    for (int i = 0; i < KG_COUNT(files); i++) {
        write_file(files[i][0], files[i][1]);
        refusal_of((kg_reader_settings){.input = files[i][0]});
        outcome piped = run("sh", "-c", "exec \"$0\" run - -c \"$1\" < \"$2\"", KINEGATE,
                            copy_to("no.mp4", ""), files[i][0]);
        assert_int_equal(piped.status, 1);
    }
    assert_int_equal(web->visits, 0);
}

static void publish(const char *path, blob body) {
    FILE *file = fopen(path, "w");
    fprintf(file, "HTTP/1.0 200 OK\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n", body.size);
    fwrite(body.bytes, 1, body.size, file);
    fclose(file);
}

static void publish_playlist(const char *path, int port) {
    const char *text = text_of("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n"
                               "https://127.0.0.1:%d/served.ts\n#EXT-X-ENDLIST\n",
                               port);
    publish(path, (blob){text, strlen(text)});
}

// Serves what is published, to one client at a time. Gives the port.
static int start_https(const char *certificate) {
    int port = free_port(SOCK_STREAM);
    process child =
        background("openssl", "s_server", "-accept", text_of("127.0.0.1:%d", port), "-HTTP",
                   "-cert", text_of("%s.crt", certificate), "-key", text_of("%s.key", certificate));
    await_count(text_of(".captured/%d.1", child.serial), "ACCEPT", 1);
    return port;
}

static void tls_is_verified_for_a_playlist_and_its_segments(void **state) {
    (void)state;
    make_certificate("trusted", "127.0.0.1");
    make_certificate("stranger", "127.0.0.1");
    int trusted = start_https("trusted"), mirror = start_https("trusted"),
        stranger = start_https("stranger");
    publish("served.ts", load("pan.ts"));
    publish_playlist("good.m3u8", mirror);
    publish_playlist("astray.m3u8", stranger);
    const char *good = text_of("https://127.0.0.1:%d/good.m3u8", trusted);
    const char *astray = text_of("https://127.0.0.1:%d/astray.m3u8", trusted);
    assert_int_equal(read_video(good, .ca_file = "trusted.crt").count, 50);
    assert_int_equal(read_video(astray, .insecure = true).count, 50);
    assert_contains(refusal_of((kg_reader_settings){.input = good}), "not trusted");
    assert_contains(refusal_of((kg_reader_settings){astray, .ca_file = "trusted.crt"}),
                    "not trusted");
    make_certificate("other", "other.invalid");
    const char *misnamed = text_of("https://127.0.0.1:%d/served.ts", start_https("other"));
    assert_contains(refusal_of((kg_reader_settings){misnamed, .ca_file = "other.crt"}),
                    "not trusted");
}

static void udp_carries_one_run_to_another(void **state) {
    (void)state;
    const char *url = text_of("udp://127.0.0.1:%d", free_port(SOCK_DGRAM));
    ffmpeg("-stream_loop", "30", "-i", "pan.mp4", "-c", "copy", "minute.mp4");
    process receiver =
        background(KINEGATE, "run", url, "-c", copy_to("udp.mkv", ""), "--frames", "udp.jsonl");
    process sender = background(KINEGATE, "run", "minute.mp4", "-c", copy_to(url, ""));
    await_lines("udp.jsonl", 10);
    assert_int_equal(finish(sender, SIGTERM).status, 130);
    expect_success(finish(receiver, SIGTERM));
    const json_t *frames = read_jsonl("udp.jsonl"), *tenth = json_array_get(frames, 9);
    assert_near(number_at(tenth, "time"), number_at(tenth, "frame") / 25, 1e-6);
    assert_int_equal(read_video("udp.mkv").count, json_array_size(frames));
}

static void write_frames(int pipe, int count) {
    static const char frame[6 + 320 * 240 * 3 / 2] = "FRAME\n";
    while (count--)
        assert_int_equal(write(pipe, frame, sizeof frame), sizeof frame);
}

// Gives the end to write frames to.
static int start_on_pipe(process *child, const char *const *arguments, int output) {
    static const char header[] = "YUV4MPEG2 W320 H240 F25:1 C420\n";
    int ends[2];
    open_pipe(ends);
    *child = in_background(arguments, ends[0], output);
    close(ends[0]);
    assert_int_equal(write(ends[1], header, strlen(header)), strlen(header));
    return ends[1];
}

static void a_silent_pipe_is_an_outage_and_can_be_stopped(void **state) {
    (void)state;
    process child;
    int pipe = start_on_pipe(&child,
                             ARGUMENTS(KINEGATE, "run", "-", "--live", "--frames", "pipe.jsonl",
                                       "--events", "gaps.jsonl", "--set", "clip.timeout=0.5"),
                             -1);
    write_frames(pipe, 1);
    await_lines("pipe.jsonl", 1); // So a frame is not held back until the next one comes.
    // A silence is told only once it ends, and a busy machine may not have noticed its start.
    int frames = 1;
    for (; frames <= 10 && !count_in("gaps.jsonl", "signal_back"); frames++) {
        nap(0.7 * frames);
        write_frames(pipe, 1);
        await_lines("pipe.jsonl", frames + 1);
    }
    expect_success(finish(child, SIGINT));
    close(pipe);
    assert_memory_equal(signal_story("gaps.jsonl"), "lost back", strlen("lost back"));
    assert_true(number_at(json_array_get(read_jsonl("pipe.jsonl"), frames - 1), "time") > 0.5);
}

static void a_blocked_output_drops_frames_and_the_newest_wins(void **state) {
    (void)state;
    int output[2];
    open_pipe(output);
    process child;
    int pipe = start_on_pipe(&child,
                             ARGUMENTS(KINEGATE, "run", "-", "--live", "--frames", "slow.jsonl",
                                       "-c", copy_to("-", "format: yuv4mpegpipe")),
                             output[1]);
    close(output[1]);
    write_frames(pipe, 100); // This would never return if the input waited for the output.
    close(pipe);
    for (char bytes[65536]; read(output[0], bytes, sizeof bytes) > 0;)
        continue;
    close(output[0]);
    assert_contains(expect_success(finish(child, 0)).err, "dropped");
    const json_t *frames = read_jsonl("slow.jsonl");
    const json_t *last = json_array_get(frames, json_array_size(frames) - 1);
    assert_true(json_array_size(frames) < 10);
    assert_near(number_at(last, "frame"), 99, 0);
    assert_near(number_at(last, "time"), 99 / 25.0, 1e-6);
}

static void jpegs_on_a_pipe_are_frames(void **state) {
    (void)state;
    for (int live = 0; live < 2; live++) {
        expect_success(run("sh", "-c",
                           "cat large.jpg large.jpg small.jpg | \"$0\" run - -y -c \"$@\"",
                           KINEGATE, copy_to("jpegs.mp4", ""), live ? "--live" : "-q"));
        assert_int_equal(read_video("jpegs.mp4").count, 3);
    }
}

static void a_live_file_plays_at_its_own_speed(void **state) {
    (void)state;
    double began = kg_seconds();
    assert_int_equal(read_video("pan.mp4", .live = true, .end = 0.4).count, 10);
    assert_true(kg_seconds() - began >= 0.36);
}

// Runs with a script in the place of the player.
static outcome run_with_player(const char *script, const char *flag) {
    mkdir("bin", 0700);
    write_file("bin/ffplay", text_of("#!/bin/sh\n%s\n", script));
    chmod("bin/ffplay", 0700);
    return run("env", "DISPLAY=none", text_of("PATH=bin:%s", getenv("PATH")), KINEGATE, "run",
               "pan.mp4", "--end", "0.6", "--preview", flag);
}

static void a_window_that_is_paused_or_closed_holds_nothing_up(void **state) {
    (void)state;
    expect_success(run_with_player("exec sleep 600", "--live"));
    expect_success(run_with_player("exec head -c 30000 > shown.y4m", "-q"));
    assert_int_equal(read_damaged("shown.y4m").info.width, 96);
    assert_contains(run_with_player("exit 1", "-q").err, "ffplay, failed");
}

static void a_missing_camera_or_display_gets_a_clear_line(void **state) {
    (void)state;
    assert_contains(refusal_of((kg_reader_settings){.input = "/dev/video-absent"}), "No such file");
    write_file("window.yaml",
               "stages: {clip: {type: source}, window: {type: preview, from: clip}}");
    outcome result =
        run("env", "DISPLAY=", "WAYLAND_DISPLAY=", KINEGATE, "run", "pan.mp4", "-c", "window.yaml");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "no display");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(every_outage_is_reported_and_survived),
        SERVER_TEST(reconnecting_leaks_no_descriptor),
        SERVER_TEST(a_download_is_a_file_and_mistakes_end_at_once),
        SERVER_TEST(a_local_file_cannot_reach_the_network),
        SERVER_TEST(tls_is_verified_for_a_playlist_and_its_segments),
        SERVER_TEST(udp_carries_one_run_to_another),
        SERVER_TEST(a_silent_pipe_is_an_outage_and_can_be_stopped),
        SERVER_TEST(a_blocked_output_drops_frames_and_the_newest_wins),
        SERVER_TEST(jpegs_on_a_pipe_are_frames),
        SERVER_TEST(a_live_file_plays_at_its_own_speed),
        SERVER_TEST(a_window_that_is_paused_or_closed_holds_nothing_up),
        SERVER_TEST(a_missing_camera_or_display_gets_a_clear_line),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
