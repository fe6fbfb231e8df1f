// The mathematics of answers, on fields whose truth is known.
#include "tests/support/fields.h"

#include "pipeline/analysis/camera.h"
#include "pipeline/analysis/gradients.h"
#include "pipeline/analysis/units.h"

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

static void gradients_are_those_of_a_spiral(void **state) {
    (void)state;
    kg_field field = sure_field(&arena, WIDTH, HEIGHT);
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

static void scales_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const good[] = {"0.2 mm/px", "0.2mm/px", " 0.2 mm / pixel", "5 px/mm",
                                       "2e-1 mm"};
    static const char *const bad[] = {"0.2",     "mm/px",  "0 mm/px",     "-1 mm/px",  "0,2 mm/px",
                                      "1 px/px", "1 mm/s", "1 parsec/px", "1 mm/px x", "1 mm x"};
    kg_units units;
    for (int i = 0; i < KG_COUNT(good); i++) {
        assert_int_equal(kg_units_resolve(&units,
                                          &(kg_unit_settings){good[i], .capture_rate = 1000}, 25, 2,
                                          NULL),
                         KG_OK);
        assert_near(kg_units_speed(&units, 1.5, 4, INTERVAL), 1000, 1e-9);
        assert_string_equal(kg_units_column(&units, "speed", &arena), "speed_mm_s");
    }
    for (int i = 0; i < KG_COUNT(bad); i++) {
        assert_int_equal(
            kg_units_resolve(&units, &(kg_unit_settings){.scale = bad[i]}, 25, 1, &test_log),
            KG_INVALID);
        assert_contains(take_log(), bad[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_are_those_of_a_spiral),
        cmocka_unit_test(scales_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, enter_folder, free_arena);
}
