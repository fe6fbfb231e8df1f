// The camera's motion and what moves against it, on fields whose truth is known.
#include "tests/support/fields.h"

#include "common/random.h"
#include "pipeline/analysis/background/captions.h"
#include "pipeline/analysis/background/election.h"
#include "pipeline/analysis/background/movers.h"

enum { WIDTH = 480, HEIGHT = 320, COLUMNS = WIDTH / KG_CELL, CELLS = COLUMNS * HEIGHT / KG_CELL };

static const kg_bounds WHOLE = {0, 0, WIDTH, HEIGHT};
static const bool none_barred[CELLS];
static kg_arena arena;
static kg_camera_fitter *fitter; // Of the last fit.

static int free_arena(void **state) {
    kg_arena_free(&arena);
    return leave_folder(state);
}

static kg_point centre_of(int cell) {
    return kg_cell_centre(cell % COLUMNS, cell / COLUMNS);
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

static kg_field field_of(kg_similarity move, double aspect) {
    kg_field field = sure_field(&arena, WIDTH, HEIGHT);
    double c = cos(move.rotation * M_PI / 180) / move.zoom,
           s = sin(move.rotation * M_PI / 180) / move.zoom;
    for (int i = 0; i < CELLS; i++) {
        double x = centre_of(i).x - (WIDTH - 1) / 2.0, y = centre_of(i).y - (HEIGHT - 1) / 2.0;
        double back_x = (x - move.dx) * aspect, back_y = y - move.dy;
        field.u[i] = (float)(x - (c * back_x + s * back_y) / aspect);
        field.v[i] = (float)(y - (c * back_y - s * back_x));
    }
    return field;
}

static kg_camera_fit fit(const kg_field *field, const kg_lens *lens) {
    fitter = kg_camera_fitter_alloc(&arena, lens);
    return kg_camera_fit_field(fitter, field, WHOLE, none_barred, (kg_drift){0});
}

static void the_camera_is_found_behind_movers(void **state) {
    (void)state;
    kg_random random = {1};
    for (int trial = 0; trial < 30; trial++) {
        kg_lens lens = kg_lens_for(WIDTH, HEIGHT, trial % 3 ? 1 : 4.0 / 3, 0);
        kg_similarity truth = {kg_random_between(&random, -9, 9), kg_random_between(&random, -9, 9),
                               kg_random_between(&random, -2, 2),
                               kg_random_between(&random, 0.97f, 1.03f)};
        kg_field field = field_of(truth, lens.aspect);
        float left = kg_random_between(&random, 0, 200), top = kg_random_between(&random, 0, 100);
        paint_mover(&field, (kg_box){left, top, left + 270, top + 200}, trial % 2 ? 15 : 0,
                    trial % 2 ? 3 : 20);
        for (int i = 0; i < CELLS; i++) {
            field.u[i] += 0.04f * kg_random_normal(&random);
            field.v[i] += 0.04f * kg_random_normal(&random);
        }
        kg_camera_fit found = fit(&field, &lens);
        kg_similarity move = kg_drift_similarity(found.drift, &lens);
        assert_near(move.dx, truth.dx, 0.01);
        assert_near(move.dy, truth.dy, 0.01);
        assert_near(move.rotation, truth.rotation, 0.002);
        assert_near(move.zoom, truth.zoom, 0.00005);
        assert_near(found.quality, 0.6, 0.15);
    }
}

static void a_mover_on_a_blank_wall_is_not_the_camera(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_field field = kg_field_alloc(&arena, WIDTH, HEIGHT);
    assert_true(fit(&field, &lens).lost);
    paint_mover(&field, (kg_box){100, 80, 240, 200}, 3, 0);
    assert_true(fit(&field, &lens).lost);
}

static void a_wide_lens_gives_the_true_turn(void **state) {
    (void)state;
    const double focal = WIDTH / 2.0, turn = 0.01; // 90 degrees across.
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 90);
    kg_field field = sure_field(&arena, WIDTH, HEIGHT);
    for (int i = 0; i < CELLS; i++) {
        double x = centre_of(i).x - lens.centre.x, y = centre_of(i).y - lens.centre.y;
        double depth = focal * cos(turn) - x * sin(turn);
        field.u[i] = (float)(x - focal * (x * cos(turn) + focal * sin(turn)) / depth);
        field.v[i] = (float)(y - focal * y / depth);
    }
    assert_near(fit(&field, &lens).drift.shift_x / focal, -turn, 0.005 * turn);
}

static void the_path_composes_moves(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_similarity path =
        kg_similarity_then((kg_similarity){10, 0, 170, 1}, (kg_similarity){1, 0, 90, 2}, &lens);
    assert_near(path.dx, 1, 1e-9);
    assert_near(path.dy, 20, 1e-9);
    assert_near(path.rotation, 260, 1e-9);
    assert_near(path.zoom, 2, 1e-9);
}

static void only_vectors_that_pixels_bear_out_are_movers(void **state) {
    (void)state;
    kg_plane before = kg_plane_alloc(&arena, WIDTH, HEIGHT, 0),
             now = kg_plane_alloc(&arena, WIDTH, HEIGHT, 0);
    kg_random random = {2};
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            kg_plane_row(&before, y)[x] = (uint8_t)kg_random_below(&random, 200);
            bool inside = x >= 80 && x < 160 && y >= 80 && y < 160;
            kg_plane_row(&now, y)[x] = kg_plane_row(&before, y)[x - 3 * inside] + 40;
        }
    kg_field field = sure_field(&arena, WIDTH, HEIGHT), against = sure_field(&arena, WIDTH, HEIGHT);
    paint_mover(&field, (kg_box){40, 40, 300, 300}, 3, 0);
    kg_find_movers(&against, &field, &now, &before, &(kg_rigid_scene){0}, 0.2f);
    int moving = 0;
    for (int i = 0; i < CELLS; i++)
        moving += against.confidence[i] > 0;
    assert_int_equal(moving, 100);
    assert_true(against.confidence[10 * COLUMNS + 10] > 0.9f);
}

static void similarities_invert_and_map_pixels(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 4.0 / 3, 0);
    kg_similarity move = {7, -3, 20, 1.2};
    kg_pixel_map there = kg_similarity_map(move, &lens),
                 back = kg_similarity_map(kg_similarity_inverse(move, &lens), &lens);
    kg_point from = {30, 200}, to = kg_pixel_map_at(&there, from);
    kg_point moved = kg_drift_at(kg_similarity_drift(move, &lens), &lens, to);
    assert_near(moved.x, to.x - from.x, 1e-3);
    assert_near(moved.y, to.y - from.y, 1e-3);
    assert_near(kg_pixel_map_at(&back, to).x, from.x, 1e-3);
    assert_near(kg_pixel_map_at(&back, to).y, from.y, 1e-3);
}

static void jitter(const kg_field *field, int first, float pixels, kg_random *random) {
    for (int i = first; i < CELLS; i++) {
        field->u[i] += pixels * kg_random_normal(random);
        field->v[i] += pixels * kg_random_normal(random);
    }
}

static void water_beside_a_bank_is_not_the_camera(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_random random = {3};
    kg_field field = sure_field(&arena, WIDTH, HEIGHT);
    paint_mover(&field, (kg_box){0, 64, WIDTH, HEIGHT}, 1.5f, 0);
    // As long as it is exact, it is a pan under a banner.
    assert_near(fit(&field, &lens).drift.shift_x, 1.5, 0.01);
    jitter(&field, 8 * COLUMNS, 0.15f, &random);
    kg_camera_fit found = fit(&field, &lens);
    assert_false(found.lost);
    assert_near(kg_drift_reach(found.drift, &lens), 0, 0.01);
}

// A camera above flat ground, with a far wall and a near post, that travels and turns a little.
static kg_field field_of_travel(const float travel[3], float pan) {
    const float focal = 420;
    kg_field field = sure_field(&arena, WIDTH, HEIGHT);
    for (int i = 0; i < CELLS; i++) {
        float x = centre_of(i).x - WIDTH / 2.0f, y = centre_of(i).y - HEIGHT / 2.0f;
        float nearness = x > -150 && x < -125 ? 0.25f : fmaxf(y / focal / 2, 0.03f);
        field.u[i] =
            nearness * (travel[2] * x - travel[0] * focal) + pan * (1 + x * x / focal / focal);
        field.v[i] = nearness * (travel[2] * y - travel[1] * focal) + pan * x * y / focal / focal;
    }
    return field;
}

static void parallax_is_no_motion_but_a_mover_in_it_is(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_random random = {4};
    const kg_box mover = {250, 150, 330, 220};
    for (int trial = 0; trial < 24; trial++) {
        float angle = (float)(trial * M_PI / 12), pan = kg_random_between(&random, -1, 1);
        const float travel[] = {0.15f * cosf(angle), 0, 0.3f * sinf(angle)};
        kg_field field = field_of_travel(travel, pan), against = sure_field(&arena, WIDTH, HEIGHT);
        // It keeps pace with a camera that goes sideways, and crosses the rays of any other.
        paint_mover(&field, mover, pan + 30 * travel[0], trial % 12 ? -4 * sinf(angle) - 3 : 0);
        jitter(&field, 0, 0.05f, &random);
        kg_camera_fit elected = fit(&field, &lens);
        kg_rigid_scene scene = kg_rigid_scene_fit(kg_camera_voters(fitter), elected, &lens);
        for (int row = 0; row < field.rows; row++)
            kg_rigid_scene_subtract(&scene, &field, row, &against);
        int wrong = 0, found = 0;
        for (int i = 0; i < CELLS; i++) {
            bool moves = kg_length(against.u[i], against.v[i]) > 0.5f;
            found += moves && field.confidence[i] == 1;
            wrong += moves && field.confidence[i] < 1;
        }
        assert_true(scene.has_depth);
        assert_in_range(wrong, 0, CELLS / 100);
        assert_in_range(found, 80, 90);
    }
}

static void a_large_mover_does_not_raise_the_speed_that_it_needs(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_field field = field_of_travel((float[]){0, 0, 0.1f}, 4);
    paint_mover(&field, (kg_box){0, 0, 170, HEIGHT}, -5, 6);
    jitter(&field, 0, 0.05f, &(kg_random){4});
    kg_camera_fit elected = fit(&field, &lens);
    assert_true(kg_rigid_scene_fit(kg_camera_voters(fitter), elected, &lens).slack < 2);
}

static void traffic_under_a_panning_camera_is_no_parallax(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_field field = field_of((kg_similarity){2, 0, 0, 1}, 1);
    paint_mover(&field, (kg_box){0, 230, WIDTH, HEIGHT}, 7, 0);
    kg_camera_fit elected = fit(&field, &lens);
    kg_rigid_scene scene = kg_rigid_scene_fit(kg_camera_voters(fitter), elected, &lens);
    assert_false(scene.has_depth);
    assert_near(scene.parallax, 0, 0);
}

static void a_caption_is_fixed_but_a_followed_subject_is_not(void **state) {
    (void)state;
    kg_lens lens = kg_lens_for(WIDTH, HEIGHT, 1, 0);
    kg_field field = field_of((kg_similarity){3, 0, 0, 1}, 1),
             against = sure_field(&arena, WIDTH, HEIGHT);
    paint_mover(&field, (kg_box){16, 16, 120, 32}, 0, 0);
    paint_mover(&field, (kg_box){200, 140, 280, 310}, 0, 0);
    for (int i = 0; i < CELLS; i++) {
        against.u[i] = field.u[i] - 3;
        against.confidence[i] = field.u[i] == 0;
    }
    kg_captions captions = kg_captions_alloc(&arena, &lens, field.columns, field.rows);
    for (int step = 0; step < 3; step++)
        kg_captions_learn(&captions, &field, &against, (kg_bounds){0, 0, WIDTH - 20, HEIGHT});
    for (int i = 0; i < CELLS; i++) {
        kg_point at = centre_of(i);
        assert_int_equal(captions.fixed[i], (at.x < 136 && at.y < 48) || at.x > WIDTH - 24);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_camera_is_found_behind_movers),
        cmocka_unit_test(a_mover_on_a_blank_wall_is_not_the_camera),
        cmocka_unit_test(a_wide_lens_gives_the_true_turn),
        cmocka_unit_test(the_path_composes_moves),
        cmocka_unit_test(only_vectors_that_pixels_bear_out_are_movers),
        cmocka_unit_test(similarities_invert_and_map_pixels),
        cmocka_unit_test(water_beside_a_bank_is_not_the_camera),
        cmocka_unit_test(parallax_is_no_motion_but_a_mover_in_it_is),
        cmocka_unit_test(a_large_mover_does_not_raise_the_speed_that_it_needs),
        cmocka_unit_test(traffic_under_a_panning_camera_is_no_parallax),
        cmocka_unit_test(a_caption_is_fixed_but_a_followed_subject_is_not),
    };
    return cmocka_run_group_tests(tests, enter_folder, free_arena);
}
