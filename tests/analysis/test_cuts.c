// Each way of joining two shots is one cut, and what only looks like one is none.
#include "tests/support/media.h"
#include "tests/support/painting.h"

#include "common/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BEGINS = 8, LASTS = 12, FRAMES = BEGINS + LASTS + 8 };

// Two pans, in opposite directions.
static float first(int frame, float x, float y) {
    return scenery(0, x + 1.5f * (float)frame, y);
}

static float second(int frame, float x, float y) {
    return scenery(1, x - 1.5f * (float)frame, y);
}

static float progress(int frame) {
    return kg_clampf((float)(frame - BEGINS) / LASTS, 0, 1);
}

static float within_bars(int frame, float x, float y) {
    return x < 108 || x >= 212 ? 0 : frame < BEGINS ? first(frame, x, y) : second(frame, x, y);
}

static float close_up(int frame, float x, float y) {
    return frame < BEGINS ? first(frame, x, y) : first(frame, 80 + x / 2, 48 + y / 2);
}

static float slide(int frame, float x, float y) {
    bool is_text = x > 20 && x < 280 && y > 50 && (int)y % 24 < 10;
    return y < 30 ? 70 : is_text && scenery(frame >= BEGINS, 2 * x, 2 * y) > 120 ? 20 : 245;
}

static float slight_close_up(int frame, float x, float y) {
    return frame < BEGINS ? first(frame, x, y) : first(frame, 32 + 0.8f * x, 19 + 0.8f * y);
}

static float dark_slide(int frame, float x, float y) {
    return y > 90 ? 10 : 255 - slide(frame, x, y);
}

static float dissolve(int frame, float x, float y) {
    return first(frame, x, y) * (1 - progress(frame)) + second(frame, x, y) * progress(frame);
}

static float fade(int frame, float x, float y) {
    float turn = 2 * progress(frame) - 1;
    return turn < 0 ? -turn * first(frame, x, y) : turn * second(frame, x, y);
}

static float wipe_right(int frame, float x, float y) {
    return x < progress(frame) * PAINTED_WIDTH ? second(frame, x, y) : first(frame, x, y);
}

static float wipe_up(int frame, float x, float y) {
    return y >= (1 - progress(frame)) * PAINTED_HEIGHT ? second(frame, x, y) : first(frame, x, y);
}

static float wipe_between_stills(int frame, float x, float y) {
    return scenery(x < (float)(frame - 3) * PAINTED_WIDTH / 20, x, y);
}

// The frames of the events of one type, as in "8 20".
static const char *frames_of(const json_t *events, const char *type) {
    const char *list = "";
    for (size_t i = 0; i < json_array_size(events); i++)
        if (!strcmp(text_at(json_array_get(events, i), "type"), type))
            list = text_of("%s%s%.0f", list, *list ? " " : "",
                           number_at(json_array_get(events, i), "frame"));
    return list;
}

static json_t *events_of(painter *paint) {
    paint_clip("clip.y4m", FRAMES, 1, paint);
    return parse_jsonl(kinegate("run", "clip.y4m", "--events", "-", "--set",
                                "events.types=cut,motion_start,lighting")
                           .out);
}

static void hard_cuts_are_found_on_their_frame(void **state) {
    (void)state;
    painter *const painters[] = {within_bars, close_up, slight_close_up, slide, dark_slide};
    for (int i = 0; i < KG_COUNT(painters); i++)
        assert_string_equal(frames_of(events_of(painters[i]), "cut"), "8");
}

static void a_gradual_transition_is_one_cut_and_no_motion(void **state) {
    (void)state;
    painter *const painters[] = {dissolve, fade, wipe_right, wipe_up, wipe_between_stills};
    for (int i = 0; i < KG_COUNT(painters); i++) {
        json_t *events = events_of(painters[i]);
        char *rest;
        assert_in_range(strtol(frames_of(events, "cut"), &rest, 10), BEGINS + 1, BEGINS + LASTS);
        assert_string_equal(rest, "");
        assert_string_equal(frames_of(events, "motion_start"), "");
    }
}

// A square crosses a still scene at 3 pixels a frame.
static float pan_then_mover(int frame, float x, float y) {
    float along = x - 3 * (float)frame;
    bool is_mover = along > 40 && along < 104 && y > 64 && y < 128;
    return frame < BEGINS ? first(frame, x, y)
           : is_mover     ? scenery(0, along, y + 300)
                          : scenery(1, x, y);
}

static const json_t *second_shot(painter *paint, const char *transition) {
    paint_clip("clip.y4m", FRAMES, 1, paint);
    const json_t *shots = parse_jsonl(kinegate("run", "clip.y4m", "--shots", "-").out);
    const json_t *pan = json_array_get(shots, 0), *next = json_array_get(shots, 1);
    assert_int_equal(json_array_size(shots), 2);
    assert_near(number_at(pan, "camera_speed_px_s"), 1.5 * 25, 1);
    assert_near(number_at(pan, "end"), number_at(next, "start"), 0);
    assert_near(number_at(next, "end"), FRAMES / 25.0, 1e-6);
    assert_string_equal(text_at(next, "transition"), transition);
    return next;
}

static void each_shot_has_its_times_its_transition_and_its_motion(void **state) {
    (void)state;
    const json_t *shot = second_shot(pan_then_mover, "cut");
    assert_near(number_at(shot, "first_frame"), BEGINS, 0);
    assert_near(number_at(shot, "camera_speed_px_s"), 0, 0.5);
    assert_near(number_at(shot, "subject_speed_px_s"), 3 * 25, 8);
    assert_near(number_at(shot, "subject_share"), 64.0 * 64 / PAINTED_WIDTH / PAINTED_HEIGHT, 0.02);
    painter *const painters[] = {dissolve, fade, wipe_up};
    const char *const names[] = {"dissolve", "fade", "wipe"};
    for (int i = 0; i < KG_COUNT(painters); i++) {
        shot = second_shot(painters[i], names[i]);
        assert_near(25 * number_at(shot, "transition_start"), BEGINS + 1, 2.1);
        assert_near(25 * number_at(shot, "transition_end"), BEGINS + LASTS, 2.1);
    }
}

// Of the whole frame, of half of it, and so bright that nothing is left.
static float flashes(int frame, float x, float y) {
    float light = frame == 6 || (frame == 12 && y < 100) ? 1 : frame == 18 || frame == 19 ? 20 : 0;
    return first(frame, x, y) * (1 + light) + 45 * light;
}

// It lights the middle of a faint scene, and dies away.
static float spot_flash(int frame, float x, float y) {
    float light = frame < BEGINS
                      ? 0
                      : 4 * expf((float)(BEGINS - frame) - powf(hypotf(x - 160, y - 96) / 90, 2));
    return (60 + 0.2f * first(frame, x, y)) * (1 + light);
}

static float next_line(int frame, float x, float y) {
    return y > (frame < BEGINS ? 130 : 160) ? 245 : slide(0, x, y);
}

static float lights_off(int frame, float x, float y) {
    return frame >= BEGINS && frame < BEGINS + LASTS ? 0 : scenery(0, x, y);
}

static float whip_pan(int frame, float x, float y) {
    float turn = progress(frame), place = 500 * turn * turn * (3 - 2 * turn);
    float blur = 80 * turn * (1 - turn), sum = 0;
    for (int i = 0; i < 4; i++)
        sum += scenery(0, x + place + blur * (float)i / 4, y);
    return sum / 4;
}

static float lorry(int frame, float x, float y) {
    float along = x - 26 * (float)frame;
    return along < 0 && along > -360 ? scenery(1, along, y) : scenery(0, x, y);
}

// In each frame, two fifths of the particles leave the sheet of light, and others enter it.
static float particles(int frame, float x, float y) {
    x -= 2 * (float)frame;
    float column = floorf(x / 6), row = floorf(y / 6);
    int age = (int)(0.4f * (float)frame + fmodf(scenery(1, 50 * column, 50 * row) + 500, 1));
    float seed = fabsf(scenery(0, 50 * column + 17 * (float)age, 50 * row));
    float dx = x - 6 * column - 1 - fmodf(seed, 4), dy = y - 6 * row - 1 - fmodf(seed * 37, 4);
    return 220 * expf(-(dx * dx + dy * dy));
}

static void what_only_looks_like_a_cut_is_none(void **state) {
    (void)state;
    painter *const painters[] = {flashes,  spot_flash, next_line, lights_off,
                                 whip_pan, lorry,      particles};
    for (int i = 0; i < KG_COUNT(painters); i++)
        assert_string_equal(text_of("%d:%s", i, frames_of(events_of(painters[i]), "cut")),
                            text_of("%d:", i));
}

static float late_dissolve(int frame, float x, float y) {
    return dissolve(frame - 62, x, y);
}

static void a_piece_that_starts_in_a_dissolve_has_the_same_cut(void **state) {
    (void)state;
    paint_clip("long.y4m", 62 + FRAMES, 1, late_dissolve);
    const char *whole =
        kinegate("run", "long.y4m", "--frames", "-", "--set", "frames.from=velocity").out;
    const char *piece = kinegate("run", "long.y4m", "--start", "3", "--frames", "-", "--set",
                                 "frames.from=velocity")
                            .out;
    assert_contains(piece, "\"cut\": true");
    assert_string_equal(whole + strlen(whole) - strlen(piece), piece);
}

static float brighter(int frame, float x, float y) {
    return first(frame, x, y) + (frame >= BEGINS ? 25 : 0);
}

static float pool_of_light(int frame, float x, float y) {
    return first(frame, x, y) + (frame >= BEGINS && x < 100 ? 80 : 0);
}

static void light_is_measured_over_most_of_the_frame(void **state) {
    (void)state;
    json_t *events = events_of(brighter);
    assert_string_equal(frames_of(events, "lighting"), "8");
    assert_near(number_at(json_array_get(events, 0), "change"), 25, 1);
    assert_string_equal(frames_of(events_of(pool_of_light), "lighting"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cuts_are_found_on_their_frame),
        cmocka_unit_test(a_gradual_transition_is_one_cut_and_no_motion),
        cmocka_unit_test(each_shot_has_its_times_its_transition_and_its_motion),
        cmocka_unit_test(what_only_looks_like_a_cut_is_none),
        cmocka_unit_test(a_piece_that_starts_in_a_dissolve_has_the_same_cut),
        cmocka_unit_test(light_is_measured_over_most_of_the_frame),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
