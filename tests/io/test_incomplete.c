// A part of an input is never passed off as the whole, and a whole one is never called a part.
#include "common/numbers.h"
#include "common/random.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <libavutil/macros.h>
#include <libavutil/mem.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FRAMES = 100 };

static int set_up(void **state) {
    int status = enter_folder(state);
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96:d=4", "-f", "lavfi", "-i", "sine=d=5:r=22050",
           "-c:v", "libx264", "-preset", "veryfast", "-g", "25", "-sc_threshold", "0", "-movflags",
           "faststart", "a.mp4");
#define COPY "-c", "copy"
    ffmpeg("-i", "a.mp4", COPY, "a.ts", COPY, "a.flv", COPY, "a.mkv", COPY, "-movflags",
           "frag_keyframe+empty_moov", "fragments.mp4", "-an", "-c:v", "libvpx", "-g", "25",
           "-deadline", "realtime", "a.webm", "-an", "-c:v", "mjpeg", "a.avi", COPY, "-an",
           "-muxrate", "1M", "stuffed.ts", COPY, "-an", "mute.ts", COPY, "-hls_time", "1",
           "-hls_list_size", "0", "a.m3u8", COPY, "-seg_duration", "1", "a.mpd");
    return status;
}

typedef struct {
    kg_status status;
    int count;
    double last_time;
    const char *log;
} result;

static result read_all(kg_reader_settings settings) {
    kg_reader *reader;
    kg_video_frame frame;
    take_log();
    result got = {.status = kg_reader_open(&reader, &settings, &test_log)};
    while (!got.status && !(got.status = kg_reader_next(reader, &frame))) {
        got.count++;
        got.last_time = frame.time;
        kg_video_frame_release(&frame);
    }
    kg_reader_close(&reader);
    got.log = take_log();
    return got;
}
#define read_all_of(...) read_all((kg_reader_settings){.input = __VA_ARGS__})

static void assert_whole(const char *input, int count) {
    result got = read_all_of(input);
    if (got.status != KG_END || got.count != count || *got.log)
        fail_msg("%s gave %d frames and status %d: %s", input, got.count, got.status, got.log);
}

static result assert_partial(const char *input, int least) {
    result got = read_all_of(input);
    if (got.status != KG_INCOMPLETE || got.count < least || !strstr(got.log, "is incomplete"))
        fail_msg("%s gave %d frames and status %d: %s", input, got.count, got.status, got.log);
    return got;
}

// A copy that is zero between two percentages of its size, and ends at a third.
static const char *spoil(const char *path, int from, int to, int end) {
    size_t size;
    char *bytes = (char *)read_file(path, &size);
    memset(bytes + size * from / 100, 0, size * to / 100 - size * from / 100);
    const char *copy = text_of("%d-%d-%d-%s", from, to, end, path);
    write_bytes(copy, bytes, end < 100 ? size * end / 100 | 1 : size); // Odd, so within a packet.
    return copy;
}

static void holes_and_lost_tails_are_found_in_every_container(void **state) {
    (void)state;
    const char *const names[] = {"a.mp4",  "fragments.mp4", "a.flv", "a.mkv",
                                 "a.webm", "a.avi",         "a.ts",  "stuffed.ts"};
    kg_random random = {3};
    for (int i = 0; i < KG_COUNT(names); i++) {
        assert_whole(names[i], FRAMES);
        for (int turn = 0; turn < 3; turn++) {
            int from = 30 + (int)kg_random_below(&random, 25);
            assert_partial(spoil(names[i], from, from + 20, 100), 10);
            assert_partial(spoil(names[i], from, 100, 100), 10);
            assert_partial(spoil(names[i], 0, 0, from), 10);
        }
    }
    for (int i = 2; i < KG_COUNT(names); i++) // What follows a hole keeps its time.
        assert_near(read_all_of(spoil(names[i], 40, 60, 100)).last_time,
                    read_all_of(names[i]).last_time, 0.13);
    result got = assert_partial(spoil("a.avi", 50, 100, 100), 25);
    assert_contains(got.log, text_of("about %d frames", FRAMES - got.count));
}

// A copy without `length` bytes, from `at` on.
static const char *without(const char *path, size_t at, size_t length) {
    size_t size;
    char *bytes = (char *)read_file(path, &size);
    length = FFMIN(length, size - at);
    memmove(bytes + at, bytes + at + length, size - at - length);
    write_bytes(text_of("short-%s", path), bytes, size - length);
    return text_of("short-%s", path);
}

static size_t size_of(const char *path) {
    size_t size;
    read_file(path, &size);
    return size;
}

static void a_format_that_states_no_length_still_shows_a_cut(void **state) {
    (void)state;
    ffmpeg("-i", "mute.ts", COPY, "b.m2ts", COPY, "b.h264", "-q:v", "2", "b.mpg", "-q:v", "2",
           "b.m2v", "b.gif", "b.mjpeg", "-f", "mpjpeg", "b.mjpg", "-q:v", "6", "-g", "10", "b.ogv");
    const char *const names[] = {"b.m2ts", "b.h264",  "b.mpg",  "b.m2v",
                                 "b.gif",  "b.mjpeg", "b.mjpg", "b.ogv"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        assert_whole(names[i], FRAMES);
        assert_partial(spoil(names[i], 0, 0, 61), 10);
        assert_partial(spoil(names[i], 61, 100, 100), 10);
    }
    assert_whole(without("b.gif", size_of("b.gif") - 1, 1), FRAMES); // Only its trailer.
}

static void bytes_that_were_taken_out_are_missed(void **state) {
    (void)state;
    const char *const names[] = {"a.webm", "a.flv", "a.mkv", "a.ts"};
    for (int i = 0; i < KG_COUNT(names); i++)
        assert_partial(without(names[i], size_of(names[i]) / 2, size_of(names[i]) / 8), 40);
    // Whole packets of a transport stream, up to a key frame, where another could be joined on.
    const size_t lost = (size_t)30 * 188;
    ffmpeg("-i", "mute.ts", COPY, "-frames:v", "50", "half.ts");
    assert_partial(without("mute.ts", size_of("half.ts") - lost, lost), 60);
    ffmpeg("-i", "mute.ts", COPY, "-output_ts_offset", "7", "later.ts");
    expect_success(run("sh", "-c", "cat mute.ts later.ts > paused.ts"));
    assert_whole("paused.ts", 2 * FRAMES);
}

static void fragments_before_a_broken_one_are_read(void **state) {
    (void)state;
    size_t size;
    const char *bytes = read_file("fragments.mp4", &size);
    size_t at = (char *)memmem(bytes + size / 3, size - size / 3, "trun", 4) - bytes;
    const char *cut = without("fragments.mp4", at + 40, size);
    assert_int_equal(assert_partial(cut, 0).count, 50);
    assert_int_equal(read_all_of(cut, .start = 1.5).count, 12);
    assert_int_equal(truncate(cut, (off_t)size), 0);
    assert_int_equal(assert_partial(cut, 0).count, 50);
}

// Overwrites what lies `skip` bytes after the first `mark`.
static const char *patch(const char *path, const char *mark, int skip, const char *text, int size) {
    size_t length;
    char *bytes = (char *)read_file(path, &length);
    memcpy((char *)memmem(bytes, length, mark, strlen(mark)) + skip, text, size);
    write_bytes(text_of("patched-%s", path), bytes, length);
    return text_of("patched-%s", path);
}

static void a_sloppy_header_or_a_variable_rate_is_no_fault(void **state) {
    (void)state;
    assert_whole(patch("a.mkv", "\x44\x89\x88", 3, "\x40\xf0", 2), FRAMES); // Over a minute.
    assert_whole(patch("a.flv", "duration", 9, "\x40\x50", 2), FRAMES);
    assert_whole(patch("a.avi", "vids", 32, "\xff\x01", 2), FRAMES);
    assert_whole(patch("a.mp4", "mdhd", 20, "\x01", 1), FRAMES);
    const char *const names[] = {"gaps.mp4", "gaps.mkv", "gaps.ts", "gaps.flv", "gaps.avi"};
    for (int i = 0; i < KG_COUNT(names); i++) {
        ffmpeg("-i", "a.mp4", "-vf", "select='lt(mod(n,20),8)'", "-fps_mode", "vfr", "-c:v",
               "libx264", "-preset", "ultrafast", "-g", "8", "-c:a", "copy", names[i]);
        assert_whole(names[i], 40);
    }
    expect_success(
        run("sh", "-c", "cat a.mkv > padded.mkv; head -c 50000 /dev/zero >> padded.mkv"));
    assert_whole("padded.mkv", FRAMES);
}

static void only_what_is_asked_for_can_be_missing(void **state) {
    (void)state;
    const char *const inputs[] = {spoil("a.ts", 40, 60, 100), spoil("a.mp4", 40, 60, 100)};
    for (int i = 0; i < KG_COUNT(inputs); i++) {
        assert_int_equal(read_all_of(inputs[i], .end = 1).status, KG_END);
        assert_int_equal(read_all_of(inputs[i], .start = 3.3).status, KG_END);
        assert_int_equal(read_all_of(inputs[i], .start = 1, .end = 3.3).status, KG_INCOMPLETE);
    }
    assert_int_equal(read_all_of(spoil("a.mp4", 0, 0, 50), .end = 3).status, KG_INCOMPLETE);
}

static void send_chunks(server *self, int client, const char *bytes, size_t size, double pause) {
    for (size_t at = 0, step = 1880; at < size; at += step) {
        char head[32];
        step = step < size - at ? step : size - at;
        snprintf(head, sizeof head, "%zx\r\n", step);
        if (!send_text(self, client, head) || !send_bytes(self, client, bytes + at, step) ||
            !send_text(self, client, "\r\n"))
            return;
        nap(pause);
    }
}

// Serves /MANNER/FILE from the test's folder.
static void web_server(server *self, int client, const char *request, int visit) {
    (void)visit;
    static char bytes[1 << 20];
    char manner[16] = "", name[64] = "", head[128];
    sscanf(request, "GET /%15[^/]/%63s", manner, name);
    FILE *file = fopen(name, "rb");
    if (!file) {
        send_text(self, client, "HTTP/1.0 404 No\r\n\r\n");
        return;
    }
    size_t size = fread(bytes, 1, sizeof bytes, file), sent = 0;
    fclose(file);
    bool breaks = !strcmp(manner, "breaking");
    if (!strcmp(manner, "chunked") || !strcmp(manner, "paced") || breaks) {
        send_text(self, client, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
        send_chunks(self, client, bytes, breaks ? size / 2 : size,
                    *manner == 'p' ? 4.0 * 1880 / (double)size : 0);
        send_text(self, client, breaks ? "" : "0\r\n\r\n");
        return;
    }
    snprintf(head, sizeof head, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n", size);
    send_text(self, client, !strcmp(manner, "unsized") ? "HTTP/1.0 200 OK\r\n\r\n" : head);
    sent = !strcmp(manner, "stalling") ? size / 2 : !strcmp(manner, "dripping") ? 0 : size;
    for (send_bytes(self, client, bytes, sent); sent < size; nap(0.05))
        if (!send_bytes(self, client, bytes + sent++, 1))
            return;
}

static const char *start_site(void) {
    server *web = server_reserve();
    server_start(web, web_server);
    return text_of("http://127.0.0.1:%d", web->port);
}

static void a_playlists_missing_segment_is_found(void **state) {
    (void)state;
    const char *site = start_site();
    const char *const cases[][2] = {{"a.m3u8", "a0.ts"},
                                    {"a.m3u8", "a1.ts"},
                                    {"a.m3u8", "a3.ts"},
                                    {"a.mpd", "chunk-stream0-00002.m4s"},
                                    {"a.mpd", "chunk-stream0-00004.m4s"}};
    assert_whole("a.mpd", FRAMES);
    assert_whole(text_of("%s/sized/a.m3u8", site), FRAMES);
    for (int i = 0; i < KG_COUNT(cases); i++) {
        assert_int_equal(rename(cases[i][1], "aside"), 0);
        assert_int_equal(assert_partial(cases[i][0], 0).count, 75);
        assert_int_equal(assert_partial(text_of("%s/sized/%s", site, cases[i][0]), 0).count, 75);
        assert_int_equal(rename("aside", cases[i][1]), 0);
    }
    assert_int_equal(rename("a3.ts", "aside"), 0);
    static const char stand_ins[][16] = {"", "<html>"};
    for (int i = 0; i < 3; i++) {
        write_bytes("a3.ts", stand_ins[i % 2], i ? 16 : 0);
        assert_int_equal(assert_partial(text_of("%s/sized/a.m3u8", site), 0).count, 75);
    }
    assert_int_equal(rename("aside", "a3.ts"), 0);
    write_file("list.txt", "file gone.mp4\nfile a.mp4\n");
    assert_int_equal(read_all_of("list.txt", .format = "concat").count, FRAMES);
    write_file("list.ffconcat", "ffconcat version 1.0\nfile gone.mp4\nfile a.mp4\n"
                                "file 'is absent.mp4'\nduration 9\nfile a.mp4\n");
    assert_int_equal(assert_partial("list.ffconcat", 0).count, 2 * FRAMES);
}

static void a_local_playlist_needs_no_end_mark(void **state) {
    (void)state;
    const char *text = read_file("a.m3u8", NULL);
    write_bytes("open.m3u8", text, strstr(text, "#EXT-X-ENDLIST") - text);
    write_file("outer.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nopen.m3u8\n");
    assert_whole("open.m3u8", FRAMES);
    assert_whole("outer.m3u8", FRAMES);
}

static void a_transport_stream_may_change_its_numbers(void **state) {
    (void)state;
    ffmpeg("-i", "mute.ts", COPY, "-mpegts_start_pid", "512", "pid.ts", "-s", "160x120", "-c:v",
           "libx264", "-preset", "ultrafast", "-mpegts_start_pid", "600", "-mpegts_pmt_start_pid",
           "700", "-mpegts_service_id", "7", "program.ts");
    expect_success(run("sh", "-c", "cat mute.ts pid.ts > 2.ts; cat 2.ts program.ts > 3.ts"));
    assert_whole("2.ts", 2 * FRAMES);
    assert_whole("3.ts", 3 * FRAMES);
    assert_near(read_all_of("3.ts").last_time, 11.96, 0.1);
    ffmpeg("-i", "mute.ts", "-map", "0", "-map", "0", COPY, "-program", "st=0", "-program", "st=1",
           "side-by-side.ts");
    assert_whole("side-by-side.ts", FRAMES);
}

static void a_motion_photos_stills_are_not_its_video(void **state) {
    (void)state;
    for (int stills = 1; stills <= 3; stills += 2) {
        ffmpeg("-i", "a.mp4", "-an", "-s", "256x192", "-frames:v", text_of("%d", stills), "s.mp4");
#define BOTH "-map", "0:v", "-map", "1:v", COPY, "-disposition:v", "default"
        ffmpeg("-i", "s.mp4", "-i", "a.mp4", BOTH, "photo.mp4", BOTH, "photo.mkv");
        assert_whole("photo.mp4", FRAMES);
        assert_whole("photo.mkv", FRAMES);
    }
}

static void a_body_of_unknown_length_is_a_file_unless_it_keeps_pace(void **state) {
    (void)state;
    const char *site = start_site();
    const char *const paths[] = {"chunked/a.ts", "chunked/fragments.mp4", "unsized/a.ts",
                                 "chunked/a.webm", "unsized/a.webm"};
    for (int i = 0; i < KG_COUNT(paths); i++) {
        reading video = read_video(text_of("%s/%s", site, paths[i]));
        assert_false(video.info.live);
        assert_int_equal(video.count, FRAMES);
    }
    assert_partial(text_of("%s/chunked/%s", site, spoil("a.webm", 0, 0, 50)), 20);
    assert_int_equal(read_all_of(text_of("%s/breaking/a.ts", site)).status, KG_FAILED);
    reading paced = read_video(text_of("%s/paced/stuffed.ts", site));
    assert_true(paced.info.live);
    assert_int_equal(paced.count, FRAMES);
}

static void a_format_that_must_seek_is_read_from_a_stream(void **state) {
    (void)state;
    ffmpeg("-i", "a.mp4", "-an", "seeks.gif", "-c:v", "mjpeg", "-q:v", "2", "seeks.mov");
    const char *site = start_site(), *const names[] = {"seeks.gif", "seeks.mov"};
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (int i = 0; i < KG_COUNT(names); i++) {
        assert_whole(text_of("%s/sized/%s", site, names[i]), FRAMES);
        assert_whole(text_of("%s/unsized/%s", site, names[i]), FRAMES);
        process writer = background("cp", names[i], "pipe");
        assert_whole("pipe", FRAMES);
        finish(writer, 0);
    }
}

static void a_server_that_drips_is_given_up_on(void **state) {
    (void)state;
    const char *site = start_site();
    const char *const paths[] = {"dripping/a.ts", "stalling/a.mp4", "stalling/a.avi"};
    for (int i = 0; i < KG_COUNT(paths); i++) {
        result got = read_all_of(text_of("%s/%s", site, paths[i]), .timeout = 0.2);
        assert_int_equal(got.status, KG_FAILED);
        assert_contains(got.log, "far too slowly");
    }
}

static void running_out_of_memory_is_a_failure(void **state) {
    (void)state;
    ffmpeg("-i", "mute.ts", "-t", "0.2", "-s", "640x480", "-preset", "ultrafast", "large.ts");
    expect_success(run("sh", "-c", "cat mute.ts large.ts > growing.ts"));
    av_max_alloc(200000); // Room for the small frames only.
    result got = read_all_of("growing.ts");
    av_max_alloc(INT_MAX);
    assert_int_equal(got.status, KG_FAILED);
    assert_contains(got.log, "memory");
}

static void the_status_is_3_and_a_rerun_reads_it_again(void **state) {
    (void)state;
    const char *half = spoil("a.avi", 50, 100, 100);
    for (int turn = 0; turn < 2; turn++) {
        outcome both = try_kinegate("run", half, "a.webm", "--vectors", "out/{name}.npy");
        assert_int_equal(both.status, 3);
        assert_contains(both.err,
                        turn ? "0 done, 1 incomplete, 1 skipped" : "1 done, 1 incomplete");
        assert_in_range(read_npy("out/50-100-100-a.npy").shape[0], 25, 60);
    }
    assert_int_equal(try_kinegate("run", half, "absent.mp4", "--vectors", "out/{name}.npy").status,
                     1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holes_and_lost_tails_are_found_in_every_container),
        cmocka_unit_test(a_format_that_states_no_length_still_shows_a_cut),
        cmocka_unit_test(bytes_that_were_taken_out_are_missed),
        cmocka_unit_test(fragments_before_a_broken_one_are_read),
        SERVER_TEST(a_format_that_must_seek_is_read_from_a_stream),
        cmocka_unit_test(a_sloppy_header_or_a_variable_rate_is_no_fault),
        cmocka_unit_test(only_what_is_asked_for_can_be_missing),
        SERVER_TEST(a_playlists_missing_segment_is_found),
        cmocka_unit_test(a_local_playlist_needs_no_end_mark),
        cmocka_unit_test(a_transport_stream_may_change_its_numbers),
        cmocka_unit_test(a_motion_photos_stills_are_not_its_video),
        SERVER_TEST(a_body_of_unknown_length_is_a_file_unless_it_keeps_pace),
        SERVER_TEST(a_server_that_drips_is_given_up_on),
        cmocka_unit_test(running_out_of_memory_is_a_failure),
        cmocka_unit_test(the_status_is_3_and_a_rerun_reads_it_again),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
