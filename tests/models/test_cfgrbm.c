// The cfgRBM's mathematics, against enumeration and finite differences.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "common/random.h"
#include "models/core/logistic.h"
#include "models/velocity/loss.h"
#include "models/velocity/model.h"

enum { INPUTS = 5, FACTORS = 8, UNITS = 6, PAIRS = 4 };

typedef struct {
    kg_arena arena;
    kg_cfgrbm model;
    kg_cfgrbm_batch batch;
    float x[PAIRS * INPUTS], y[PAIRS * INPUTS];
} rig;

static rig make_rig(uint64_t seed, float contrast_floor) {
    rig r = {0};
    kg_random random = {seed};
    kg_cfgrbm_sizes sizes = {INPUTS, FACTORS, UNITS, KG_LABELS, false};
    r.model = kg_cfgrbm_alloc(&r.arena, sizes);
    r.batch = kg_cfgrbm_batch_alloc(&r.arena, sizes, PAIRS);
    r.model.contrast_floor = contrast_floor;
    kg_random_fill(&random, r.model.parameters, r.model.parameter_count, 0.5f);
    kg_random_fill(&random, r.x, KG_COUNT(r.x), 1);
    kg_random_fill(&random, r.y, KG_COUNT(r.y), 1);
    return r;
}

// Sorokin's equation 1, less the terms that neither the label nor the hidden units change.
static double energy(const kg_cfgrbm *model, const float *x, const float *y, int label,
                     unsigned hidden) {
    double sum = model->label_bias[label];
    for (int k = 0; k < UNITS; k++) {
        if (!(hidden >> k & 1))
            continue;
        sum += model->gate.bias[k] + model->label_weights[label * UNITS + k];
        for (int f = 0; f < FACTORS; f++)
            for (int i = 0; i < INPUTS * INPUTS; i++)
                sum += model->gate.w[k * FACTORS + f] * model->gate.u[f * INPUTS + i / INPUTS] *
                       x[i / INPUTS] * model->gate.v[f * INPUTS + i % INPUTS] * y[i % INPUTS];
    }
    return -sum;
}

static void posterior_is_the_sum_over_every_hidden_state(void **state) {
    (void)state;
    rig r = make_rig(1, 0);
    kg_cfgrbm_infer(&r.model, r.x, r.y, &r.batch);
    for (int n = 0; n < PAIRS; n++) {
        double weights[KG_LABELS] = {0}, total = 0;
        for (int l = 0; l < KG_LABELS; l++) {
            for (unsigned hidden = 0; hidden < 1u << UNITS; hidden++)
                weights[l] += exp(-energy(&r.model, r.x + n * INPUTS, r.y + n * INPUTS, l, hidden));
            total += weights[l];
        }
        for (int l = 0; l < KG_LABELS; l++)
            assert_near(r.batch.posterior[n * KG_LABELS + l] * total / weights[l], 1, 1e-4);
    }
    kg_arena_free(&r.arena);
}

static double loss_of(rig *r, float *slope) {
    const kg_shift truth[PAIRS] = {
        {0.3f, -1.6f, true}, {2.2f, 0, true}, {0, 0, false}, {-1, 1, true}};
    kg_cfgrbm_infer(&r->model, r->x, r->y, &r->batch);
    return kg_shift_loss(r->batch.posterior, truth, PAIRS, 2, slope).loss;
}

static void every_gradient_matches_finite_differences(void **state) {
    (void)state;
    for (int normalised = 0; normalised < 2; normalised++) {
        rig r = make_rig(2 + normalised, normalised * 0.3f);
        kg_cfgrbm gradient = kg_cfgrbm_alloc(&r.arena, r.model.sizes);
        float slope[PAIRS * KG_LABELS], step = 0.004f;
        loss_of(&r, slope);
        kg_cfgrbm_backward(&r.model, r.x, r.y, &r.batch, slope, &gradient);
        for (int i = 0; i < r.model.parameter_count; i++) {
            float kept = r.model.parameters[i];
            r.model.parameters[i] = kept + step;
            double above = loss_of(&r, slope);
            r.model.parameters[i] = kept - step;
            double numeric = (above - loss_of(&r, slope)) / (2 * step);
            r.model.parameters[i] = kept;
            assert_near(gradient.parameters[i], numeric, 1e-3 + 5e-3 * fabs(numeric));
        }
        kg_arena_free(&r.arena);
    }
}

static void tied_weights_mirror_the_label_when_patches_swap(void **state) {
    (void)state;
    rig r = make_rig(4, 0.3f);
    kg_cfgrbm_batch swapped = kg_cfgrbm_batch_alloc(&r.arena, r.model.sizes, PAIRS);
    kg_velocity_model_tie(&r.model);
    kg_cfgrbm_infer(&r.model, r.x, r.y, &r.batch);
    kg_cfgrbm_infer(&r.model, r.y, r.x, &swapped);
    double lopsided = 0;
    for (int n = 0; n < PAIRS; n++)
        for (int l = 0; l < KG_LABELS; l++) {
            const float *posterior = r.batch.posterior + n * KG_LABELS;
            assert_near(swapped.posterior[(n + 1) * KG_LABELS - 1 - l], posterior[l], 1e-6);
            lopsided += fabsf(posterior[l] - posterior[KG_LABELS - 1 - l]);
        }
    assert_true(lopsided > 0.01);
    kg_arena_free(&r.arena);
}

static void whitened_patches_have_unit_covariance(void **state) {
    (void)state;
    enum { COUNT = 600, SIZE = 9 };
    kg_arena arena = {0};
    kg_random random = {5};
    float patches[COUNT * SIZE], whitened[COUNT * SIZE];
    for (int i = 0; i < COUNT * SIZE; i++)
        patches[i] = (i % SIZE ? patches[i - 1] : 100) + 10 * kg_random_normal(&random);
    kg_whitening whitening;
    assert_int_equal(
        kg_whitening_fit(&whitening, &arena, patches, COUNT, SIZE, 0.95f, SIZE, 0, NULL), KG_OK);
    int kept = whitening.components;
    assert_in_range(kept, 3, SIZE - 2);
    kg_whiten(&whitening, patches, COUNT, whitened);
    for (int a = 0; a < kept; a++)
        for (int b = 0; b < kept; b++) {
            double sum = 0;
            for (int n = 0; n < COUNT; n++)
                sum += whitened[n * kept + a] * whitened[n * kept + b];
            assert_near(sum / COUNT, a == b, 1e-3);
        }
    kg_arena_free(&arena);
}

static void logistic_regression_recovers_its_weights(void **state) {
    (void)state;
    enum { COUNT = 8000 };
    static float features[COUNT][3];
    static uint8_t outcomes[COUNT];
    kg_random random = {6};
    for (int n = 0; n < COUNT; n++) {
        kg_random_fill(&random, features[n], 2, 1);
        features[n][2] = 1;
        outcomes[n] = kg_random_chance(&random, 1 / (1 + expf(0.5f - 2 * features[n][0])));
    }
    float weights[3];
    kg_arena arena = {0};
    kg_logistic fit = kg_logistic_fit(&arena, features[0], outcomes, COUNT, 3, 2);
    kg_logistic_log_odds(&fit, 2, weights);
    kg_arena_free(&arena);
    assert_near(weights[0], 2, 0.15);
    assert_near(weights[1], 0, 0.1);
    assert_near(weights[2], -0.5, 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(posterior_is_the_sum_over_every_hidden_state),
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(tied_weights_mirror_the_label_when_patches_swap),
        cmocka_unit_test(whitened_patches_have_unit_covariance),
        cmocka_unit_test(logistic_regression_recovers_its_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
