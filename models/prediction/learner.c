#include "models/prediction/learner.h"

#include "models/core/matrix.h"

#include <string.h>

KG_KERNEL_CHOOSER(kg_vector_row_kernels, kg_vector_row_kernels_for)

// Examples are crops, where far more of the picture is near an edge than in a whole frame.
enum { EDGE = 16 };
static const float EDGE_WEIGHT = 0.25f;
// Rounding to grey levels, and the floor under the reported error.
static const float LEAST_ERROR = 0.2f;
static const float DECIBELS = 4.3429448f; // To a natural logarithm.

struct kg_learner {
    const kg_predictor_model *model;
    const kg_painting_kernels *painting;
    const kg_painting_gradient_kernels *gradients;
    const kg_vector_row_kernels *vectors;
    int control_count;
    int count, *cells, *origins; // The active cells, one for each row of the arrays below.
    bool *has_earlier;
    kg_rollout rollout;
    kg_decoding decoding;
    kg_reconstruction reconstructions[2];
    float *patches, *changes, *whitened;
    float *controls[KG_LONGEST_HORIZON], *control_gradients, *product_gradients;
    kg_canvas canvas;
    kg_band band;
    kg_sheet retouched_gradient;
    kg_splat *splat_gradients;
    float *displacement_gradients; // x and y: a step moves every later picture too.
    float *emphasis, *squares;     // For each column.
};

kg_learner *kg_learner_alloc(kg_arena *arena, const kg_predictor_model *model, int width,
                             int height, int horizon, kg_cpu cpu) {
    int columns = kg_divide_up(width, KG_CELL), rows = kg_divide_up(height, KG_CELL);
    int cells = columns * rows;
    kg_learner *learner = kg_arena_alloc(arena, 1, sizeof *learner);
    if (!learner)
        return NULL;
    *learner = (kg_learner){
        .model = model,
        .control_count = model->controls,
        .painting = kg_painting_kernels_for(cpu),
        .gradients = kg_painting_gradient_kernels_for(cpu),
        .vectors = kg_vector_row_kernels_for(cpu),
        .product_gradients =
            kg_arena_floats(arena, (size_t)cells * KG_VECTOR_PRODUCTS * KG_MOST_VECTOR_FACTORS),
        .cells = kg_arena_alloc(arena, cells, sizeof(int)),
        .origins = kg_arena_alloc(arena, cells, sizeof(int)),
        .has_earlier = kg_arena_alloc(arena, cells, sizeof(bool)),
        .rollout = kg_rollout_alloc(arena, model->shape, cells, horizon),
        .decoding = kg_decoding_alloc(arena, model->shape.first, cells),
        .reconstructions = {kg_reconstruction_alloc(arena, model->shape.first, cells),
                            kg_reconstruction_alloc(arena, model->shape.second, cells)},
        .patches = kg_arena_floats(arena, (size_t)cells * KG_CELL_PIXELS),
        .changes = kg_arena_floats(arena, (size_t)cells * KG_CELL_PIXELS),
        .whitened = kg_arena_floats(arena, (size_t)cells * model->sizes.components),
        .control_gradients = kg_arena_floats(arena, (size_t)cells * model->controls),
        .canvas = kg_canvas_alloc(arena, columns, rows, !model->sizes.lags),
        .band = kg_band_alloc(arena, columns, rows * KG_CELL),
        .retouched_gradient = kg_sheet_alloc(arena, columns * KG_CELL, rows * KG_CELL),
        .splat_gradients = kg_arena_alloc(arena, cells, sizeof(kg_splat)),
        .displacement_gradients = kg_arena_floats(arena, (size_t)cells * 2),
        .emphasis = kg_arena_floats(arena, width),
        .squares = kg_arena_floats(arena, width)};
    for (int step = 0; step < horizon; step++)
        learner->controls[step] = kg_arena_floats(arena, (size_t)cells * model->controls);
    for (int x = 0; learner->emphasis && x < width; x++)
        learner->emphasis[x] = x < EDGE || x >= width - EDGE ? EDGE_WEIGHT : 1;
    return learner;
}

// ---- From observations to mappings ----

void kg_normalised_patches(const kg_observation *seen, int cell, float patch[KG_CELL_PIXELS],
                           float change[KG_CELL_PIXELS]) {
    uint8_t pixels[KG_CELL_PIXELS], changes[KG_CELL_PIXELS];
    const uint8_t *corner = kg_cell_corner(&seen->luma, seen->columns, cell);
    const uint8_t *changed = kg_cell_corner(&seen->change, seen->columns, cell);
    for (int y = 0; y < KG_CELL; y++) {
        memcpy(pixels + y * KG_CELL, corner + y * seen->luma.stride, KG_CELL);
        memcpy(changes + y * KG_CELL, changed + y * seen->change.stride, KG_CELL);
    }
    float patch_scale = *kg_observed(seen, KG_FEATURE_PATCH_SCALE, cell);
    float change_scale = *kg_observed(seen, KG_FEATURE_CHANGE_SCALE, cell);
    for (int i = 0; i < KG_CELL_PIXELS; i++)
        patch[i] = (float)(pixels[i] - KG_UNCHANGED_LEVEL) * patch_scale;
    for (int i = 0; i < KG_CELL_PIXELS; i++)
        change[i] = (float)(changes[i] - KG_UNCHANGED_LEVEL) * change_scale;
}

static void load_side_inputs(const kg_learner *learner, const kg_observation *seen,
                             const int *cells, int layer, float *rows) {
    kg_side_inputs side = kg_predictor_side_inputs(learner->model, layer);
    int pitch = side.vector_products + side.lag_products + side.feature_count;
    learner->vectors->multiply(&learner->model->weights.vector_factors[layer],
                               &(kg_cell_rows){seen, cells, learner->count, pitch, rows});
    for (int n = 0; n < learner->count; n++) {
        float *row = rows + n * pitch + side.vector_products;
        if (side.lag_products)
            memcpy(row, seen->lag_products + (size_t)cells[n] * KG_LAG_PRODUCTS,
                   sizeof(float[KG_LAG_PRODUCTS]));
        const float *features = kg_observed(seen, 0, cells[n]);
        for (int i = 0; i < side.feature_count; i++)
            row[side.lag_products + i] =
                (features[side.features[i] * KG_CELL_GROUP] - side.mean[i]) * side.scale[i];
    }
}

static void load_inputs(const kg_learner *learner, const kg_observation *seen, const int *cells,
                        const kg_encoding *encoding) {
    for (int n = 0; n < learner->count; n++)
        kg_normalised_patches(seen, cells[n], learner->patches + n * KG_CELL_PIXELS,
                              learner->changes + n * KG_CELL_PIXELS);
    kg_whiten(&learner->model->patches, learner->patches, learner->count, encoding->x);
    kg_whiten(&learner->model->changes, learner->changes, learner->count, encoding->y);
    load_side_inputs(learner, seen, cells, 0, encoding->context);
}

static void choose_cells(kg_learner *learner, const kg_observation *seen) {
    learner->count = 0;
    for (int cell = 0; cell < seen->cells; cell++) {
        if (!seen->active[cell])
            continue;
        learner->has_earlier[learner->count] = seen->origins[cell] >= 0;
        learner->origins[learner->count] = kg_max(seen->origins[cell], 0);
        learner->cells[learner->count++] = cell;
    }
}

static void encode(const kg_learner *learner, const kg_example *example) {
    const kg_hgae *hgae = &learner->model->weights.hgae;
    const kg_rollout *rollout = &learner->rollout;
    int units = hgae->first.gate.units;
    load_inputs(learner, example->latest, learner->cells, &rollout->latest);
    kg_gae_encode(&hgae->first, &rollout->latest, learner->count);
    if (!kg_hgae_has_second_layer(hgae))
        return;
    load_inputs(learner, example->earlier, learner->origins, &rollout->earlier);
    kg_gae_encode(&hgae->first, &rollout->earlier, learner->count);
    for (int n = 0; n < learner->count; n++)
        if (!learner->has_earlier[n])
            memset(rollout->earlier.mapping + n * units, 0, units * sizeof(float));
    load_side_inputs(learner, example->latest, learner->cells, 1, rollout->second.context);
}

float kg_learner_reconstruct(kg_learner *learner, const kg_example *example, int layer,
                             float *gradient) {
    const kg_hgae *hgae = &learner->model->weights.hgae;
    kg_hgae gradients = kg_predictor_view(learner->model, gradient).hgae;
    const kg_rollout *rollout = &learner->rollout;
    choose_cells(learner, example->latest);
    if (!learner->count)
        return 0;
    if (layer == 0) {
        load_inputs(learner, example->latest, learner->cells, &rollout->latest);
        return kg_gae_reconstruct(&hgae->first, &rollout->latest, learner->count,
                                  &learner->reconstructions[0], &gradients.first);
    }
    encode(learner, example);
    kg_hgae_pair_mappings(hgae, rollout, learner->count);
    return kg_gae_reconstruct(&hgae->second, &rollout->second, learner->count,
                              &learner->reconstructions[1], &gradients.second);
}

// ---- From mappings to pictures ----

static void find_controls(kg_learner *learner, const kg_example *example) {
    const kg_predictor_weights *weights = &learner->model->weights;
    choose_cells(learner, example->latest);
    encode(learner, example);
    kg_hgae_roll(&weights->hgae, &learner->rollout, learner->count, example->horizon);
    for (int step = 0; step < example->horizon; step++) {
        float *controls = learner->controls[step];
        for (int n = 0; n < learner->count; n++)
            memcpy(controls + n * learner->control_count, weights->defaults,
                   learner->control_count * sizeof(float));
        kg_multiply_by_transpose(controls, 1, learner->rollout.steps[step].mapping,
                                 weights->readout, learner->count, learner->model->sizes.units,
                                 learner->control_count);
    }
    learner->canvas.source = example->latest->luma;
    learner->painting->prime(&learner->canvas);
    for (int cell = 0; cell < example->latest->cells; cell++) {
        if (!example->latest->active[cell]) {
            learner->canvas.splats[cell] = KG_RESTING;
            learner->painting->copy_cell(&learner->canvas, cell);
        }
    }
}

static kg_splat aim(const kg_learner *learner, const kg_example *example, int last_step, int n) {
    const float *controls = learner->controls[last_step] + n * learner->control_count;
    kg_splat splat = {.importance = kg_importance_of(controls[KG_CONTROL_IMPORTANCE]),
                      .stay = KG_STAY_SCALE * kg_importance_of(controls[KG_CONTROL_STAY])};
    for (int i = 0; i < kg_predictor_vectors(learner->model); i++) {
        float share = 0;
        for (int step = 0; step <= last_step; step++)
            share += example->time_scales[step] *
                     learner->controls[step][n * learner->control_count + KG_CONTROL_VECTORS + i];
        const float *u =
            kg_observed(example->latest, KG_FEATURE_VECTORS + 2 * i, learner->cells[n]);
        splat.x += share * u[0];
        splat.y += share * u[KG_CELL_GROUP];
    }
    for (int step = 0; step <= last_step; step++) {
        splat.x += learner->controls[step][n * learner->control_count + KG_CONTROL_NUDGE_X];
        splat.y += learner->controls[step][n * learner->control_count + KG_CONTROL_NUDGE_Y];
    }
    splat.x = kg_clampf(splat.x, -KG_LARGEST_SIDE, KG_LARGEST_SIDE);
    splat.y = kg_clampf(splat.y, -KG_LARGEST_SIDE, KG_LARGEST_SIDE);
    return splat;
}

// Gives each row of `whitened` the contrast of its cell's last change. It is its own transpose.
static void restore_contrast(const kg_learner *learner, const kg_observation *seen) {
    int components = learner->model->sizes.components;
    for (int n = 0; n < learner->count; n++) {
        float contrast = 1 / *kg_observed(seen, KG_FEATURE_CHANGE_SCALE, learner->cells[n]);
        for (int i = 0; i < components; i++)
            learner->whitened[n * components + i] *= contrast;
    }
}

static void paint_step(kg_learner *learner, const kg_example *example, int step) {
    const kg_predictor_model *model = learner->model;
    kg_gae_decode(&model->weights.hgae.first, &learner->decoding, learner->rollout.latest.x,
                  learner->rollout.steps[step].mapping, learner->count, learner->whitened);
    restore_contrast(learner, example->latest);
    kg_multiply(learner->changes, 0, learner->whitened, model->changes.inverse, learner->count,
                model->sizes.components, KG_CELL_PIXELS);
    for (int n = 0; n < learner->count; n++) {
        learner->painting->retouch(&learner->canvas, example->latest, learner->cells[n],
                                   learner->controls[step] + n * learner->control_count, 1,
                                   learner->changes + n * KG_CELL_PIXELS);
        learner->canvas.splats[learner->cells[n]] = aim(learner, example, step, n);
    }
    kg_canvas_find_reaches(&learner->canvas);
    learner->painting->paint(&learner->canvas, &learner->band, NULL);
}

kg_sheet kg_learner_paint(kg_learner *learner, const kg_example *example) {
    find_controls(learner, example);
    paint_step(learner, example, example->horizon - 1);
    return learner->band.sum;
}

// ---- From errors to gradients ----

static float row_emphasis(const kg_observation *seen, int y) {
    return y < EDGE || y >= seen->height - EDGE ? EDGE_WEIGHT : 1;
}

// Gives the mean, and the share of it that one pixel of full emphasis has.
static float mean_error(const kg_learner *learner, const kg_observation *seen,
                        const kg_plane *target, float *pixel_share) {
    float *restrict squares = learner->squares, rows = 0;
    memset(squares, 0, seen->width * sizeof(float));
    for (int y = 0; y < seen->height; y++) {
        const float *painted = kg_sheet_row(&learner->band.sum, y);
        const uint8_t *truth = kg_plane_row(target, y);
        float emphasis = row_emphasis(seen, y);
        for (int x = 0, width = seen->width; x < width; x++)
            squares[x] += emphasis * (painted[x] - truth[x]) * (painted[x] - truth[x]);
        rows += emphasis;
    }
    *pixel_share = 1 / (rows * cblas_sasum(seen->width, learner->emphasis, 1));
    return *pixel_share * cblas_sdot(seen->width, squares, 1, learner->emphasis, 1) + LEAST_ERROR;
}

// Replaces the picture and its weights by the gradients of the sum and the weight that made them.
static void error_backward(const kg_learner *learner, const kg_observation *seen,
                           const kg_plane *target, float scale) {
    for (int y = 0; y < seen->rows * KG_CELL; y++) {
        float *restrict sums = kg_sheet_row(&learner->band.sum, y);
        float *restrict weights = kg_sheet_row(&learner->band.weight, y);
        int width = y < seen->height ? seen->width : 0;
        const uint8_t *truth = kg_plane_row(target, kg_min(y, seen->height - 1));
        float row_scale = 2 * scale * row_emphasis(seen, y);
        for (int x = 0; x < width; x++) {
            float gradient = row_scale * learner->emphasis[x] * (sums[x] - truth[x]) / weights[x];
            weights[x] = -gradient * sums[x];
            sums[x] = gradient;
        }
        float *margins[] = {sums, weights};
        for (int i = 0; i < KG_COUNT(margins); i++) {
            memset(margins[i] - KG_CANVAS_MARGIN, 0, KG_CANVAS_MARGIN * sizeof(float));
            memset(margins[i] + width, 0,
                   (learner->band.sum.stride - KG_CANVAS_MARGIN - width) * sizeof(float));
        }
    }
}

static void aim_backward(const kg_learner *learner, const kg_example *example, int step, int n) {
    int cell = learner->cells[n];
    const float *controls = learner->controls[step] + n * learner->control_count;
    float *gradients = learner->control_gradients + n * learner->control_count;
    kg_splat splat = learner->canvas.splats[cell], pull = learner->splat_gradients[cell];
    gradients[KG_CONTROL_IMPORTANCE] =
        pull.importance *
        kg_importance_derivative(controls[KG_CONTROL_IMPORTANCE], splat.importance);
    gradients[KG_CONTROL_STAY] =
        pull.stay * kg_importance_derivative(controls[KG_CONTROL_STAY], splat.stay);
    float by_x = learner->displacement_gradients[2 * n] += pull.x;
    float by_y = learner->displacement_gradients[2 * n + 1] += pull.y;
    gradients[KG_CONTROL_NUDGE_X] = by_x;
    gradients[KG_CONTROL_NUDGE_Y] = by_y;
    for (int i = 0; i < kg_predictor_vectors(learner->model); i++) {
        const float *u = kg_observed(example->latest, KG_FEATURE_VECTORS + 2 * i, cell);
        gradients[KG_CONTROL_VECTORS + i] =
            example->time_scales[step] * (by_x * u[0] + by_y * u[KG_CELL_GROUP]);
    }
}

static void paint_backward(const kg_learner *learner, const kg_example *example, int step) {
    const kg_sheet *gradient = &learner->retouched_gradient;
    memset(kg_sheet_row(gradient, -KG_CELL), 0,
           (learner->canvas.rows + 2) * KG_CELL * gradient->stride * sizeof(float));
    learner->gradients->paint(&learner->canvas, &learner->band, learner->splat_gradients, gradient);
    for (int n = 0; n < learner->count; n++) {
        learner->gradients->retouch(&learner->canvas, example->latest, learner->cells[n], gradient,
                                    learner->control_gradients + n * learner->control_count,
                                    learner->changes + n * KG_CELL_PIXELS);
        aim_backward(learner, example, step, n);
    }
}

static void readout_backward(const kg_learner *learner, const kg_example *example, int step,
                             const kg_predictor_weights *gradient) {
    const kg_predictor_model *model = learner->model;
    const kg_hgae_step *rolled = &learner->rollout.steps[step];
    int count = learner->count, units = model->sizes.units;
    for (int n = 0; n < count; n++)
        for (int i = 0; i < learner->control_count; i++)
            gradient->defaults[i] += learner->control_gradients[n * learner->control_count + i];
    kg_transpose_multiply(gradient->readout, 1, learner->control_gradients, rolled->mapping,
                          learner->control_count, count, units);
    kg_multiply(rolled->mapping_gradient, 0, learner->control_gradients, model->weights.readout,
                count, learner->control_count, units);
    kg_multiply_by_transpose(learner->whitened, 0, learner->changes, model->changes.inverse, count,
                             KG_CELL_PIXELS, model->sizes.components);
    restore_contrast(learner, example->latest);
    kg_gae_decode_backward(&model->weights.hgae.first, &learner->decoding, count, learner->whitened,
                           &gradient->hgae.first, NULL, rolled->mapping_gradient);
}

static void vector_factors_backward(const kg_learner *learner, const kg_observation *seen,
                                    const int *cells, int layer, const float *drive_gradient,
                                    const kg_predictor_weights *gradient) {
    const kg_vector_factors *factors = &learner->model->weights.vector_factors[layer];
    const kg_gae *gae = kg_predictor_layer(&learner->model->weights, layer);
    int products = KG_VECTOR_PRODUCTS * factors->count, units = gae->gate.units;
    if (!products)
        return;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, learner->count, products, units, 1,
                drive_gradient, units, gae->conditioning, gae->context, 0,
                learner->product_gradients, products);
    learner->vectors->backward(
        factors, &(kg_cell_rows){seen, cells, learner->count, products, learner->product_gradients},
        gradient->vector_factors[layer].filters);
}

static void encode_backward(const kg_learner *learner, const kg_example *example,
                            const kg_predictor_weights *gradient) {
    const kg_hgae *hgae = &learner->model->weights.hgae;
    const kg_rollout *rollout = &learner->rollout;
    kg_hgae_roll_backward(hgae, rollout, learner->count, example->horizon, learner->has_earlier,
                          &gradient->hgae);
    vector_factors_backward(learner, example->latest, learner->cells, 0, rollout->drive_gradient,
                            gradient);
    if (!kg_hgae_has_second_layer(hgae))
        return;
    vector_factors_backward(learner, example->earlier, learner->origins, 0,
                            rollout->earlier_gradient, gradient);
    vector_factors_backward(learner, example->latest, learner->cells, 1, rollout->second_gradient,
                            gradient);
}

float kg_learner_predict(kg_learner *learner, const kg_example *example, float later,
                         float *gradient) {
    kg_predictor_weights gradients = {0};
    if (gradient)
        gradients = kg_predictor_view(learner->model, gradient);
    find_controls(learner, example);
    memset(learner->displacement_gradients, 0, (size_t)learner->count * 2 * sizeof(float));
    float loss = 0;
    for (int step = example->horizon - 1; step >= 0; step--) {
        paint_step(learner, example, step);
        float weight = DECIBELS * (step ? later / (float)(example->horizon - 1) : 1), pixel_share;
        float error = mean_error(learner, example->latest, example->targets[step], &pixel_share);
        loss += weight * logf(error / (255 * 255));
        if (!gradient)
            continue;
        error_backward(learner, example->latest, example->targets[step],
                       weight * pixel_share / error);
        paint_backward(learner, example, step);
        readout_backward(learner, example, step, &gradients);
    }
    if (gradient)
        encode_backward(learner, example, &gradients);
    return loss;
}
