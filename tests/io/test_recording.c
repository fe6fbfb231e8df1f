// A camera that runs as a service: restarts, a full disk, old recordings, and what its events name.
#include "common/numbers.h"
#include "io/system/pattern.h"
#include "tests/support/media.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The picture turns over at frames 30 and 60, and each cut is the event to act on.
#define CUTS "vflip=enable='between(n,30,59)',hflip=enable='between(n,30,59)'"
#define ON_CUTS                                                                                    \
    "--set", "clips.types=cut", "--set", "clips.lead_in=0.5", "--set", "clips.lead_out=0.2"
#define AS_CAMERA "-c:v", "libx264", "-preset", "veryfast", "-x264-params", "keyint=10:scenecut=0"

enum { FRAMES = 75 };

static int set_up(void **state) {
    int status = enter_folder(state);
    make_pan("pan.y4m", 96, 64, FRAMES);
    ffmpeg("-i", "pan.y4m", "-f", "lavfi", "-i", "sine=d=3", "-vf", CUTS, AS_CAMERA, "-bf", "0",
           "cam.mp4");
    ffmpeg("-i", "pan.y4m", "-vf", CUTS, AS_CAMERA, "reordered.mkv");
    ffmpeg("-i", "pan.y4m", "-frames:v", "4", "short.y4m");
    return status;
}

static const char *shell(const char *script) {
    return expect_success(run("sh", "-ec", script, KINEGATE)).out;
}

// A line for each frame that a player shows.
static const char *frame_hashes(const char *videos) {
    return shell(text_of("for each in %s; do ffmpeg -v error -i $each -map v -fps_mode passthrough "
                         "-f framemd5 - | sed -n 's/^0.*, //p'; done",
                         videos));
}

// The frame of `whole` at which `part` starts. Fails unless it is a run of exactly those pictures.
static int place_in(const char *whole, const char *part) {
    const char *all = frame_hashes(whole), *found = strstr(all, frame_hashes(part));
    assert_non_null(found);
    return count_lines(all) - count_lines(found);
}

static const json_t *nth_event(const json_t *events, const char *type, int index) {
    for (size_t i = 0; i < json_array_size(events); i++)
        if (strcmp(text_at(json_array_get(events, i), "type"), type) == 0 && index-- == 0)
            return json_array_get(events, i);
    return NULL;
}

static void events_name_their_clip_and_snapshot(void **state) {
    (void)state;
    kinegate("run", "cam.mp4", "--events", "e.jsonl", "--events", "e.csv", "--clips", "c/%d.mp4",
             ON_CUTS, "--snapshots", "s/{clock}.jpg", "--set", "snapshots.types=cut");
    const json_t *events = read_jsonl("e.jsonl");
    for (int i = 0; i < 2; i++) {
        const json_t *cut = nth_event(events, "cut", i),
                     *saved = nth_event(events, "clip_saved", i);
        const char *clip = text_of("c/%d.mp4", 30 + 30 * i);
        assert_string_equal(text_at(cut, "clip"), clip);
        assert_string_equal(text_at(saved, "clip"), clip);
        // From half a second before the cut, though that is no key frame, and never encoded again.
        assert_int_equal(place_in("cam.mp4", clip), 18 + 30 * i);
        assert_int_equal(count_lines(frame_hashes(clip)), 18);
        assert_near(number_at(saved, "duration"), 18 / 25.0, 0.03);
        assert_near(figure_at(probe(clip, "a"), "duration"), 18 / 25.0, 0.06);

        kg_arena arena = {0};
        kg_picture shot = picture_at(text_at(cut, "snapshot"), 0, &arena);
        ffmpeg("-i", "cam.mp4", "-vf", text_of("select=eq(n\\,%d)", 30 + 30 * i), "-q:v", "1",
               "-update", "1", "truth.jpg");
        kg_picture truth = picture_at("truth.jpg", 0, &arena);
        assert_near(mean_difference(shot.planes, truth.planes), 0, 6);
        kg_arena_free(&arena);
        assert_int_equal(count_in("e.csv", text_at(cut, "snapshot")), 1);
    }
    assert_int_equal(count_lines(shell("ls s")), 2);
}

static void a_long_clip_goes_on_in_the_next(void **state) {
    (void)state;
    static const char *const inputs[] = {"cam.mp4", "reordered.mkv"};
    for (int i = 0; i < KG_COUNT(inputs); i++) {
        shell("rm -rf long");
        kinegate("run", inputs[i], "--clips", "long/%02d.mkv", ON_CUTS, "--set", "clips.lead_out=9",
                 "--set", "clips.max_length=1");
        assert_int_equal(count_lines(shell("ls long")), 3);
        const char *all = frame_hashes(inputs[i]), *kept = frame_hashes("long/*");
        for (int frame = 18; frame < FRAMES; frame++)
            assert_contains(kept, text_of("%.32s", all + (ptrdiff_t)frame * 33));
        assert_in_range(count_lines(frame_hashes("long/30.mkv")), 25, 28);
    }
}

static void unmarked_segments_are_the_cameras_own_frames(void **state) {
    (void)state;
    kinegate("run", "cam.mp4", "--unmarked", "-o", "exact/%d.mp4", "--segment", "0.8");
    assert_string_equal(frame_hashes("exact/*"), frame_hashes("cam.mp4"));
    assert_int_equal(read_video("exact/1.mp4").count, 20);

    // A live one is cut at the next key frame. No frame is lost, whatever the run drops.
    shell("ffmpeg -v error -i reordered.mkv -c copy -f mpegts - | \"$0\" run - --live --unmarked "
          "-o live/%d.mp4 --segment 1");
    assert_string_equal(frame_hashes("live/*"), frame_hashes("reordered.mkv"));
    assert_int_equal(read_video("live/0.mp4").count, 30);
    reading last = read_video("live/2.mp4");
    for (int i = 0; i < last.count; i++)
        assert_near(last.times[i], i / 25.0, 1e-3);

    kinegate("run", "cam.mp4", "--unmarked", "-o", "coarse.mp4", "--set", "movie.crf=40");
    assert_string_not_equal(frame_hashes("coarse.mp4"), frame_hashes("cam.mp4"));
}

#define LIVE "run", "short.y4m", "--live"

static void a_live_run_goes_on_where_the_last_one_ended(void **state) {
    (void)state;
#define AGAIN                                                                                      \
    LIVE, "--frames", "r/f.jsonl", "--frames", "r/f.csv", "--flow", "r/%d.flo", "-o", "r/v.mkv",   \
        "-o", "r/v.m3u8"
    mkdir("r", 0700);
    kinegate(AGAIN);
    shell(
        "cp -a r first; printf '{\"frame\": {\"a\": \"}}\"}' >> r/f.jsonl; printf 4,0. >> r/f.csv");
    assert_contains(kinegate(AGAIN).err, "r/v-000000.mkv");
    shell("for each in first/*.flo first/*.ts first/v.mkv; do cmp $each r/${each#first/}; done;"
          "test $(ls r/*.flo | wc -l) -gt $(ls first/*.flo | wc -l)");
    assert_int_equal(count_in("r/v.m3u8", ".ts\n"), 2);
    kinegate(AGAIN, "-y");
    int records = (int)json_array_size(read_jsonl("r/f.jsonl"));
    assert_int_equal(
        count_in("r/f.jsonl", "{\"frame\": 0,") + count_in("r/f.jsonl", "{\"frame\":0,"), 3);
    assert_int_equal(count_in("r/f.csv", "\n"), records + 1);
    assert_int_equal(count_in("r/f.csv", "frame"), 1);
    assert_int_equal(count_in("r/f.csv", "4,0.0,"), 0);
}

static void a_log_that_is_not_ours_is_not_cut(void **state) {
    (void)state;
    write_file("theirs.jsonl", "{\"whole\": 1}");
    write_file("theirs.csv", "a,b\n1,2");
    for (int pass = 0; pass < 2; pass++)
        kinegate(LIVE, "--frames", "theirs.jsonl", "--frames", "theirs.csv");
    assert_near(number_at(json_array_get(read_jsonl("theirs.jsonl"), 0), "whole"), 1, 0);
    assert_string_equal(read_file("theirs.csv", NULL), "a,b\n1,2");
    assert_string_equal(shell("grep -c ^0,0, theirs-000000.csv"), "2\n");
}

static void only_recordings_beyond_the_limit_are_deleted(void **state) {
    (void)state;
    const char *fill = "rm -rf k; mkdir k; cd k; for day in 1 2 3 4; do for name in 00$day.mp4 "
                       "2020-01-0${day}T00-00-00.jpg"
                       " $day.mp4 00$day.mp4.bak 2020-01-0$day.jpg; do truncate -s 1000000 $name; "
                       "touch -d \"$((9 - day)) days ago\" $name; done; done";
#define RECORD                                                                                     \
    "run", "short.y4m", "-o", "k/%03d.mp4", "--segment", "9", "--snapshots", "k/{clock}.jpg"
    static const struct {
        const char *limit;
        int days_left;
    } cases[] = {{"100d", 4}, {"156h", 2}, {"6.5MB", 3}, {"1B", 0}};
    for (int i = 0; i < KG_COUNT(cases); i++) {
        shell(fill);
        kinegate(RECORD, "--keep", cases[i].limit);
        assert_int_equal(count_lines(shell("ls k")), 12 + 2 * cases[i].days_left + 1);
        assert_true(file_exists("k/005.mp4") &&
                    file_exists("k/004.mp4") == (cases[i].days_left > 0));
    }
    assert_contains(try_kinegate(RECORD, "--keep", "500M").err, "cannot keep");
    assert_contains(try_kinegate(LIVE, "--frames", "-", "--keep", "7d").err, "needs --clips");
}

// A limit on the size of files stands in for a full disk. It does not hold for a pipe.
static void a_full_disk_stops_only_the_recording(void **state) {
    (void)state;
    const json_t *events =
        parse_jsonl(shell("(ulimit -f 12; \"$0\" run cam.mp4 --live --unmarked -o full.mkv "
                          "--frames full.jsonl --events - || echo failed) | cat"));
    assert_non_null(nth_event(events, "disk_full", 1));
    assert_null(nth_event(events, "disk_full", 2));
    assert_contains(text_at(nth_event(events, "disk_full", 0), "path"), "full.");
    assert_true(number_at(nth_event(events, "cut", 1), "frame") >
                number_at(nth_event(events, "disk_full", 1), "frame"));
    assert_in_range(json_array_size(read_jsonl("full.jsonl")), 1, FRAMES - 1);
}

static void a_clip_that_a_full_disk_cut_short_ends_and_tells_its_length(void **state) {
    (void)state;
    ffmpeg("-stream_loop", "1", "-i", "cam.mp4", "-an", "-c", "copy", "twice.mp4");
    size_t size;
    read_file("twice.mp4", &size);
    const json_t *events = parse_jsonl(
        shell(text_of("prlimit --fsize=%zu \"$0\" run twice.mp4 --live --clips cut/%%d.mp4 --set "
                      "clips.types=cut --events - | cat",
                      size / 2)));
    const json_t *saved = nth_event(events, "clip_saved", 0), *last_cut = NULL;
    for (int i = 0; nth_event(events, "cut", i); i++)
        last_cut = nth_event(events, "cut", i);
    assert_string_not_equal(text_at(last_cut, "clip"), text_at(saved, "clip"));
    int frames = read_video(text_at(saved, "clip")).count;
    assert_in_range(frames, 1, 2 * FRAMES * 2 / 3);
    assert_near(number_at(saved, "duration"), frames / 25.0, 0.1);
}

static void a_log_catches_up_when_there_is_room_again(void **state) {
    (void)state;
    write_file(
        "starved.sh",
        "ulimit -S -f 0; echo $$; exec \"$1\" run cam.mp4 --live --events late.jsonl --events -");
    const char *printed =
        shell("sh starved.sh \"$0\" 2>&1 | { read -r id; while read -r line; do case $line in "
              "*disk_full*) prlimit --pid $id --fsize=unlimited || true;; esac; "
              "case $line in '{'*) echo \"$line\";; esac; done; }");
    assert_contains(printed, "disk_full");
    assert_string_equal(read_file("late.jsonl", NULL), printed);
}

static void a_snapshot_that_finds_no_room_is_not_named(void **state) {
    (void)state;
    const json_t *events = parse_jsonl(
        shell("(ulimit -f 1; \"$0\" run cam.mp4 --live --end 1.6 --snapshots none/%d.png --set "
              "snapshots.types=cut --events - || echo failed) | cat"));
    assert_null(json_at(nth_event(events, "cut", 0), "snapshot"));
    assert_contains(text_at(nth_event(events, "disk_full", 0), "path"), "none/");
    assert_string_equal(shell("ls none"), "");
}

// The lead-in of raw frames would be large, so they are encoded as they come.
static void a_clip_of_raw_frames_has_its_lead_in(void **state) {
    (void)state;
    ffmpeg("-i", "cam.mp4", "-vf", "scale=320:240", "-t", "1.6", "raw.y4m");
    kinegate("run", "raw.y4m", "--live", "--clips", "raw/%d.mp4", "--set", "clips.types=cut",
             "--set", "clips.lead_in=30", "--frames", "raw.jsonl", "--set", "frames.from=velocity");
    const char *clip = strtok((char *)shell("ls raw/*"), "\n");
    assert_int_equal(read_video(clip).count, count_in("raw.jsonl", "\n"));
    kg_arena arena = {0};
    kg_picture first = picture_at(clip, 0, &arena), truth = picture_at("raw.y4m", 0, &arena);
    assert_near(mean_difference(first.planes, truth.planes), 0, 4);
    kg_arena_free(&arena);
}

static void names_with_the_time_never_collide(void **state) {
    (void)state;
    for (int i = 0; i < 3; i++) {
        char name[KG_PATH_SIZE];
        assert_true(kg_path_numbered(name, "2020-01-01T00-00-00 {clock}.x", 0) &&
                    kg_path_fill_clock(name));
        assert_false(file_exists(name));
        write_file(name, "");
        assert_int_equal(kg_pattern_number("2020-01-01T00-00-00 {clock}.x", name), 0);
    }
    assert_int_equal(kg_pattern_number("{clock}-%d.x", "2020-01-01T00-00-00-7.x"), 7);
    assert_int_equal(kg_pattern_number("{clock}-%d.x", "2020-01-01-7.x"), -1);
    for (int i = 0; i < 2; i++)
        kinegate("run", "short.y4m", "--frames", "t/{name}-{clock}.csv");
    assert_int_equal(count_lines(shell("ls t/short-2*.csv")), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_name_their_clip_and_snapshot),
        cmocka_unit_test(a_long_clip_goes_on_in_the_next),
        cmocka_unit_test(unmarked_segments_are_the_cameras_own_frames),
        cmocka_unit_test(a_live_run_goes_on_where_the_last_one_ended),
        cmocka_unit_test(a_log_that_is_not_ours_is_not_cut),
        cmocka_unit_test(only_recordings_beyond_the_limit_are_deleted),
        cmocka_unit_test(a_full_disk_stops_only_the_recording),
        cmocka_unit_test(a_clip_that_a_full_disk_cut_short_ends_and_tells_its_length),
        cmocka_unit_test(a_log_catches_up_when_there_is_room_again),
        cmocka_unit_test(a_snapshot_that_finds_no_room_is_not_named),
        cmocka_unit_test(a_clip_of_raw_frames_has_its_lead_in),
        cmocka_unit_test(names_with_the_time_never_collide),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
