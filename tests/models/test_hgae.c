// The gated autoencoders by themselves: every gradient, and that they learn transformations.
#include "tests/support/support.h"

#include "models/core/hgae.h"
#include "models/core/optimiser.h"

#include <string.h>

enum { COUNT = 5, HORIZON = 3 };

typedef struct {
    kg_arena arena;
    kg_random random;
    kg_hgae_shape shape;
    int parameter_count;
    float *parameters, *gradient, *targets;
    kg_hgae hgae, gradients;
    kg_rollout rollout;
    kg_reconstruction reconstruction;
} rig;

static void fill_inputs(rig *r, const kg_encoding *encoding, kg_gae_shape shape, int count) {
    kg_random_fill(&r->random, encoding->x, count * shape.inputs, 1);
    kg_random_fill(&r->random, encoding->y, count * shape.inputs, 1);
    kg_random_fill(&r->random, encoding->context, count * shape.context, 1);
}

static rig make_rig(kg_hgae_shape shape, int count) {
    rig r = {.random = {7}, .shape = shape, .parameter_count = kg_hgae_parameter_count(shape)};
    r.parameters = kg_arena_floats(&r.arena, r.parameter_count);
    r.gradient = kg_arena_floats(&r.arena, r.parameter_count);
    r.targets = kg_arena_floats(&r.arena, HORIZON * count * shape.first.units);
    r.rollout = kg_rollout_alloc(&r.arena, shape, count, HORIZON);
    r.reconstruction = kg_reconstruction_alloc(&r.arena, shape.first, count);
    assert_false(r.arena.failed);
    r.hgae = kg_hgae_view(r.parameters, shape);
    r.gradients = kg_hgae_view(r.gradient, shape);
    kg_random_fill(&r.random, r.parameters, r.parameter_count, 0.4f);
    kg_random_fill(&r.random, r.targets, HORIZON * count * shape.first.units, 1);
    fill_inputs(&r, &r.rollout.earlier, shape.first, count);
    fill_inputs(&r, &r.rollout.latest, shape.first, count);
    fill_inputs(&r, &r.rollout.second, shape.second, count);
    return r;
}

static float reconstruction_loss(rig *r) {
    return kg_gae_reconstruct(&r->hgae.first, &r->rollout.latest, COUNT, &r->reconstruction,
                              &r->gradients.first);
}

static float rollout_loss(rig *r) {
    static const bool has_earlier[COUNT] = {true, true, false, true, true};
    int units = r->shape.first.units, size = COUNT * units;
    kg_gae_encode(&r->hgae.first, &r->rollout.earlier, COUNT);
    kg_gae_encode(&r->hgae.first, &r->rollout.latest, COUNT);
    memset(r->rollout.earlier.mapping + 2 * units, 0, units * sizeof(float));
    kg_hgae_roll(&r->hgae, &r->rollout, COUNT, HORIZON);
    float loss = 0;
    for (int step = 0; step < HORIZON; step++)
        for (int i = 0; i < size; i++) {
            r->rollout.steps[step].mapping_gradient[i] = r->targets[step * size + i];
            loss += r->targets[step * size + i] * r->rollout.steps[step].mapping[i];
        }
    kg_hgae_roll_backward(&r->hgae, &r->rollout, COUNT, HORIZON, has_earlier, &r->gradients);
    return loss;
}

static void check_gradient(kg_hgae_shape shape, float (*loss)(rig *)) {
    const float step = 1e-3f;
    rig r = make_rig(shape, COUNT);
    float *analytic = kg_arena_floats(&r.arena, r.parameter_count);
    loss(&r);
    memcpy(analytic, r.gradient, r.parameter_count * sizeof(float));
    for (int i = 0; i < r.parameter_count; i++) {
        float value = r.parameters[i];
        r.parameters[i] = value + step;
        float above = loss(&r);
        r.parameters[i] = value - step;
        float below = loss(&r);
        r.parameters[i] = value;
        assert_true(analytic[i] != 0 || above == below);
        assert_near(analytic[i], (above - below) / (2 * step), 2e-3 + 0.01 * fabsf(analytic[i]));
    }
    kg_arena_free(&r.arena);
}

static void reconstruction_gradient_matches_finite_differences(void **state) {
    (void)state;
    check_gradient((kg_hgae_shape){.first = {6, 5, 4, 3}}, reconstruction_loss);
    check_gradient((kg_hgae_shape){.first = {6, 5, 4, 0}}, reconstruction_loss);
}

static void gradient_through_time_matches_finite_differences(void **state) {
    (void)state;
    check_gradient((kg_hgae_shape){{6, 5, 4, 3}, {4, 7, 3, 2}}, rollout_loss);
    check_gradient((kg_hgae_shape){{6, 5, 4, 0}, {4, 7, 3, 0}}, rollout_loss);
    check_gradient((kg_hgae_shape){.first = {6, 5, 4, 3}}, rollout_loss);
}

// Noise, and the same noise turned round by one place either way.
static void draw_shifts(rig *r, int count) {
    int size = r->shape.first.inputs;
    const kg_encoding *pairs = &r->rollout.latest;
    kg_random_fill(&r->random, pairs->x, count * size, 1);
    for (int n = 0; n < count; n++)
        for (int i = 0; i < size; i++)
            pairs->y[n * size + i] = pairs->x[n * size + (i + (n % 2 ? 1 : size - 1)) % size];
}

static void a_mapping_carries_a_shift_over_to_other_content(void **state) {
    (void)state;
    enum { SIZE = 12, BATCH = 64, STEPS = 1500 };
    rig r = make_rig((kg_hgae_shape){.first = {SIZE, 24, 4, 0}}, BATCH);
    kg_hgae_randomise(&r.hgae, &r.random);
    kg_optimiser adam =
        kg_optimiser_alloc(&r.arena, (kg_optimiser_settings){.momentum = 0.9f}, r.parameter_count);
    const kg_encoding *pairs = &r.rollout.latest;
    for (int step = 0; step < STEPS; step++) {
        draw_shifts(&r, BATCH);
        memset(r.gradient, 0, r.parameter_count * sizeof(float));
        kg_gae_reconstruct(&r.hgae.first, pairs, BATCH, &r.reconstruction, &r.gradients.first);
        kg_descent_step move = {step + 1, 0.03f * kg_one_cycle((float)step / STEPS), 1, 0};
        kg_optimiser_step(&adam, move, r.parameters, r.gradient, 0, r.parameter_count);
    }
    draw_shifts(&r, BATCH);
    float shifted[BATCH * SIZE], error = 0;
    kg_gae_decode(&r.hgae.first, &r.reconstruction.decoding, pairs->x, pairs->mapping, BATCH,
                  shifted);
    for (int i = 0; i < BATCH * SIZE; i++)
        error += powf(shifted[i] - pairs->y[i], 2) / (BATCH * SIZE);
    // Without the mapping, the best guess leaves half of the variance.
    assert_near(error, 0, 0.15);
    kg_arena_free(&r.arena);
}

static void orthogonalising_evens_out_a_step_and_keeps_its_length(void **state) {
    (void)state;
    for (int columns = 2; columns <= 3; columns++) {
        float matrix[6] = {10}, scratch[3 * 6];
        matrix[columns + 1] = -1;
        kg_orthogonalise(matrix, 6 / columns, columns, scratch);
        assert_near(matrix[columns + 1] / matrix[0], -1, 0.7);
        assert_near(hypotf(matrix[0], matrix[columns + 1]), sqrtf(101), 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reconstruction_gradient_matches_finite_differences),
        cmocka_unit_test(gradient_through_time_matches_finite_differences),
        cmocka_unit_test(orthogonalising_evens_out_a_step_and_keeps_its_length),
        cmocka_unit_test(a_mapping_carries_a_shift_over_to_other_content)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
