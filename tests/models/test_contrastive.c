// The cfgRBM as a model of binary images, against enumeration of Sorokin's energy.
#include "tests/support/support.h"

#include "common/numbers.h"
#include "models/papers/contrastive.h"
#include "models/papers/separation.h"

enum { INPUTS = 3, FACTORS = 4, UNITS = 3, LABELS = 3, IMAGES = 1 << INPUTS, STATES = 1 << UNITS };
static const kg_cfgrbm_sizes SIZES = {INPUTS, FACTORS, UNITS, LABELS, true};

// The images and the hidden units are sets of bits.
enum { X, Y, HIDDEN, LABEL, VARIABLES };
static const int VALUES[VARIABLES] = {IMAGES, IMAGES, STATES, LABELS};
typedef struct {
    int of[VARIABLES];
} config;

// Equation 1.
static double energy(const kg_cfgrbm *model, config c) {
    double sum = model->label_bias[c.of[LABEL]];
    for (int f = 0; f < FACTORS; f++) {
        double x = 0, y = 0, hidden = 0;
        for (int i = 0; i < INPUTS; i++) {
            x += model->gate.u[f * INPUTS + i] * (double)(c.of[X] >> i & 1);
            y += model->gate.v[f * INPUTS + i] * (double)(c.of[Y] >> i & 1);
        }
        for (int k = 0; k < UNITS; k++)
            hidden += model->gate.w[k * FACTORS + f] * (double)(c.of[HIDDEN] >> k & 1);
        sum += x * y * hidden;
    }
    for (int i = 0; i < INPUTS; i++)
        sum += model->x_bias[i] * (double)(c.of[X] >> i & 1) +
               model->y_bias[i] * (double)(c.of[Y] >> i & 1);
    for (int k = 0; k < UNITS; k++)
        if (c.of[HIDDEN] >> k & 1)
            sum += model->gate.bias[k] + (double)model->label_weights[c.of[LABEL] * UNITS + k];
    return -sum;
}

static config with(config c, int variable, int value) {
    c.of[variable] = value;
    return c;
}

// The chance of a variable's value, given the others.
static double chance(const kg_cfgrbm *model, config c, int variable, int value) {
    double total = 0;
    for (int other = 0; other < VALUES[variable]; other++)
        total += exp(-energy(model, with(c, variable, other)));
    return exp(-energy(model, with(c, variable, value))) / total;
}

static kg_cfgrbm make_model(kg_arena *arena, uint64_t seed, float deviation) {
    kg_cfgrbm model = kg_cfgrbm_alloc(arena, SIZES);
    kg_random_fill(&(kg_random){seed}, model.parameters, model.parameter_count, deviation);
    return model;
}

static void spell(int image, float *pixels) {
    for (int i = 0; i < INPUTS; i++)
        pixels[i] = (float)(image >> i & 1);
}

static void check_inference(const kg_cfgrbm *model, const kg_chain *chain, config c) {
    float x[INPUTS], y[INPUTS], hidden[UNITS];
    spell(c.of[X], x);
    spell(c.of[Y], y);
    kg_cfgrbm_infer(model, x, y, &chain->batch);
    kg_cfgrbm_hidden(model, &chain->batch, hidden);
    double labels[LABELS] = {0}, units[UNITS] = {0}, total = 0;
    for (int i = 0; i < LABELS * STATES; i++) {
        double weight = exp(-energy(model, with(with(c, LABEL, i / STATES), HIDDEN, i % STATES)));
        total += weight;
        labels[i / STATES] += weight;
        for (int k = 0; k < UNITS; k++)
            units[k] += weight * (i >> k & 1);
    }
    for (int l = 0; l < LABELS; l++)
        assert_near(chain->batch.posterior[l] * total / labels[l], 1, 1e-4);
    for (int k = 0; k < UNITS; k++)
        assert_near(hidden[k], units[k] / total, 1e-5);
    spell(c.of[HIDDEN], hidden);
    kg_rebuild(model, hidden, chain);
    for (int i = 0; i < INPUTS; i++) {
        double on = 0;
        for (int image = 0; image < IMAGES; image++)
            on += chance(model, c, Y, image) * (image >> i & 1);
        assert_near(chain->y[i], on, 1e-5);
    }
}

static void equation_3_and_the_other_conditionals_match_enumeration(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_chain chain = kg_chain_alloc(&arena, SIZES, 1);
    for (int seed = 1; seed <= 8; seed++) {
        kg_cfgrbm model = make_model(&arena, seed, 0.15f * (float)seed);
        for (int pair = 0; pair < IMAGES * IMAGES; pair++)
            check_inference(&model, &chain,
                            (config){{pair / IMAGES, pair % IMAGES, (pair + seed) % STATES, 0}});
    }
    kg_arena_free(&arena);
}

// The energy is linear in each parameter, so any difference gives its slope.
static void add_mean_gradient(const kg_cfgrbm *model, config c, double weight, double *derivative) {
    for (int hidden = 0; hidden < STATES; hidden++) {
        config full = with(c, HIDDEN, hidden);
        double share = weight * chance(model, c, HIDDEN, hidden), base = energy(model, full);
        for (int i = 0; i < model->parameter_count; i++) {
            float kept = model->parameters[i];
            model->parameters[i] += 1;
            derivative[i] += share * (energy(model, full) - base);
            model->parameters[i] = kept;
        }
    }
}

static double chance_of_images(const kg_cfgrbm *model, kg_strategy strategy, config from, int x,
                               int y) {
    double x_alone = chance(model, from, X, x), y_alone = chance(model, from, Y, y);
    if (strategy == KG_JOINT)
        return (x_alone * chance(model, with(from, X, x), Y, y) +
                y_alone * chance(model, with(from, Y, y), X, x)) /
               2;
    return y_alone * (strategy == KG_SYMMETRIC ? x_alone : x == from.of[X]);
}

static void expect_gradient(const kg_cfgrbm *model, kg_strategy strategy, config data,
                            double *derivative) {
    add_mean_gradient(model, data, 1, derivative);
    for (int i = 0; i < IMAGES * IMAGES * LABELS; i++) {
        config drawn = {{i % IMAGES, i / IMAGES % IMAGES, 0, i / IMAGES / IMAGES}};
        double weight = 0;
        for (int hidden = 0; hidden < STATES; hidden++) {
            config from = with(data, HIDDEN, hidden);
            weight += chance(model, data, HIDDEN, hidden) *
                      chance(model, from, LABEL, drawn.of[LABEL]) *
                      chance_of_images(model, strategy, from, drawn.of[X], drawn.of[Y]);
        }
        add_mean_gradient(model, drawn, -weight, derivative);
    }
}

static void each_strategy_has_the_mean_gradient_of_its_definition(void **state) {
    (void)state;
    enum { PAIRS = 8, ROUNDS = 10000, STRATEGIES = KG_JOINT + 1 };
    const double tolerance = 0.02;
    kg_arena arena = {0};
    kg_cfgrbm model = make_model(&arena, 3, 0.8f);
    model.y_bias[1] = -4.5f; // Such a pixel is drawn by a shorter route.
    kg_chain chain = kg_chain_alloc(&arena, SIZES, PAIRS);
    const config data = {{3, 5, 0, 1}};
    float x[PAIRS][INPUTS], y[PAIRS][INPUTS];
    int labels[PAIRS];
    for (int n = 0; n < PAIRS; n++) {
        spell(data.of[X], x[n]);
        spell(data.of[Y], y[n]);
        labels[n] = data.of[LABEL];
    }
    double *expected[STRATEGIES];
    for (int strategy = 0; strategy < STRATEGIES; strategy++) {
        expected[strategy] = kg_arena_alloc(&arena, model.parameter_count, sizeof(double));
        expect_gradient(&model, strategy, data, expected[strategy]);
        kg_cfgrbm gradient = kg_cfgrbm_alloc(&arena, SIZES);
        kg_random random = {1};
        for (int round = 0; round < ROUNDS; round++)
            kg_contrast(&model, x[0], y[0], labels, strategy, 1.0f / (PAIRS * ROUNDS), &random,
                        &chain, &gradient);
        for (int i = 0; i < model.parameter_count; i++)
            assert_near(gradient.parameters[i], expected[strategy][i], tolerance);
    }
    // None could have passed for another.
    for (int strategy = 0; strategy < STRATEGIES; strategy++) {
        double gap = 0;
        for (int i = 0; i < model.parameter_count; i++)
            gap = fmax(gap, fabs(expected[strategy][i] - expected[(strategy + 1) % STRATEGIES][i]));
        assert_true(gap > 2 * tolerance);
    }
    kg_arena_free(&arena);
}

static void the_norm_constraint_shortens_only_long_filters(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_cfgrbm model = kg_cfgrbm_alloc(&arena, SIZES);
    float *first = model.gate.u, *last = model.gate.v + (FACTORS - 1) * INPUTS;
    first[0] = last[1] = 3;
    first[1] = last[2] = -4;
    model.gate.v[0] = 1.5f;
    kg_cfgrbm_bound_filters(&model, 2);
    assert_near(first[0], 1.2, 1e-6);
    assert_near(last[2], -1.6, 1e-6);
    assert_near(model.gate.v[0], 1.5, 0);
    kg_arena_free(&arena);
}

static void separation_is_measured_rightly(void **state) {
    (void)state;
    enum { COUNT = 150 };
    // Couples along a line, whose members lie 2 apart, across it.
    float points[COUNT][2];
    uint8_t sides[COUNT];
    for (int n = 0; n < COUNT; n++) {
        sides[n] = n % 2;
        points[n][0] = 1.5f * (float)(n - n % 2);
        points[n][1] = 2.0f * (float)sides[n];
    }
    kg_arena arena = {0};
    const int *nearest = kg_nearest_others(points[0], COUNT, 2, &arena);
    for (int n = 0; n < COUNT; n++)
        assert_int_equal(nearest[n], n ^ 1);
    // The first two couples vary by 2.25 along the line, and by 1 across it.
    assert_near(kg_variance_between(points[0], sides, 4, 2, 3), 1 / 3.25, 1e-6);
    kg_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equation_3_and_the_other_conditionals_match_enumeration),
        cmocka_unit_test(each_strategy_has_the_mean_gradient_of_its_definition),
        cmocka_unit_test(the_norm_constraint_shortens_only_long_filters),
        cmocka_unit_test(separation_is_measured_rightly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
