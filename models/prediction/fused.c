#include "models/prediction/fused.h"

#include "models/core/matrix.h"
#include "models/core/whitened_patches.h"

#include <string.h>

KG_KERNEL_CHOOSER(kg_mapping_kernels, kg_mapping_kernels_for)

static float *fold_context(const kg_gae *gae, kg_side_inputs side, kg_arena *arena) {
    int factors = gae->gate.factors, inputs = factors + gae->context + 1;
    float *matrix = kg_arena_floats(arena, (size_t)gae->gate.units * inputs);
    for (int unit = 0; matrix && unit < gae->gate.units; unit++) {
        float *row = matrix + unit * inputs, bias = gae->gate.bias[unit];
        memcpy(row, gae->gate.w + unit * factors, factors * sizeof(float));
        memcpy(row + factors, gae->conditioning + unit * gae->context,
               gae->context * sizeof(float));
        float *features = row + factors + side.vector_products + side.lag_products;
        for (int i = 0; i < side.feature_count; i++) {
            features[i] *= side.scale[i];
            bias -= features[i] * side.mean[i];
        }
        row[inputs - 1] = bias;
    }
    return matrix;
}

static void transpose(float *out, int pitch, const float *matrix, int rows, int columns) {
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            out[column * pitch + row] = matrix[row * columns + column];
}

static float *transposed(const float *matrix, int rows, int columns, kg_arena *arena) {
    float *out = kg_arena_floats(arena, (size_t)rows * columns);
    if (out)
        transpose(out, rows, matrix, rows, columns);
    return out;
}

static float *join_readout(const kg_predictor_model *model, kg_arena *arena) {
    int units = model->sizes.units, factors = model->sizes.factors, pitch = units + 1;
    float *matrix = kg_arena_floats(
        arena, (size_t)kg_round_up(model->controls + factors, KG_LAYER_BLOCK) * pitch);
    if (!matrix)
        return NULL;
    for (int i = 0; i < model->controls; i++) {
        memcpy(matrix + i * pitch, model->weights.readout + i * units, units * sizeof(float));
        matrix[i * pitch + units] = model->weights.defaults[i];
    }
    transpose(matrix + model->controls * pitch, pitch, model->weights.hgae.first.gating, units,
              factors);
    return matrix;
}

kg_fused kg_fuse(const kg_predictor_model *model, kg_arena *arena) {
    const kg_gae *first = &model->weights.hgae.first, *second = &model->weights.hgae.second;
    kg_predictor_sizes sizes = model->sizes;
    kg_fused fused = {
        .sizes = sizes,
        .vectors = kg_predictor_vectors(model),
        .controls = model->controls,
        .context = &model->context,
        .sides = {kg_predictor_side_inputs(model, 0), kg_predictor_side_inputs(model, 1)},
        .vector_factors = {model->weights.vector_factors[0], model->weights.vector_factors[1]},
        .patch_filters = kg_patch_filters(arena, &model->patches, first->gate.u, sizes.factors),
        .change_filters = kg_patch_filters(arena, &model->changes, first->gate.v, sizes.factors),
        .first = fold_context(first, kg_predictor_side_inputs(model, 0), arena),
        .second_u = second->gate.u,
        .second_v = second->gate.v,
        .second = fold_context(second, kg_predictor_side_inputs(model, 1), arena),
        .second_gating =
            transposed(second->gating, sizes.second_units, sizes.second_factors, arena),
        .second_decoding = transposed(second->gate.v, sizes.second_factors, sizes.units, arena),
        .readout = join_readout(model, arena),
        .corrections = kg_arena_floats(arena, (size_t)sizes.factors * KG_CELL_PIXELS)};
    if (fused.corrections)
        kg_multiply_small(fused.corrections, first->gate.v, model->changes.inverse, sizes.factors,
                          sizes.components, KG_CELL_PIXELS);
    return fused;
}

kg_mappings kg_mappings_alloc(kg_arena *arena, const kg_fused *fused, int cells) {
    int pitch = kg_round_up(fused->sizes.units, KG_CELL_GROUP);
    float *values = kg_arena_floats(arena, (size_t)(kg_round_up(cells, KG_CELL_GROUP) + 1) * pitch);
    return (kg_mappings){values ? values + pitch : NULL, pitch};
}
