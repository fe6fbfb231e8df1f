// Several cameras in one run: their names, their own zones, and what they share.
#include "common/clock.h"
#include "tests/support/media.h"
#include "tests/support/server.h"

#include <signal.h>
#include <string.h>
#include <time.h>

static int set_up(void **state) {
    int status = enter_folder(state);
    make_walk("walk.mp4");
    make_pan("short.y4m", 48, 32, 4);
    return status;
}

// The first of a camera's events of that type, or null.
static const json_t *event_of(const json_t *events, const char *source, const char *type) {
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (!strcmp(text_at(event, "source"), source) && !strcmp(text_at(event, "type"), type))
            return event;
    }
    return NULL;
}

static double clock_of(const json_t *event) {
    struct tm parts = {0};
    const char *rest = strptime(text_at(event, "clock"), "%Y-%m-%dT%H:%M:%S.", &parts);
    assert_non_null(rest);
    assert_string_equal(rest + 3, "-03:30");
    return (double)timegm(&parts) + 3.5 * 3600;
}

static void each_has_its_zones_and_one_that_is_down_holds_up_none(void **state) {
    (void)state;
    const char *down = text_of("rtsp://me:hunter2@127.0.0.1:%d/gate", server_reserve()->port);
    double began = kg_clock_seconds(CLOCK_REALTIME);
    process child = background(
        "env", "TZ=XST3:30", KINEGATE, "run", down, "door=walk.mp4", "absent.mp4", "yard=walk.mp4",
        "--live", "--threads", "1", "--events", "all.jsonl", "--clips", "{name}/%d.mp4", "--for",
        "door", "--zone", "porch=0,0,192,128", "--for", "yard", "--line", "path=96,0,96,128");
    await_count("all.jsonl", "clip_saved", 2);
    outcome result = finish(child, SIGTERM);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "4 inputs: 3 done, 0 skipped, 1 failed (absent)");
    assert_null(strstr(text_of("%s%s", result.err, read_file("all.jsonl", NULL)), "hunter2"));

    const json_t *events = read_jsonl("all.jsonl"), *cross = event_of(events, "yard", "cross");
    assert_non_null(event_of(events, "gate", "signal_lost"));
    assert_string_equal(text_at(event_of(events, "door", "motion_start"), "zone"), "porch");
    assert_null(json_at(event_of(events, "yard", "motion_start"), "zone"));
    assert_null(event_of(events, "door", "cross"));
    assert_near(number_at(cross, "box.x"), (number_at(cross, "time") - 1.2) * 100, 8);
    assert_near(number_at(cross, "box.y"), 44, 8);
    assert_near(number_at(cross, "box.height"), 32, 12);
    assert_in_range(clock_of(cross), began + 1, kg_clock_seconds(CLOCK_REALTIME));
    assert_memory_equal(text_at(cross, "clip"), "yard/", strlen("yard/"));
    assert_true(file_exists(text_at(cross, "clip")));
}

static void a_camera_that_failed_is_started_again(void **state) {
    (void)state;
    process child =
        background(KINEGATE, "run", text_of("rtsp://127.0.0.1:%d/a", server_reserve()->port),
                   "late.y4m", "--live", "--frames", "{name}.jsonl");
    await_count(text_of(".captured/%d.2", child.serial), "late: cannot read", 1);
    expect_success(run("sh", "-c", "cp short.y4m part && mv part late.y4m"));
    await_lines("late.jsonl", 1);
    expect_success(finish(child, SIGINT));
}

static void names_differ_and_hold_no_secret(void **state) {
    (void)state;
    const char *yaml =
        kinegate("config", "rtsp://me:hunter2@one.invalid/live", "rtsp://two.invalid:554/live",
                 "rtsp://nvr.invalid/a/main", "rtsp://nvr.invalid/b/main",
                 "rtsp://dvr.invalid/cam?channel=1&key=hunter2", "rtsp://dvr.invalid/cam?channel=2",
                 "rtsp://hunter2@one.invalid/side", "back door=rtsp://one.invalid/live?a=hunter2")
            .out;
    for (const char *const *name = ARGUMENTS("one.invalid", "two.invalid", "nvr.invalid-a-main",
                                             "nvr.invalid-b-main", "dvr.invalid-cam-channel-1-key",
                                             "dvr.invalid-cam-channel-2", "side", "back door");
         *name; name++)
        assert_contains(yaml, text_of("\n  %s: ", *name));
    yaml = kinegate("config", "rtsp://nvr.invalid/kR7mQ2xLp9ZbT4wE",
                    "rtsp://nvr.invalid/h264Preview_01_main", "--events", "all.jsonl")
               .out;
    assert_contains(yaml, "\n  camera-");
    assert_contains(yaml, "\n  h264Preview_01_main: ");
    assert_null(strstr(yaml, "hunter2"));
}

static void the_printed_pipeline_runs_the_same_cameras(void **state) {
    (void)state;
    const char *yaml = kinegate("config", "a=walk.mp4", "b=walk.mp4", "--events", "y/{name}.jsonl",
                                "--for", "b", "--line", "path=96,0,96,128")
                           .out;
    write_file("site.yaml", yaml);
    assert_string_equal(kinegate("config", "-c", "site.yaml").out, yaml);
    kinegate("run", "b", "-c", "site.yaml");
    assert_false(file_exists("y/a.jsonl"));
    kinegate("run", "-c", "site.yaml");
    assert_int_equal(count_in("y/a.jsonl", "cross"), 0);
    assert_int_equal(count_in("y/b.jsonl", "cross"), 1);

    write_file("bare.yaml", "cameras:\n  c:\n    input: walk.mp4\n"
                            "    stages: {zones: {lines: {path: [96, 0, 96, 128]}}}\n");
    assert_contains(kinegate("run", "-c", "bare.yaml", "--events", "-").out, "\"line\": \"path\"");
}

static void the_limit_on_size_covers_all_cameras(void **state) {
    (void)state;
    // Each camera alone is within the limit.
    expect_success(run("sh", "-ec",
                       "mkdir -p k/a k/b; head -c 600000 /dev/zero | tee k/a/1.jpg > k/b/1.jpg; "
                       "touch -d yesterday k/a/1.jpg"));
    kinegate("run", "a=walk.mp4", "b=walk.mp4", "--live", "--end", "2", "--snapshots",
             "k/{name}/%d.jpg", "--keep", "1MB");
    assert_false(file_exists("k/a/1.jpg"));
    assert_true(file_exists("k/b/1.jpg"));
}

static void mistakes_are_refused_before_any_camera_starts(void **state) {
    (void)state;
    write_file("typo.yaml", "cameras:\n  a: {inptu: walk.mp4}\n");
    write_file("empty.yaml", "cameras:\n  a:\n");
    write_file("up.yaml", "cameras:\n  ../a: walk.mp4\n");
    const struct {
        const char *message, *arguments[8];
    } cases[] = {
        {"two cameras are called 'a'", {"a=walk.mp4", "a=short.y4m"}},
        {"did you mean 'yard'", {"a=walk.mp4", "yard=walk.mp4", "--for", "yrad", "--live"}},
        {"put {name} in that", {"a=walk.mp4", "b=walk.mp4", "--live", "--clips", "c/%d.mp4"}},
        {"cannot all be called", {"walk.mp4", "short.y4m", "--name", "a"}},
        {"zone", {"a=walk.mp4", "b=walk.mp4", "--live", "--for", "b", "--zone", "z=1"}},
        {"typo.yaml:2", {"-c", "typo.yaml"}},
        {"has no input", {"-c", "empty.yaml"}},
        {"cannot name a camera", {"-c", "up.yaml"}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *const *given = cases[i].arguments;
        outcome result = try_kinegate("run", "--events", "no/{name}.jsonl", given[0], given[1],
                                      given[2], given[3], given[4], given[5], given[6]);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, cases[i].message);
        assert_false(file_exists("no"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(each_has_its_zones_and_one_that_is_down_holds_up_none),
        SERVER_TEST(a_camera_that_failed_is_started_again),
        cmocka_unit_test(names_differ_and_hold_no_secret),
        cmocka_unit_test(the_printed_pipeline_runs_the_same_cameras),
        cmocka_unit_test(the_limit_on_size_covers_all_cameras),
        cmocka_unit_test(mistakes_are_refused_before_any_camera_starts),
    };
    return cmocka_run_group_tests(tests, set_up, leave_folder);
}
