// The predictor's gradients against finite differences, and its tuned path against its plain one.
#include "tests/support/support.h"

#include "models/prediction/cadence.h"
#include "models/prediction/learner.h"
#include "models/prediction/painter.h"
#include "pipeline/training/scenes/scene.h"

#include <string.h>

enum { FRAMES = 7, LATEST = 3 };

typedef enum { SMOOTH, HALF_STILL, EXTREME } footage;

typedef struct {
    kg_arena arena;
    kg_random random;
    int width, height;
    kg_observation frames[FRAMES];
    kg_predictor_model model;
    kg_example example;
} rig;

static void draw_frame(rig *r, footage kind, const kg_plane *texture, int frame) {
    kg_plane picture = kg_observed_picture(&r->frames[frame]);
    for (int y = 0; y < r->height; y++)
        for (int x = 0; x < r->width; x++) {
            int moved = kind == HALF_STILL && y >= r->height / 3 ? 0 : FRAMES - frame;
            kg_plane_row(&picture, y)[x] = kind == EXTREME ? 255 * kg_random_below(&r->random, 2)
                                                           : kg_plane_row(texture, y)[x + moved];
        }
    kg_plane_extend(&picture, KG_OBSERVED_MARGIN);
}

static void observe_frames(rig *r, footage kind, bool lags, kg_cpu cpu) {
    kg_plane texture = kg_plane_alloc(&r->arena, r->width + FRAMES, r->height, 0);
    kg_scene_paint_texture(&texture, &r->random);
    kg_observer *observer = kg_observer_alloc(&r->arena, r->width, r->height, lags);
    kg_field field = kg_field_alloc(&r->arena, r->width, r->height);
    for (int frame = 0; frame < FRAMES; frame++) {
        kg_observation *now = &r->frames[frame];
        *now = kg_observation_alloc(&r->arena, r->width, r->height, lags);
        draw_frame(r, kind, &texture, frame);
        // Ordinary splats stay clear of half pixels, where a window jumps.
        for (int cell = 0; cell < now->cells; cell++) {
            float spread = kind == EXTREME && cell % 3 == 0 ? 5000 : 0.03f;
            field.u[cell] = 1.05f + spread * kg_random_normal(&r->random);
            field.v[cell] = -0.06f + spread * kg_random_normal(&r->random);
            field.confidence[cell] = kg_random_between(&r->random, 0, 1);
        }
        if (frame)
            kg_observe(observer, now - 1, &field, 1, (kg_compute){cpu, NULL}, now);
        else
            kg_observe_start(observer, now);
    }
}

static void draw_whitening(rig *r, const kg_whitening *whitening) {
    kg_random_fill(&r->random, whitening->inverse, whitening->components * KG_CELL_PIXELS, 0.5f);
    for (int i = 0; i < whitening->components * KG_CELL_PIXELS; i += 2) {
        whitening->basis[i] = 0.1f * kg_random_normal(&r->random);
        whitening->basis[i + 1] = -whitening->basis[i];
    }
}

static rig *make_rig(kg_predictor_sizes sizes, int width, int height, footage kind, kg_cpu cpu) {
    static rig storage;
    rig *r = &storage;
    *r = (rig){.random = {11}, .width = width, .height = height};
    observe_frames(r, kind, sizes.lags, cpu);
    r->model = kg_predictor_model_alloc(
        &r->arena, sizes, kg_context_of(sizes.lags ? KG_CONTEXT_LEVELS : KG_CONTEXT_ALL));
    assert_false(r->arena.failed);
    const kg_predictor_weights *weights = &r->model.weights;
    kg_hgae_randomise(&weights->hgae, &r->random);
    kg_random_fill(&r->random, weights->readout, r->model.controls * sizes.units, 0.05f);
    for (int layer = 0; layer < KG_LAYERS; layer++) {
        const kg_vector_factors *factors = &weights->vector_factors[layer];
        kg_random_fill(&r->random, factors->filters, 2 * factors->count * factors->vectors, 1);
    }
    kg_random_fill(&r->random, weights->readout + KG_VELOCITY * sizes.units, sizes.units, 0.003f);
    kg_random_fill(&r->random, weights->readout + KG_CONTROL_NUDGE_X * sizes.units, 2 * sizes.units,
                   0.003f);
    weights->defaults[KG_VELOCITY] = 1;
    weights->defaults[KG_CONTROL_STAY] = 3;
    draw_whitening(r, &r->model.patches);
    draw_whitening(r, &r->model.changes);
    kg_random_fill(&r->random, r->model.context_mean, KG_FEATURES, 1);
    for (int i = 0; i < KG_FEATURES; i++)
        r->model.context_scale[i] = kg_random_between(&r->random, 0.1f, 0.3f);
    r->example = (kg_example){&r->frames[LATEST - 1], &r->frames[LATEST], 1, {0}, {1, 1, 1}};
    for (int step = 0; LATEST + 1 + step < FRAMES; step++)
        r->example.targets[step] = &r->frames[LATEST + 1 + step].luma;
    return r;
}

static const kg_predictor_sizes TWO_LAYERS = {10, 8, 24, 16, 8, {4, 8}, true},
                                FORMAT_1 = {10, 8, 24, 16, 8, {0, 0}, false},
                                ONE_LAYER = {10, 16, 8, 0, 0, {4, 0}, true};

static void check_gradient(kg_predictor_sizes sizes, footage kind, int horizon, kg_cpu cpu) {
    rig *r = make_rig(sizes, 37, 45, kind, cpu);
    r->example.horizon = horizon;
    kg_learner *learner = kg_learner_alloc(&r->arena, &r->model, r->width, r->height, horizon, cpu);
    int count = r->model.parameter_count, telling = 0;
    float *gradient = kg_arena_floats(&r->arena, count), *parameters = r->model.parameters;
    kg_learner_predict(learner, &r->example, 0.7f, gradient);
    // Every default and vector filter, and a spread of the rest.
    for (int i = 0; i < count; i += parameters + i + 13 < r->model.weights.defaults ? 13 : 1) {
        float value = parameters[i], step = 0.005f;
        parameters[i] = value + step;
        float above = kg_learner_predict(learner, &r->example, 0.7f, NULL);
        parameters[i] = value - step;
        float below = kg_learner_predict(learner, &r->example, 0.7f, NULL);
        parameters[i] = value;
        assert_near(gradient[i], (above - below) / (2 * step), 0.003 + 0.02 * fabsf(gradient[i]));
        telling += fabsf(gradient[i]) > 0.02f;
    }
    assert_true(telling > 40);
    kg_arena_free(&r->arena);
}

static void gradients_match_finite_differences(void **state) {
    (void)state;
    check_gradient(TWO_LAYERS, SMOOTH, 3, kg_cpu_choose(KG_CPU_BEST));
    check_gradient(FORMAT_1, HALF_STILL, 1, kg_cpu_choose(KG_CPU_AVX2));
    check_gradient(ONE_LAYER, SMOOTH, 2, KG_CPU_C);
}

static kg_plane paint_fused(rig *r, kg_cpu cpu) {
    kg_painter *painter =
        kg_painter_alloc(&r->arena, &r->model, r->width, r->height, false, (kg_compute){cpu, NULL});
    kg_picture picture = kg_picture_alloc(&r->arena, r->width, r->height);
    for (int frame = LATEST - 1; frame <= LATEST; frame++) {
        kg_painter_advance(painter);
        kg_painter_paint(painter, &r->frames[frame], NULL, r->example.horizon, 1, &picture);
    }
    return picture.planes[0];
}

// Rounding to grey levels alone leaves 1/12.
static double fused_error(rig *r, kg_cpu cpu) {
    kg_plane fused = paint_fused(r, cpu);
    kg_learner *learner =
        kg_learner_alloc(&r->arena, &r->model, r->width, r->height, r->example.horizon, KG_CPU_C);
    kg_sheet plain = kg_learner_paint(learner, &r->example);
    double sum = 0;
    for (int y = 0; y < r->height; y++)
        for (int x = 0; x < r->width; x++)
            sum +=
                pow(kg_clampf(kg_sheet_row(&plain, y)[x], 0, 255) - kg_plane_row(&fused, y)[x], 2);
    kg_arena_free(&r->arena);
    return sum / (r->width * r->height);
}

static const int SIZES[][2] = {{150, 101}, {64, 64}, {9, 70}, {70, 5}, {2, 2}};

static void tuned_path_matches_plain_one(void **state) {
    (void)state;
    for (kg_cpu cap = KG_CPU_C; cap < KG_CPU_BEST; cap++)
        for (int i = 0; i < KG_COUNT(SIZES); i++)
            for (footage kind = SMOOTH; kind <= HALF_STILL; kind++) {
                rig *r = make_rig(i % 3 == 1 ? ONE_LAYER
                                  : i % 3    ? FORMAT_1
                                             : TWO_LAYERS,
                                  SIZES[i][0], SIZES[i][1], kind, KG_CPU_C);
                r->example.horizon = kind == SMOOTH ? 3 : 1;
                assert_near(fused_error(r, kg_cpu_choose(cap)), 0, 0.2);
            }
}

static void tuned_path_matches_on_black_and_white_noise_splatted_far(void **state) {
    (void)state;
    for (kg_cpu cap = KG_CPU_C; cap < KG_CPU_BEST; cap++) {
        rig *r = make_rig(TWO_LAYERS, 96, 72, EXTREME, KG_CPU_C);
        // A thousandth of these vectors is pixels, so only the cell's own is used.
        memset(r->model.weights.readout, 0, KG_VECTORS * TWO_LAYERS.units * sizeof(float));
        assert_near(fused_error(r, kg_cpu_choose(cap)), 0, 1);
    }
}

// The sanitizers check that no splat, infinite or not a number, is followed outside the canvas.
static void huge_weights_leave_resting_cells_alone(void **state) {
    (void)state;
    for (kg_cpu cap = KG_CPU_C; cap < KG_CPU_BEST; cap++) {
        rig *r = make_rig(TWO_LAYERS, 50, 96, HALF_STILL, kg_cpu_choose(cap));
        kg_random_fill(&r->random, r->model.parameters, r->model.parameter_count, 1e30f);
        kg_plane picture = paint_fused(r, kg_cpu_choose(cap));
        assert_memory_equal(kg_plane_row(&picture, 90), kg_plane_row(&r->frames[LATEST].luma, 90),
                            r->width);
        kg_arena_free(&r->arena);
    }
}

static void check_observation(const kg_observation *tuned, const kg_observation *portable) {
    for (int y = 0; y < tuned->change.height; y++)
        assert_memory_equal(kg_plane_row(&tuned->change, y), kg_plane_row(&portable->change, y),
                            tuned->change.width);
    assert_memory_equal(tuned->earlier_changes, portable->earlier_changes,
                        (size_t)tuned->cells * KG_CELL_PIXELS);
    for (int i = 0; i < tuned->cells * KG_LAG_PRODUCTS; i++)
        assert_near(tuned->lag_products[i], portable->lag_products[i], 1e-3);
    assert_memory_equal(tuned->origins, portable->origins, tuned->cells * sizeof(int32_t));
    for (int feature = 0; feature < KG_FEATURES; feature++)
        for (int cell = 0; cell < tuned->cells; cell++) {
            float expected = *kg_observed(portable, feature, cell);
            assert_near(*kg_observed(tuned, feature, cell), expected,
                        0.02 + 0.002 * fabsf(expected));
        }
}

static void observations_match_on_every_cpu(void **state) {
    (void)state;
    for (kg_cpu cap = KG_CPU_C + 1; cap < KG_CPU_BEST; cap++)
        for (int i = 0; i < KG_COUNT(SIZES); i++) {
            rig portable = *make_rig(ONE_LAYER, SIZES[i][0], SIZES[i][1], HALF_STILL, KG_CPU_C);
            rig *tuned =
                make_rig(ONE_LAYER, SIZES[i][0], SIZES[i][1], HALF_STILL, kg_cpu_choose(cap));
            check_observation(&tuned->frames[FRAMES - 1], &portable.frames[FRAMES - 1]);
            kg_arena_free(&portable.arena);
            kg_arena_free(&tuned->arena);
        }
}

static void a_badly_matched_cell_borrows_a_better_vector_and_no_other_does(void **state) {
    (void)state;
    enum { WIDTH = 64, HEIGHT = 48, SHIFT = 5, WRONG = 2 * WIDTH / KG_CELL + 3 };
    for (kg_cpu cap = KG_CPU_C; cap < KG_CPU_BEST; cap++) {
        kg_arena arena = {0};
        kg_plane texture = kg_plane_alloc(&arena, WIDTH + SHIFT, HEIGHT, 0);
        kg_scene_paint_texture(&texture, &(kg_random){4});
        kg_observer *observer = kg_observer_alloc(&arena, WIDTH, HEIGHT, false);
        kg_observation seen[2];
        for (int i = 0; i < KG_COUNT(seen); i++) {
            seen[i] = kg_observation_alloc(&arena, WIDTH, HEIGHT, false);
            kg_observation_keep_luma(
                &seen[i], &(kg_plane){texture.pixels + SHIFT * !i, texture.stride, WIDTH, HEIGHT});
        }
        kg_field field = kg_field_alloc(&arena, WIDTH, HEIGHT);
        for (int cell = 0; cell < seen->cells; cell++)
            field.u[cell] = cell == WRONG ? -SHIFT : SHIFT;
        kg_observe_start(observer, seen);
        kg_observe(observer, seen, &field, 1, (kg_compute){kg_cpu_choose(cap), NULL}, seen + 1);
        // The first column's content has only just come into view.
        for (int cell = 0; cell < seen->cells; cell++)
            if (cell % field.columns)
                assert_near(*kg_observed(seen + 1, KG_FEATURE_VECTORS, cell), SHIFT, 0);
        kg_arena_free(&arena);
    }
}

static void a_few_jolts_do_not_make_the_stage_repeat_but_steady_losses_do(void **state) {
    (void)state;
    kg_cadence jolted = {0}, losing = {0};
    const float advantages[] = {-2, 1, -3, -2, 1, -4};
    for (int i = 0; i < KG_COUNT(advantages); i++) {
        kg_cadence_learn(&jolted, 0, advantages[i]);
        assert_false(kg_cadence_expects_repeat(&jolted, 0));
    }
    for (int i = 0; i < 30; i++)
        kg_cadence_learn(&losing, 0, -0.3f);
    assert_true(kg_cadence_expects_repeat(&losing, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(tuned_path_matches_plain_one),
        cmocka_unit_test(tuned_path_matches_on_black_and_white_noise_splatted_far),
        cmocka_unit_test(huge_weights_leave_resting_cells_alone),
        cmocka_unit_test(a_badly_matched_cell_borrows_a_better_vector_and_no_other_does),
        cmocka_unit_test(a_few_jolts_do_not_make_the_stage_repeat_but_steady_losses_do),
        cmocka_unit_test(observations_match_on_every_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
