// The mathematics under the sequence models: gradients, products, optimisers, whitening, the probe.
#include "tests/support/support.h"

#include "models/core/bfloat.h"
#include "models/core/logistic.h"
#include "models/core/optimiser.h"
#include "models/papers/forecast.h"

#include <string.h>

static float *noise(kg_arena *arena, kg_random *random, int count) {
    float *values = kg_arena_floats(arena, count);
    assert_non_null(values);
    kg_random_fill(random, values, count, 1);
    return values;
}

static kg_sequence_model make_model(kg_arena *arena, kg_random *random, kg_pairing pairs,
                                    int second_units) {
    enum { SIDE = 3, AREA = SIDE * SIDE, FRAMES = 50 };
    kg_sequence_model model = {SIDE, pairs, .multiply = kg_multiply_exactly};
    assert_int_equal(kg_whitening_fit(&model.whitening, arena, noise(arena, random, FRAMES * AREA),
                                      FRAMES, AREA, 1, 4, 0, NULL),
                     KG_OK);
    kg_sequence_model_alloc(&model, arena, (kg_layer_size){6, 4}, (kg_layer_size){5, second_units});
    assert_false(arena->failed);
    return model;
}

static void check_gradient(kg_pairing pairs, int second_units, kg_prediction_loss loss,
                           float saturation) {
    enum { COUNT = 3, HORIZON = 3 };
    const float step = 1e-3f;
    kg_arena arena = {0};
    kg_random random = {5};
    kg_sequence_model model = make_model(&arena, &random, pairs, second_units);
    model.hgae.first.gate.saturation = saturation;
    kg_random_fill(&random, model.parameters, model.parameter_count, 0.3f);
    kg_unrolled batch = kg_unrolled_alloc(&arena, &model, COUNT, HORIZON, 0.5f);
    int length = kg_sequence_seeds(&model) + HORIZON;
    float *inputs = kg_arena_floats(&arena, length * model.shape.first.inputs);
    for (int n = 0; n < COUNT; n++) {
        kg_sequence_whiten(&model, noise(&arena, &random, length * model.whitening.size), 1, length,
                           inputs, NULL);
        kg_unrolled_load(&batch, n, inputs, length);
    }
    float *analytic = kg_arena_floats(&arena, model.parameter_count);
    kg_hgae gradients = kg_hgae_view(analytic, model.shape);
    kg_hgae unread = kg_hgae_view(kg_arena_floats(&arena, model.parameter_count), model.shape);
    kg_unrolled_learn_prediction(&batch, HORIZON, loss, &gradients);
    for (int i = 0; i < model.parameter_count; i++) {
        float value = model.parameters[i];
        model.parameters[i] = value + step;
        float above = kg_unrolled_learn_prediction(&batch, HORIZON, loss, &unread);
        model.parameters[i] = value - step;
        float below = kg_unrolled_learn_prediction(&batch, HORIZON, loss, &unread);
        model.parameters[i] = value;
        assert_true(analytic[i] != 0);
        assert_near(analytic[i], (above - below) / (2 * step), 5e-4 + 0.02 * fabsf(analytic[i]));
    }
    kg_arena_free(&arena);
}

static void gradient_through_predicted_frames_matches_finite_differences(void **state) {
    (void)state;
    for (kg_pairing pairs = KG_PAIR_FRAMES; pairs <= KG_PAIR_CHANGES; pairs++) {
        check_gradient(pairs, 0, (kg_prediction_loss){.discount = 1}, 0);
        check_gradient(pairs, 3, (kg_prediction_loss){.discount = 1}, 0);
        check_gradient(pairs, 3, (kg_prediction_loss){.discount = 1, .hold = true}, 0);
        check_gradient(pairs, 3, (kg_prediction_loss){0.5f, 0.8f, false}, 0.7f);
    }
}

// With no weights a model of changes predicts none, so every window must give the last frame back.
static void windows_cover_a_frame_of_any_size(void **state) {
    (void)state;
    for (int size = 3; size < 12; size++) {
        kg_arena arena = {0};
        kg_random random = {size};
        kg_sequence_model model = make_model(&arena, &random, KG_PAIR_CHANGES, 3);
        kg_forecaster forecaster = kg_forecaster_alloc(&arena, &model, size, size);
        int area = size * size;
        float *frames = kg_arena_floats(&arena, 5 * area);
        for (int i = 0; i < 5 * area; i++)
            frames[i] = kg_random_between(&random, 0.1f, 1);
        kg_forecast(&forecaster, frames, 1, 5, 3);
        for (int i = 0; i < 2 * area; i++)
            assert_near(frames[3 * area + i], frames[2 * area + i % area], 1e-5);
        kg_arena_free(&arena);
    }
}

static void bfloat_products_match_exact_ones_at_any_size(void **state) {
    (void)state;
    enum { GUARD = 40 };
    kg_multiplier *multiply = kg_bfloat_multiplier(kg_cpu_choose(KG_CPU_BEST));
    if (multiply == kg_bfloat_multiplier(KG_CPU_C))
        skip();
    kg_random random = {11};
    for (int trial = 0; trial < 90; trial++) {
        kg_arena arena = {0};
        int sizes[3];
        for (int i = 0; i < 3; i++)
            sizes[i] = 1 + kg_random_below(&random, trial / 3 % 3 == i ? 700 : 50);
        int rows = sizes[0], depth = sizes[1], columns = sizes[2], size = rows * columns + GUARD;
        float *a = noise(&arena, &random, rows * depth),
              *b = noise(&arena, &random, depth * columns);
        float *exact = noise(&arena, &random, size), *coarse = kg_arena_floats(&arena, size);
        memcpy(coarse, exact, size * sizeof(float));
        kg_multiply_exactly(trial % 3, exact, (float)(trial % 2), a, b, rows, depth, columns);
        multiply(trial % 3, coarse, (float)(trial % 2), a, b, rows, depth, columns);
        for (int i = 0; i < size; i++)
            assert_near(coarse[i], exact[i], i < size - GUARD ? 0.04 + 0.02 * sqrt(depth) : 0);
        kg_arena_free(&arena);
    }
}

static void sgd_keeps_its_momentum_and_clips(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_optimiser sgd = kg_optimiser_alloc(&arena, (kg_optimiser_settings){KG_SGD, 0.9f, 0, 4}, 1);
    float weight = 0;
    kg_optimiser_step(&sgd, (kg_descent_step){1, 0.1f, 1, 2}, &weight, &(float){2}, 0, 1);
    assert_near(weight, -0.2, 1e-6);
    kg_optimiser_step(&sgd, (kg_descent_step){2, 0.1f, 1, 100}, &weight, &(float){100}, 0, 1);
    assert_near(weight, -0.2 - 0.1 * (0.9 * 2 + 4), 1e-6);
    kg_arena_free(&arena);
}

static void whitening_is_white_with_more_frames_than_pixels_or_fewer(void **state) {
    (void)state;
    enum { SIZE = 30, KEPT = 7 };
    for (int count = 12; count < 100; count *= 5) {
        kg_arena arena = {0};
        float *frames = noise(&arena, &(kg_random){3}, count * SIZE), covariance[KEPT * KEPT];
        float *white = kg_arena_floats(&arena, count * KEPT);
        kg_whitening whitening;
        assert_int_equal(
            kg_whitening_fit(&whitening, &arena, frames, count, SIZE, 1, KEPT, 0, NULL), KG_OK);
        kg_whiten(&whitening, frames, count, white);
        kg_transpose_multiply(covariance, 0, white, white, KEPT, count, KEPT);
        for (int i = 0; i < KEPT * KEPT; i++)
            assert_near(covariance[i] / count, i / KEPT == i % KEPT, 1e-3);
        assert_true(cblas_snrm2(SIZE, whitening.inverse, 1) >
                    cblas_snrm2(SIZE, whitening.inverse + SIZE, 1));
        kg_arena_free(&arena);
    }
}

// The class is the quadrant of two faint signals, under a strong one that every feature shares.
static void probe_finds_a_linear_rule_and_no_other(void **state) {
    (void)state;
    enum { COUNT = 4000, SIZE = 5 };
    for (int linear = 0; linear < 2; linear++) {
        kg_arena arena = {0};
        kg_random random = {9};
        float *features = noise(&arena, &random, 2 * COUNT * SIZE);
        uint8_t labels[2 * COUNT];
        for (int n = 0; n < 2 * COUNT; n++) {
            float *row = features + n * SIZE;
            labels[n] = linear ? 2 * (row[1] > 0) + (row[2] > 0) : kg_random_below(&random, 4);
            for (int i = 1; i < SIZE; i++)
                row[i] = 7 + row[0] + 0.1f * row[i];
        }
        kg_logistic probe = kg_logistic_fit(&arena, features, labels, COUNT, SIZE, 4);
        assert_near(kg_logistic_hits(&probe, features + COUNT * SIZE, labels + COUNT, COUNT) /
                        (double)COUNT,
                    linear ? 1 : 0.25, 0.025);
        kg_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradient_through_predicted_frames_matches_finite_differences),
        cmocka_unit_test(windows_cover_a_frame_of_any_size),
        cmocka_unit_test(bfloat_products_match_exact_ones_at_any_size),
        cmocka_unit_test(sgd_keeps_its_momentum_and_clips),
        cmocka_unit_test(whitening_is_white_with_more_frames_than_pixels_or_fewer),
        cmocka_unit_test(probe_finds_a_linear_rule_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
