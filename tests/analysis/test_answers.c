// The mathematics of answers, on fields whose truth is known.
#include "tests/support/support.h"

#include "common/random.h"
#include "pipeline/analysis/gradients.h"
#include "pipeline/analysis/units.h"
#include "pipeline/analysis/watch.h"

#include <string.h>

enum { WIDTH = 480, HEIGHT = 320, COLUMNS = WIDTH / KG_CELL, CELLS = COLUMNS * HEIGHT / KG_CELL };

static const double INTERVAL = 0.04;
static kg_arena arena;

static int free_arena(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static kg_point centre_of(int cell) {
    return kg_cell_centre(cell % COLUMNS, cell / COLUMNS);
}

static kg_field sure_field(void) {
    kg_field field = kg_field_alloc(&arena, WIDTH, HEIGHT);
    assert_false(arena.failed);
    for (int i = 0; i < CELLS; i++) {
        field.confidence[i] = 0.9f;
        field.contrast[i] = 10;
    }
    return field;
}

static void paint_mover(const kg_field *field, kg_box box, float u, float v) {
    for (int i = 0; i < CELLS; i++) {
        kg_point at = centre_of(i);
        if (at.x >= box.left && at.x < box.right && at.y >= box.top && at.y < box.bottom) {
            field->u[i] = u;
            field->v[i] = v;
            field->confidence[i] = 1;
        }
    }
}

static void gradients_are_those_of_a_spiral(void **state) {
    (void)state;
    kg_field field = sure_field();
    for (int i = 0; i < CELLS; i++) {
        field.u[i] = 0.01f * centre_of(i).x - 0.02f * centre_of(i).y;
        field.v[i] = 0.01f * centre_of(i).y + 0.02f * centre_of(i).x;
        field.confidence[i] = i % COLUMNS < 40 ? 0.5f + 0.1f * (float)(i % 5) : 0;
    }
    float *values = kg_arena_floats(&arena, 2 * CELLS);
    kg_field_gradients(&field, 1, values);
    for (int i = 0; i < CELLS; i += COLUMNS) {
        assert_near(values[2 * (i + i % 37)], 0.02, 1e-5);
        assert_near(values[2 * (i + i % 37) + 1], 0.04, 1e-5);
        assert_true(isnan(values[2 * (i + 50)]));
    }
}

typedef struct {
    kg_object_tracker *tracker;
    kg_field movers;
    kg_objects *found;
    kg_tripwire *wire;
    int crossings[KG_NOWHERE + 1];
} rig;

static rig rig_with_line(kg_point from, kg_point to) {
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    rig made = {.tracker = kg_object_tracker_alloc(&arena, &(kg_object_tracker_settings){8, 0.2, 2},
                                                   &lens, CELLS),
                .movers = kg_field_alloc(&arena, WIDTH, HEIGHT),
                .found = kg_arena_alloc(&arena, 1, sizeof(kg_objects)),
                .wire = kg_arena_alloc(&arena, 1, sizeof(kg_tripwire))};
    assert_false(arena.failed);
    made.wire->from = from;
    made.wire->to = to;
    return made;
}

static void show(rig *test, float x, float y, float u, float v) {
    paint_mover(&test->movers, (kg_box){x - 20, y - 20, x + 20, y + 20}, u, v);
}

static void advance(rig *test) {
    static const bool nothing_ignored[CELLS];
    kg_object_tracker_update(test->tracker, &test->movers, nothing_ignored, (kg_drift){0},
                             INTERVAL);
    kg_object_tracker_report(test->tracker, test->found);
    for (int i = 0; i < test->found->count; i++)
        test->crossings[kg_tripwire_watch(test->wire, &test->found->objects[i])]++;
    memset(test->movers.confidence, 0, CELLS * sizeof(float));
}

static void an_identity_outlasts_a_stop_and_an_occlusion(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){250, 0}, (kg_point){250, 320});
    float x = 30;
    for (int frame = 0; frame < 120; frame++) {
        bool stopped = frame >= 20 && frame < 45;
        x += stopped ? 0 : 4;
        if (!stopped && (x < 200 || x > 300))
            show(&test, x, 100, 4, 0);
        advance(&test);
        assert_in_range(test.found->count, frame >= 5, frame >= 4);
    }
    const kg_object *object = &test.found->objects[0];
    assert_int_equal(object->id, 1);
    assert_near(kg_box_centre(object->box).x, x, 3);
    assert_near(object->velocity.x, 100, 1);
    assert_int_equal(test.crossings[KG_RIGHT], 1);
}

static void two_that_brush_past_stay_two(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){400, 160}, (kg_point){100, 160});
    for (int frame = 0; frame < 60; frame++) {
        show(&test, 200, 280 - 4 * (float)frame, 0, -4);
        show(&test, 235, 40 + 4 * (float)frame, 0, 4);
        show(&test, 440, 40 + 4 * (float)frame, 0, 4); // Beyond the line's end.
        advance(&test);
    }
    assert_int_equal(test.found->count, 3);
    for (int i = 0; i < 3; i++)
        assert_in_range(test.found->objects[i].id, 1, 3);
    assert_int_equal(test.crossings[KG_UP], 1);
    assert_int_equal(test.crossings[KG_DOWN], 1);
}

static void wavering_on_a_line_is_one_crossing(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){200, 300}, (kg_point){200, 0});
    float x = 100;
    for (int frame = 0; frame < 120; frame++) {
        float u = frame < 52 || frame >= 100 || frame / 4 % 2 == 0 ? 2 : -2;
        show(&test, x += u, 100, u, 0);
        advance(&test);
    }
    assert_int_equal(test.crossings[KG_RIGHT], 1);
    assert_int_equal(test.crossings[KG_LEFT], 0);
}

// A passer's identity can stay behind on a flag or a tape, whose flutter shows now here, now there.
static void a_box_that_wanders_over_flutter_crosses_nothing(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){200, 300}, (kg_point){200, 0});
    for (int frame = 0; frame < 65; frame++) {
        show(&test, 100 + 2 * (float)frame, 100, 2, 0);
        advance(&test);
    }
    float leftmost = INFINITY;
    for (int frame = 0; frame < 300; frame++) {
        show(&test, 200 + 30 * cosf((float)frame / 16), 100, 0.3f * sinf((float)frame), 0);
        advance(&test);
        assert_int_equal(test.found->count, 1);
        leftmost = fminf(leftmost, kg_box_centre(test.found->objects[0].box).x);
    }
    assert_true(leftmost < 185);
    assert_int_equal(test.crossings[KG_RIGHT], 1);
    assert_int_equal(test.crossings[KG_LEFT], 0);
}

static void shimmer_neither_swells_nor_keeps_an_object_that_has_stopped(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){300, 300}, (kg_point){300, 0});
    for (int frame = 0; frame < 40; frame++) {
        show(&test, 100 + 0.5f * (float)frame, 100, 0.5f, 0);
        advance(&test);
    }
    assert_int_equal(test.found->count, 1);
    kg_random random = {1};
    for (int frame = 0; frame < 60; frame++) {
        for (int i = 0; i < CELLS / 2; i++)
            test.movers.confidence[i] = 1;
        kg_random_fill(&random, test.movers.u, CELLS, 0.2f);
        kg_random_fill(&random, test.movers.v, CELLS, 0.2f);
        advance(&test);
        if (test.found->count)
            assert_true(kg_box_longer_side(test.found->objects[0].box) < 60);
    }
    assert_int_equal(test.found->count, 0);
}

static void trembling_on_the_spot_is_no_object(void **state) {
    (void)state;
    rig test = rig_with_line((kg_point){200, 300}, (kg_point){200, 0});
    for (int frame = 0; frame < 100; frame++) {
        show(&test, 100, 100, 0.8f * sinf((float)frame / 2), 0);
        advance(&test);
        assert_int_equal(test.found->count, 0);
    }
}

static void scales_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const good[] = {"0.2 mm/px", "0.2mm/px", " 0.2 mm / pixel", "5 px/mm",
                                       "2e-1 mm"};
    static const char *const bad[] = {"0.2",     "mm/px",  "0 mm/px",     "-1 mm/px",  "0,2 mm/px",
                                      "1 px/px", "1 mm/s", "1 parsec/px", "1 mm/px x", "1 mm x"};
    kg_units units;
    for (int i = 0; i < KG_COUNT(good); i++) {
        assert_int_equal(
            kg_units_resolve(&units, &(kg_unit_settings){good[i], 1000, 0}, 25, 2, NULL), KG_OK);
        assert_near(kg_units_speed(&units, 1.5, 4, INTERVAL), 1000, 1e-9);
        assert_string_equal(kg_units_column(&units, "speed", &arena), "speed_mm_s");
    }
    for (int i = 0; i < KG_COUNT(bad); i++) {
        assert_int_equal(
            kg_units_resolve(&units, &(kg_unit_settings){bad[i], 0, 0}, 25, 1, &test_log),
            KG_INVALID);
        assert_contains(take_log(), bad[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_are_those_of_a_spiral),
        cmocka_unit_test(an_identity_outlasts_a_stop_and_an_occlusion),
        cmocka_unit_test(two_that_brush_past_stay_two),
        cmocka_unit_test(wavering_on_a_line_is_one_crossing),
        cmocka_unit_test(a_box_that_wanders_over_flutter_crosses_nothing),
        cmocka_unit_test(shimmer_neither_swells_nor_keeps_an_object_that_has_stopped),
        cmocka_unit_test(trembling_on_the_spot_is_no_object),
        cmocka_unit_test(scales_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, enter_folder, free_arena);
}
