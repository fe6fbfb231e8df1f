// `unusual` and `surprise`: what should raise an event does, and what is ordinary does not.
#include "tests/support/support.h"

#include "tests/bench/traffic_scene.h"

#include <stdio.h>
#include <string.h>

enum { MOMENT = 150, FRAMES = MOMENT + 40 };

static void write_traffic(const char *path, intruder kind, int frames) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(render_traffic(file, kind, 1, MOMENT, frames));
    assert_int_equal(fclose(file), 0);
}

static int make_scenes(void **state) {
    int status = enter_folder(state);
    write_traffic("usual.y4m", NO_INTRUDER, FRAMES);
    write_traffic("wrong-way.y4m", WRONG_WAY, FRAMES);
    return status;
}

static json_t *events_of(const char *clip, const char *type) {
    return parse_jsonl(kinegate("run", clip, "--events", "-", "--event-types", type, "--frames",
                                "frames.jsonl", "-y")
                           .out);
}

static double score_at(const json_t *records, int frame) {
    return number_at(json_array_get(records, frame), "unusual");
}

// The intruder comes into view at frame `moment` of the clip.
static void check_intruder(const char *clip, intruder kind, int moment) {
    json_t *events = events_of(clip, "unusual"), *records = read_jsonl("frames.jsonl");
    assert_int_equal(json_array_size(events), 1);
    const json_t *event = json_array_get(events, 0);
    int frame = (int)number_at(event, "frame") - moment;
    assert_in_range(frame, 1, 15);
    kg_pose truth = intruder_pose(kind, frame);
    assert_near(number_at(event, "box.x") + number_at(event, "box.width") / 2, truth.x, 20);
    assert_near(number_at(event, "box.y") + number_at(event, "box.height") / 2, truth.y, 12);
    assert_in_range(number_at(event, "box.height"), 8, 48);
    for (frame = moment + 15; frame < moment + (kind == TOO_FAST ? 20 : 40); frame++)
        assert_true(score_at(records, frame) > 4);
}

static void ordinary_traffic_is_neither_unusual_nor_a_surprise(void **state) {
    (void)state;
    assert_int_equal(json_array_size(events_of("usual.y4m", "unusual,surprise")), 0);
    json_t *records = read_jsonl("frames.jsonl");
    assert_true(isnan(score_at(records, 0)));
    for (int frame = 1; frame < FRAMES; frame++)
        assert_true(score_at(records, frame) < 3);
}

static void an_intruder_is_one_event_with_its_box_and_stays_unusual(void **state) {
    (void)state;
    check_intruder("wrong-way.y4m", WRONG_WAY, MOMENT);
    for (intruder kind = WRONG_PLACE; kind <= TOO_FAST; kind++) {
        write_traffic("intruder.y4m", kind, FRAMES);
        check_intruder("intruder.y4m", kind, MOMENT);
    }
}

static void a_view_is_remembered_across_a_cut_to_another(void **state) {
    (void)state;
    make_pan("pan.y4m", TRAFFIC_WIDTH, TRAFFIC_HEIGHT, 30);
    const char *graph =
        "[0]split[a][b];[a]trim=end_frame=148[c];[b]trim=start_frame=148,setpts=PTS-STARTPTS[d];"
        "[1]format=gray,setsar=1[e];[c][e][d]concat=3";
    ffmpeg("-i", "wrong-way.y4m", "-i", "pan.y4m", "-filter_complex", graph, "cuts.y4m");
    assert_int_equal(json_array_size(events_of("cuts.y4m", "cut")), 2);
    check_intruder("cuts.y4m", WRONG_WAY, MOMENT + 30);
}

static void its_event_is_given_on_request_and_has_columns(void **state) {
    (void)state;
    assert_null(strstr(kinegate("run", "wrong-way.y4m", "--events", "-").out, "unusual"));
    kinegate("run", "wrong-way.y4m", "--events", "events.csv", "--event-types", "unusual");
    const char *rows = read_file("events.csv", NULL);
    assert_contains(rows, "box_x,box_y,box_width,box_height");
    assert_contains(rows, "\nunusual,");
    assert_int_equal(count_lines(rows), 2);
}

static void check_one_surprise(const char *filter, int frame) {
    ffmpeg("-i", "usual.y4m", "-vf", filter, "-frames:v", "60", "-pix_fmt", "gray", "spoilt.y4m");
    json_t *events = events_of("spoilt.y4m", "surprise,unusual");
    assert_int_equal(json_array_size(events), 1);
    assert_true(number_at(json_array_get(events, 0), "surprise") >= 2.5);
    assert_int_equal(number_at(json_array_get(events, 0), "frame"), frame);
}

static void a_dropped_or_damaged_frame_is_a_surprise(void **state) {
    (void)state;
    check_one_surprise("select='not(eq(n,40))',setpts=N/25/TB", 40);
    check_one_surprise("drawbox=0:ih-32:iw:32:black:fill:enable='eq(n,40)'", 40);
    check_one_surprise("split[a][b];[b]crop=40:40:0:ih-40,negate,noise=c0s=40[c];"
                       "[a][c]overlay=100:112:enable='eq(n,40)'",
                       40);
    check_one_surprise("drawbox=40:32:16:16:white:fill:enable='eq(n,40)',"
                       "drawbox=200:24:16:16:black:fill:enable='eq(n,40)',"
                       "drawbox=120:120:16:16:white:fill:enable='eq(n,40)'",
                       40);
    check_one_surprise(
        "geq='if(eq(N,40)*between(X,96,143)*between(Y,112,159),255*random(0),p(X,Y))'", 40);
    check_one_surprise("drawbox=0:ih/2:iw:ih/2:gray:fill:enable='eq(n,40)'", 40);
}

static void a_ruined_frame_does_not_hide_the_next_damage(void **state) {
    (void)state;
    check_one_surprise("drawbox=0:0:iw:ih:white:fill:enable='eq(n,20)',"
                       "drawbox=96:112:48:48:black:fill:enable='eq(n,40)'",
                       40);
}

static void a_recorder_that_skips_every_fourth_frame_is_no_surprise(void **state) {
    (void)state;
    ffmpeg("-i", "usual.y4m", "-vf", "select='mod(n,4)',setpts=N/25/TB", "-frames:v", "60",
           "skipping.y4m");
    assert_int_equal(json_array_size(events_of("skipping.y4m", "surprise")), 0);
}

static void something_large_that_comes_into_view_is_no_surprise(void **state) {
    (void)state;
    ffmpeg("-i", "usual.y4m", "-f", "lavfi", "-i", "testsrc2=s=64x120:r=25,loop=-1:1",
           "-filter_complex", "[0]loop=-1:1[a];[a][1]overlay=90:H-28*(n-20)", "-frames:v", "24",
           "-pix_fmt", "gray", "entry.y4m");
    assert_int_equal(json_array_size(events_of("entry.y4m", "surprise")), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_traffic_is_neither_unusual_nor_a_surprise),
        cmocka_unit_test(an_intruder_is_one_event_with_its_box_and_stays_unusual),
        cmocka_unit_test(a_view_is_remembered_across_a_cut_to_another),
        cmocka_unit_test(its_event_is_given_on_request_and_has_columns),
        cmocka_unit_test(a_dropped_or_damaged_frame_is_a_surprise),
        cmocka_unit_test(a_ruined_frame_does_not_hide_the_next_damage),
        cmocka_unit_test(a_recorder_that_skips_every_fourth_frame_is_no_surprise),
        cmocka_unit_test(something_large_that_comes_into_view_is_no_surprise)};
    return cmocka_run_group_tests(tests, make_scenes, leave_folder);
}
