// The camera's path and what is fixed to the frame, through the program.
#include "tests/support/painting.h"

#include <math.h>

static json_t *records_of(int frames, float noise, painter *paint) {
    paint_clip("clip.y4m", frames, noise, paint);
    return parse_jsonl(
        kinegate("run", "clip.y4m", "--frames", "-", "--set", "frames.from=velocity,camera").out);
}

static double at(const json_t *records, int frame, const char *path) {
    return number_at(json_array_get(records, frame), path);
}

static float dim_drift(int frame, float x, float y) {
    return 0.3f * scenery(0, x - 0.03f * (float)frame, y);
}

static void the_path_follows_a_slow_drift_in_noise(void **state) {
    (void)state;
    json_t *records = records_of(101, 3, dim_drift);
    for (int frame = 0; frame <= 100; frame++) {
        assert_near(at(records, frame, "camera.path.dx"), 0.03 * frame, 0.1);
        assert_near(at(records, frame, "camera.path.dy"), 0, 0.1);
    }
}

// Further than a key frame reaches, and back, while the light changes.
static float there_and_back(int frame, float x, float y) {
    return (1 - 0.005f * (float)frame) *
           scenery(0, x + 100 - 100 * cosf((float)(frame * M_PI / 30)), y);
}

static void the_path_returns_over_several_key_frames(void **state) {
    (void)state;
    json_t *records = records_of(61, 2, there_and_back);
    assert_near(at(records, 30, "camera.path.dx"), -200, 0.05);
    assert_near(at(records, 60, "camera.path.dx"), 0, 0.05);
}

static float cell_on_black(int frame, float x, float y) {
    x -= 0.4f * (float)frame;
    return scenery(0, x, y) * fminf(fmaxf((48 - hypotf(x - 120, y - 90)) / 6, 0), 1);
}

static void one_cell_on_black_is_not_lost(void **state) {
    (void)state;
    json_t *records = records_of(10, 1, cell_on_black);
    for (int frame = 1; frame < 10; frame++)
        assert_near(at(records, frame, "camera.dx"), 0.4, 0.03);
}

static float captioned_pan(int frame, float x, float y) {
    bool is_caption =
        (x > 10 && x < 150 && y > 10 && y < 26) || (x > 60 && x < 260 && y > 150 && y < 168);
    if (is_caption && fabsf(scenery(1, 2 * x, 2 * y) - 120) < 25)
        return scenery(1, 2 * x, 2 * y) > 120 ? 255 : 0;
    return x > 300 ? 0 : scenery(0, x + 3 * (float)frame, y);
}

static void captions_and_bars_neither_move_nor_hold_the_camera(void **state) {
    (void)state;
    json_t *records = records_of(12, 1, captioned_pan);
    for (int frame = 4; frame < 12; frame++) {
        assert_near(at(records, frame, "camera.dx"), -3, 0.02);
        assert_near(at(records, frame, "motion.moving"), 0, 0.003);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_path_follows_a_slow_drift_in_noise),
        cmocka_unit_test(the_path_returns_over_several_key_frames),
        cmocka_unit_test(one_cell_on_black_is_not_lost),
        cmocka_unit_test(captions_and_bars_neither_move_nor_hold_the_camera),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
