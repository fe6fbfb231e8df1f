#include "models/core/cfgrbm.h"

#include "common/numbers.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { UNITS_BETWEEN_RESCALES = 64 };

kg_cfgrbm kg_cfgrbm_view(float *parameters, kg_cfgrbm_sizes sizes) {
    int gate_count = kg_gate_parameter_count(sizes.inputs, sizes.factors, sizes.units);
    kg_cfgrbm model = {.sizes = sizes,
                       .parameter_count = gate_count + sizes.labels * (sizes.units + 1) +
                                          (sizes.visible_biases ? 2 * sizes.inputs : 0),
                       .parameters = parameters};
    if (!parameters)
        return model;
    model.gate = kg_gate_view(parameters, sizes.inputs, sizes.factors, sizes.units);
    model.label_weights = parameters + gate_count;
    model.label_bias = model.label_weights + sizes.labels * sizes.units;
    if (sizes.visible_biases) {
        model.x_bias = model.label_bias + sizes.labels;
        model.y_bias = model.x_bias + sizes.inputs;
    }
    return model;
}

kg_cfgrbm kg_cfgrbm_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes) {
    return kg_cfgrbm_view(kg_arena_floats(arena, kg_cfgrbm_view(NULL, sizes).parameter_count),
                          sizes);
}

int kg_cfgrbm_tensors(kg_cfgrbm *model, kg_tensor tensors[KG_CFGRBM_MOST_TENSORS]) {
    kg_cfgrbm_sizes sizes = model->sizes;
    kg_tensor list[KG_CFGRBM_MOST_TENSORS] = {
        {"x_filters", sizes.factors, sizes.inputs, model->gate.u},
        {"y_filters", sizes.factors, sizes.inputs, model->gate.v},
        {"pooling", sizes.units, sizes.factors, model->gate.w},
        {"unit_bias", 1, sizes.units, model->gate.bias},
        {"label_weights", sizes.labels, sizes.units, model->label_weights},
        {"label_bias", 1, sizes.labels, model->label_bias},
        {"contrast_floor", 1, 1, &model->contrast_floor},
        {"x_bias", 1, sizes.inputs, model->x_bias},
        {"y_bias", 1, sizes.inputs, model->y_bias},
    };
    memcpy(tensors, list, sizeof list);
    return KG_CFGRBM_MOST_TENSORS - (sizes.visible_biases ? 0 : 2);
}

void kg_cfgrbm_bound_labels(const kg_cfgrbm *model) {
    const float bound = KG_CFGRBM_LARGEST_LABEL_WEIGHT;
    for (int i = 0; i < model->sizes.labels * model->sizes.units; i++)
        model->label_weights[i] = kg_clampf(model->label_weights[i], -bound, bound);
    for (int l = 0; l < model->sizes.labels; l++)
        model->label_bias[l] = kg_clampf(model->label_bias[l], -2 * bound, 2 * bound);
}

void kg_cfgrbm_bound_filters(const kg_cfgrbm *model, float longest) {
    int inputs = model->sizes.inputs;
    for (int f = 0; f < 2 * model->sizes.factors; f++) {
        float *filter = (f % 2 ? model->gate.v : model->gate.u) + f / 2 * inputs;
        float length = sqrtf(cblas_sdot(inputs, filter, 1, filter, 1));
        if (length > longest)
            cblas_sscal(inputs, longest / length, filter, 1);
    }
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
        .drive_gradient = kg_arena_floats(arena, units),
        .odds = kg_arena_floats(arena, weights),
        .unit_odds = kg_arena_alloc(arena, weights, sizeof(double)),
        .products = kg_arena_alloc(arena, sizes.labels, sizeof(double)),
        .posterior = kg_arena_floats(arena, (size_t)count * sizes.labels),
    };
    kg_gate_factors *sets[] = {&batch.factors, &batch.factor_gradients};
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
                               float *gradients, int count) {
    for (int n = 0; n < count; n++, normalised += factors, gradients += factors) {
        float along = cblas_sdot(factors, normalised, 1, gradients, 1) / factors, scale = scales[n];
        for (int f = 0; f < factors; f++)
            gradients[f] = scale * (gradients[f] - along * normalised[f]);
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

// A unit's chance of being on, once the label is known.
static float on_given_label(float on, float off, float odds) {
    return on * odds / (off + on * odds);
}

void kg_cfgrbm_hidden(const kg_cfgrbm *model, const kg_cfgrbm_batch *batch, float *hidden) {
    int units = model->sizes.units, labels = model->sizes.labels;
    memset(hidden, 0, sizeof(float) * batch->count * units);
    for (int n = 0; n < batch->count; n++, hidden += units)
        for (int l = 0; l < labels; l++) {
            const float *on = batch->on + n * units, *off = batch->off + n * units;
            float chance = batch->posterior[n * labels + l];
            for (int k = 0; k < units; k++)
                hidden[k] += chance * on_given_label(on[k], off[k], batch->odds[l * units + k]);
        }
}

static void add_label_gradient(int units, float derivative, const float *on, const float *off,
                               const float *odds, float *restrict drive_gradient,
                               float *restrict weight_gradient) {
    for (int k = 0; k < units; k++) {
        float share = derivative * on_given_label(on[k], off[k], odds[k]);
        drive_gradient[k] += share;
        weight_gradient[k] += share;
    }
}

void kg_cfgrbm_backward(const kg_cfgrbm *model, const float *x, const float *y,
                        const kg_cfgrbm_batch *batch, const float *score_gradient,
                        const kg_cfgrbm *gradient) {
    int count = batch->count, units = model->sizes.units, labels = model->sizes.labels;
    memset(batch->drive_gradient, 0, sizeof(float) * count * units);
    for (int n = 0; n < count; n++)
        for (int l = 0; l < labels; l++) {
            gradient->label_bias[l] += score_gradient[n * labels + l];
            add_label_gradient(units, score_gradient[n * labels + l], batch->on + n * units,
                               batch->off + n * units, batch->odds + l * units,
                               batch->drive_gradient + n * units,
                               gradient->label_weights + l * units);
        }
    const kg_gate_factors *gradients = &batch->factor_gradients;
    kg_gate_pool_backward(&model->gate, &batch->factors, batch->drive_gradient, count,
                          &gradient->gate, gradients);
    if (model->contrast_floor > 0) {
        int factors = model->sizes.factors;
        normalise_backward(factors, batch->factors.ux, batch->x_scale, gradients->ux, count);
        normalise_backward(factors, batch->factors.vy, batch->y_scale, gradients->vy, count);
    }
    kg_gate_filter_backward(&model->gate, x, y, gradients, count, &gradient->gate, NULL, NULL);
}
