#include "models/papers/contrastive.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <string.h>

kg_chain kg_chain_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes, int count) {
    size_t pairs = count;
    return (kg_chain){.batch = kg_cfgrbm_batch_alloc(arena, sizes, count),
                      .hidden = kg_arena_floats(arena, pairs * sizes.units),
                      .gains = kg_arena_floats(arena, pairs * sizes.factors),
                      .x = kg_arena_floats(arena, pairs * sizes.inputs),
                      .y = kg_arena_floats(arena, pairs * sizes.inputs),
                      .label_scores = kg_arena_floats(arena, pairs * sizes.labels),
                      .labels = kg_arena_alloc(arena, pairs, sizeof(int))};
}

// The clamp keeps slow denormals out of the products.
static float chance_of(float drive) {
    return 1 / (1 + expf(-kg_clampf(drive, -30, 30)));
}

// Most pixels are all but surely off, and need no exponential to tell: chance_of(-4) is 0.018.
static void draw_pixels(float *drives, int count, kg_random *random) {
    for (int i = 0; i < count; i++) {
        float draw = kg_random_between(random, 0, 1);
        drives[i] = (drives[i] > -4 || draw < 0.02f) && draw < chance_of(drives[i]);
    }
}

// The input to one image's pixels, from the other image's factor responses.
static void drive_pixels(const kg_cfgrbm *model, const kg_chain *chain, const float *responses,
                         const float *filters, const float *bias, float *drives) {
    int count = chain->batch.count, inputs = model->sizes.inputs, factors = model->sizes.factors;
    float *gated = chain->batch.factors.product;
    for (int i = 0; i < count * factors; i++)
        gated[i] = chain->gains[i] * responses[i];
    for (int n = 0; n < count; n++)
        memcpy(drives + n * inputs, bias, inputs * sizeof(float));
    kg_multiply(drives, 1, gated, filters, count, factors, inputs);
}

static void find_gains(const kg_cfgrbm *model, const float *hidden, const kg_chain *chain) {
    kg_multiply(chain->gains, 0, hidden, model->gate.w, chain->batch.count, model->sizes.units,
                model->sizes.factors);
}

void kg_rebuild(const kg_cfgrbm *model, const float *hidden, const kg_chain *chain) {
    find_gains(model, hidden, chain);
    drive_pixels(model, chain, chain->batch.factors.ux, model->gate.v, model->y_bias, chain->y);
    for (int i = 0; i < chain->batch.count * model->sizes.inputs; i++)
        chain->y[i] = chance_of(chain->y[i]);
}

// One of the two images, as the negative phase draws it.
typedef struct {
    const float *filters, *bias;
    float *pixels, *responses;
} side;

static void draw_side(const kg_cfgrbm *model, const kg_chain *chain, side drawn, side given,
                      kg_random *random) {
    drive_pixels(model, chain, given.responses, drawn.filters, drawn.bias, drawn.pixels);
    draw_pixels(drawn.pixels, chain->batch.count * model->sizes.inputs, random);
}

static void filter_side(const kg_cfgrbm *model, const kg_chain *chain, side drawn) {
    kg_multiply_by_transpose(drawn.responses, 0, drawn.pixels, drawn.filters, chain->batch.count,
                             model->sizes.inputs, model->sizes.factors);
}

// Replaces the data's factor responses with those of what it draws.
static void draw_images(const kg_cfgrbm *model, const kg_chain *chain, kg_strategy strategy,
                        kg_random *random) {
    const side sides[] = {{model->gate.v, model->y_bias, chain->y, chain->batch.factors.vy},
                          {model->gate.u, model->x_bias, chain->x, chain->batch.factors.ux}};
    bool x_first = strategy == KG_JOINT && kg_random_chance(random, 0.5f);
    side first = sides[x_first], second = sides[!x_first];
    draw_side(model, chain, first, second, random);
    if (strategy == KG_SYMMETRIC)
        draw_side(model, chain, second, first, random);
    filter_side(model, chain, first);
    if (strategy == KG_JOINT)
        draw_side(model, chain, second, first, random);
    if (strategy != KG_CONDITIONAL)
        filter_side(model, chain, second);
}

// The highest score, after Gumbel noise, is a draw from their softmax.
static void draw_labels(const kg_cfgrbm *model, const kg_chain *chain, kg_random *random) {
    int count = chain->batch.count, labels = model->sizes.labels;
    kg_multiply_by_transpose(chain->label_scores, 0, chain->hidden, model->label_weights, count,
                             model->sizes.units, labels);
    for (int n = 0; n < count; n++) {
        float *scores = chain->label_scores + n * labels;
        chain->labels[n] = 0;
        for (int l = 0; l < labels; l++) {
            scores[l] += model->label_bias[l] - logf(-logf(kg_random_between(random, 0, 1)));
            if (scores[l] > scores[chain->labels[n]])
                chain->labels[n] = l;
        }
    }
}

// Fills `hidden` with p(h | x, y, label), and takes `weight` times the gradient of the energy from
// `gradient`.
static void run_phase(const kg_cfgrbm *model, const float *x, const float *y, const int *labels,
                      float weight, const kg_chain *chain, const kg_cfgrbm *gradient) {
    const kg_cfgrbm_batch *batch = &chain->batch;
    int count = batch->count, inputs = model->sizes.inputs, units = model->sizes.units;
    kg_gate_pool(&model->gate, &batch->factors, count, chain->hidden);
    for (int n = 0; n < count; n++) {
        float *hidden = chain->hidden + n * units, *derivative = batch->drive_gradient + n * units;
        for (int k = 0; k < units; k++) {
            hidden[k] = chance_of(hidden[k] + model->label_weights[labels[n] * units + k]);
            derivative[k] = weight * hidden[k];
        }
        cblas_saxpy(inputs, weight, x + n * inputs, 1, gradient->x_bias, 1);
        cblas_saxpy(inputs, weight, y + n * inputs, 1, gradient->y_bias, 1);
        // A lone label says nothing, and its weights would only be a second bias.
        if (model->sizes.labels > 1) {
            cblas_saxpy(units, 1, derivative, 1, gradient->label_weights + labels[n] * units, 1);
            gradient->label_bias[labels[n]] += weight;
        }
    }
    kg_gate_pool_backward(&model->gate, &batch->factors, batch->drive_gradient, count,
                          &gradient->gate, &batch->factor_gradients);
    kg_gate_filter_backward(&model->gate, x, y, &batch->factor_gradients, count, &gradient->gate,
                            NULL, NULL);
}

float kg_contrast(const kg_cfgrbm *model, const float *x, const float *y, const int *labels,
                  kg_strategy strategy, float weight, kg_random *random, const kg_chain *chain,
                  const kg_cfgrbm *gradient) {
    int count = chain->batch.count;
    kg_gate_filter(&model->gate, x, y, count, &chain->batch.factors);
    run_phase(model, x, y, labels, -weight, chain, gradient);
    for (int i = 0; i < count * model->sizes.units; i++)
        chain->hidden[i] = kg_random_chance(random, chain->hidden[i]);
    find_gains(model, chain->hidden, chain);
    draw_images(model, chain, strategy, random);
    draw_labels(model, chain, random);
    run_phase(model, strategy == KG_CONDITIONAL ? x : chain->x, chain->y, chain->labels, weight,
              chain, gradient);
    int wrong = 0;
    for (int i = 0; i < count * model->sizes.inputs; i++)
        wrong += chain->y[i] != y[i];
    return (float)wrong;
}
