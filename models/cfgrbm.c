#include "models/cfgrbm.h"

#include "common/numbers.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { UNITS_BETWEEN_RESCALES = 64 };

kg_cfgrbm kg_cfgrbm_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes) {
    int gate_count = kg_gate_parameter_count(sizes.inputs, sizes.factors, sizes.units);
    kg_cfgrbm model = {.sizes = sizes,
                       .parameter_count = gate_count + sizes.labels * (sizes.units + 1)};
    model.parameters = kg_arena_floats(arena, model.parameter_count);
    if (model.parameters) {
        model.gate = kg_gate_view(model.parameters, sizes.inputs, sizes.factors, sizes.units);
        model.label_weights = model.parameters + gate_count;
        model.label_bias = model.label_weights + sizes.labels * sizes.units;
    }
    return model;
}

void kg_cfgrbm_tensors(kg_cfgrbm *model, kg_tensor tensors[KG_CFGRBM_TENSORS]) {
    kg_cfgrbm_sizes sizes = model->sizes;
    kg_tensor list[KG_CFGRBM_TENSORS] = {
        {"x_filters", sizes.factors, sizes.inputs, model->gate.u},
        {"y_filters", sizes.factors, sizes.inputs, model->gate.v},
        {"pooling", sizes.units, sizes.factors, model->gate.w},
        {"unit_bias", 1, sizes.units, model->gate.bias},
        {"label_weights", sizes.labels, sizes.units, model->label_weights},
        {"label_bias", 1, sizes.labels, model->label_bias},
        {"contrast_floor", 1, 1, &model->contrast_floor},
    };
    memcpy(tensors, list, sizeof list);
}

kg_cfgrbm_batch kg_cfgrbm_batch_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes, int count) {
    size_t factors = (size_t)count * sizes.factors, units = (size_t)count * sizes.units;
    size_t weights = (size_t)sizes.labels * sizes.units;
    kg_cfgrbm_batch batch = {
        .count = count,
        .x_scale = kg_arena_floats(arena, count),
        .y_scale = kg_arena_floats(arena, count),
        .on = kg_arena_floats(arena, units),
        .off = kg_arena_floats(arena, units),
        .drive_slope = kg_arena_floats(arena, units),
        .odds = kg_arena_floats(arena, weights),
        .unit_odds = kg_arena_alloc(arena, weights, sizeof(double)),
        .products = kg_arena_alloc(arena, sizes.labels, sizeof(double)),
        .posterior = kg_arena_floats(arena, (size_t)count * sizes.labels),
    };
    kg_gate_factors *sets[] = {&batch.factors, &batch.factor_slopes};
    for (int i = 0; i < KG_COUNT(sets); i++)
        *sets[i] =
            (kg_gate_factors){kg_arena_floats(arena, factors), kg_arena_floats(arena, factors),
                              kg_arena_floats(arena, factors)};
    return batch;
}

static void normalise(const kg_cfgrbm *model, float *responses, float *scales, int count) {
    int factors = model->sizes.factors;
    for (int n = 0; n < count; n++, responses += factors) {
        float energy = cblas_sdot(factors, responses, 1, responses, 1) / factors;
        scales[n] = 1 / sqrtf(energy + model->contrast_floor);
        cblas_sscal(factors, scales[n], responses, 1);
    }
}

static void normalise_backward(int factors, const float *normalised, const float *scales,
                               float *slopes, int count) {
    for (int n = 0; n < count; n++, normalised += factors, slopes += factors) {
        float along = cblas_sdot(factors, normalised, 1, slopes, 1) / factors, scale = scales[n];
        for (int f = 0; f < factors; f++)
            slopes[f] = scale * (slopes[f] - along * normalised[f]);
    }
}

// Equation 3, with each unit's factor divided by 1 + exp(drive), which no label changes.
static void infer_labels(const kg_cfgrbm *model, const kg_cfgrbm_batch *batch, const float *on,
                         const float *off, float *posterior) {
    int units = model->sizes.units, labels = model->sizes.labels;
    double *restrict products = batch->products;
    for (int l = 0; l < labels; l++)
        products[l] = expf(model->label_bias[l]);
    for (int first = 0; first < units; first += UNITS_BETWEEN_RESCALES) {
        for (int k = first; k < kg_min(first + UNITS_BETWEEN_RESCALES, units); k++) {
            const double *odds = batch->unit_odds + k * labels;
            for (int l = 0; l < labels; l++)
                products[l] *= off[k] + on[k] * odds[l];
        }
        double total = 0;
        for (int l = 0; l < labels; l++)
            total += products[l];
        for (int l = 0; l < labels; l++)
            products[l] /= total;
    }
    for (int l = 0; l < labels; l++)
        posterior[l] = (float)(products[l] + 1e-20);
}

void kg_cfgrbm_infer(const kg_cfgrbm *model, const float *x, const float *y,
                     const kg_cfgrbm_batch *batch) {
    int count = batch->count, units = model->sizes.units, labels = model->sizes.labels;
    kg_gate_filter(&model->gate, x, y, count, &batch->factors);
    if (model->contrast_floor > 0) {
        normalise(model, batch->factors.ux, batch->x_scale, count);
        normalise(model, batch->factors.vy, batch->y_scale, count);
    }
    kg_gate_pool(&model->gate, &batch->factors, count, batch->on);
    for (int i = 0; i < count * units; i++) {
        float odds_off = expf(-kg_clampf(batch->on[i], -30, 30));
        batch->on[i] = 1 / (1 + odds_off);
        batch->off[i] = odds_off * batch->on[i];
    }
    for (int l = 0; l < labels; l++)
        for (int k = 0; k < units; k++)
            batch->unit_odds[k * labels + l] = batch->odds[l * units + k] =
                expf(model->label_weights[l * units + k]);
    for (int n = 0; n < count; n++)
        infer_labels(model, batch, batch->on + n * units, batch->off + n * units,
                     batch->posterior + n * labels);
}

static void add_label_slope(int units, float slope, const float *on, const float *off,
                            const float *odds, float *restrict drive_slope,
                            float *restrict weight_slope) {
    for (int k = 0; k < units; k++) {
        float share = slope * on[k] * odds[k] / (off[k] + on[k] * odds[k]);
        drive_slope[k] += share;
        weight_slope[k] += share;
    }
}

void kg_cfgrbm_backward(const kg_cfgrbm *model, const float *x, const float *y,
                        const kg_cfgrbm_batch *batch, const float *score_slope,
                        const kg_cfgrbm *gradient) {
    int count = batch->count, units = model->sizes.units, labels = model->sizes.labels;
    memset(batch->drive_slope, 0, sizeof(float) * count * units);
    for (int n = 0; n < count; n++)
        for (int l = 0; l < labels; l++) {
            gradient->label_bias[l] += score_slope[n * labels + l];
            add_label_slope(units, score_slope[n * labels + l], batch->on + n * units,
                            batch->off + n * units, batch->odds + l * units,
                            batch->drive_slope + n * units, gradient->label_weights + l * units);
        }
    const kg_gate_factors *slopes = &batch->factor_slopes;
    kg_gate_pool_backward(&model->gate, &batch->factors, batch->drive_slope, count, &gradient->gate,
                          slopes);
    if (model->contrast_floor > 0) {
        int factors = model->sizes.factors;
        normalise_backward(factors, batch->factors.ux, batch->x_scale, slopes->ux, count);
        normalise_backward(factors, batch->factors.vy, batch->y_scale, slopes->vy, count);
    }
    kg_gate_filter_backward(&model->gate, x, y, slopes, count, &gradient->gate, NULL, NULL);
}
