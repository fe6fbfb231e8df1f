// Against a real RTSP server, mediamtx. The tests start it themselves, because they also kill it.
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static int port;

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("large.mp4", 96, 64, 100);
    make_pan("small.mp4", 48, 32, 100);
    make_certificate("server", "localhost");
    return status;
}

// By default it serves five protocols, on every interface.
static process start_server(bool encrypted) {
    write_file(
        "mediamtx.yml",
        text_of("{rtmp: false, hls: false, webrtc: false, srt: false, api: false, metrics: false,\n"
                " pprof: false, playback: false, rtspTransports: [tcp], rtspEncryption: '%s',\n"
                " rtspAddress: '127.0.0.1:%d', rtspsAddress: '127.0.0.1:%d',\n"
                " rtspServerKey: server.key, rtspServerCert: server.crt, paths: {all_others: },\n"
                " authInternalUsers: [{user: me, pass: hunter2,\n"
                "                      permissions: [{action: publish}, {action: read}]}]}\n",
                encrypted ? "strict" : "no", port, port));
    // Later versions have one more, and earlier ones refuse its name in the file.
    process child = background("env", "MTX_MOQ=false", "mediamtx", "mediamtx.yml");
    await_count(text_of(".captured/%d.1", child.serial), text_of("127.0.0.1:%d", port), 1);
    return child;
}

static void need_server(void) {
    if (run("sh", "-c", "command -v mediamtx").status != 0) {
        print_message("mediamtx is not on the PATH; .ci/run installs it\n");
        skip();
    }
    port = free_port(SOCK_STREAM);
}

static const char *url_of(const char *name) {
    return text_of("rtsp://me:hunter2@127.0.0.1:%d/%s", port, name);
}

// As cameras do, it sends G.711 sound, which MP4 cannot hold.
static process start_camera(const char *clip) {
    return background("ffmpeg", "-nostdin", "-re", "-stream_loop", "-1", "-i", clip, "-re", "-f",
                      "lavfi", "-i", "sine=r=8000:samples_per_frame=160", "-c:v", "libx264",
                      "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5", "-c:a",
                      "pcm_mulaw", "-rtsp_transport", "tcp", "-f", "rtsp", url_of("camera"));
}

static void await_more_frames(int count) {
    await_lines("frames.jsonl", count_in("frames.jsonl", "\n") + count);
}

static void a_camera_is_followed_through_restarts_and_stalls(void **state) {
    (void)state;
    need_server();
    process child = background(KINEGATE, "run", url_of("camera"), "-c", copy_to("camera.mp4", ""),
                               "--frames", "frames.jsonl", "--events", "events.jsonl", "--set",
                               "clip.timeout=1.5", "-o", "copy.mp4", "--unmarked");
    await_count("events.jsonl", "signal_lost", 1);
    process relay = start_server(false), camera = start_camera("large.mp4");
    await_more_frames(15);

    finish(relay, SIGKILL);
    finish(camera, SIGKILL);
    await_count("events.jsonl", "signal_lost", 2);
    relay = start_server(false);
    start_camera("small.mp4");
    await_count("events.jsonl", "signal_back", 2);
    await_more_frames(10);

    kill(relay.id, SIGSTOP);
    await_count("events.jsonl", "signal_lost", 3);
    kill(relay.id, SIGCONT);
    await_count("events.jsonl", "signal_back", 3);
    await_more_frames(10);
    assert_null(strstr(expect_success(finish(child, SIGTERM)).err, "hunter2"));

    assert_string_equal(signal_story("events.jsonl"), "lost back lost back lost back");
    const json_t *frames = read_jsonl("frames.jsonl"), *sound = probe("camera.mp4", "a");
    assert_time_advances(frames);
    reading video = read_video("camera.mp4");
    assert_int_equal(video.count, json_array_size(frames));
    for (int i = 0; i < video.count && i < MOST_TIMES; i++)
        assert_near(video.times[i], number_at(json_array_get(frames, i), "time"), 1e-3);
    assert_string_equal(text_at(sound, "codec_name"), "aac");
    assert_true(figure_at(sound, "nb_read_frames") >= 5);

    // The copy goes on in a new file when the size changes, and in the same one after the stall.
    reading large = read_video("copy.mp4"), small = read_video("copy-000000.mp4");
    assert_true(large.info.width == 96 && small.info.width == 48);
    assert_true(large.count + small.count >= video.count);
    assert_false(file_exists("copy-000001.mp4"));
    assert_true(figure_at(probe("copy-000000.mp4", "a"), "nb_read_frames") >= 5);
}

static void an_output_outlives_its_server(void **state) {
    (void)state;
    need_server();
    process relay = start_server(false);
    ffmpeg("-stream_loop", "30", "-i", "large.mp4", "-c", "copy", "minutes.mp4");
    process sender =
        background(KINEGATE, "run", "minutes.mp4", "--live", "-c", copy_to(url_of("out"), ""));
    for (int round = 0; round < 2; round++) {
        await_count(text_of(".captured/%d.1", relay.serial), "is publishing", 1);
        reading video = read_video(url_of("out"), .end = 0.2);
        assert_true(video.info.live && video.info.width == 96 && video.count > 0);
        if (round == 0) {
            finish(relay, SIGKILL);
            relay = start_server(false);
        }
    }
    const char *messages = expect_success(finish(sender, SIGINT)).err;
    assert_contains(messages, "cannot send to rtsp://me:***@");
    assert_null(strstr(messages, "hunter2"));
}

static void a_wrong_password_or_certificate_ends_at_once(void **state) {
    (void)state;
    need_server();
    process relay = start_server(false);
    const char *message =
        refusal_of((kg_reader_settings){.input = text_of("rtsp://me:guess@127.0.0.1:%d/a", port)});
    assert_contains(message, "password was refused");
    assert_null(strstr(message, "guess"));
    finish(relay, SIGKILL);
    start_server(true);
    const char *url = text_of("rtsps://me:hunter2@localhost:%d/a", port);
    assert_contains(refusal_of((kg_reader_settings){.input = url}), "TLS");
    assert_contains(try_kinegate("run", "large.mp4", "-c", copy_to(url, "")).err, "TLS");
    kinegate("run", "large.mp4", "--end", "0.1", "-c", copy_to(url, "insecure: true"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(a_camera_is_followed_through_restarts_and_stalls),
        SERVER_TEST(an_output_outlives_its_server),
        SERVER_TEST(a_wrong_password_or_certificate_ends_at_once),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
