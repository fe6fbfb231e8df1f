#include "models/prediction/model.h"

#include "models/core/filter_bank.h"
#include "models/core/matrix.h"

#include <string.h>

static const int VECTORS_SEEN[KG_LAYERS] = {KG_FIRST_ORDER_VECTORS, KG_VECTORS};

static bool width_valid(int width) {
    return width > 0 && width <= KG_WIDEST_LAYER && width % KG_LAYER_BLOCK == 0;
}

static bool vector_factors_valid(int count) {
    return count >= 0 && count <= KG_MOST_VECTOR_FACTORS && 2 * count % KG_LAYER_BLOCK == 0;
}

bool kg_predictor_sizes_valid(kg_predictor_sizes sizes) {
    bool one_layer = !sizes.second_factors && !sizes.second_units && !sizes.vector_factors[1];
    return sizes.components > 0 && sizes.components < KG_CELL_PIXELS &&
           width_valid(sizes.factors) && width_valid(sizes.units) &&
           vector_factors_valid(sizes.vector_factors[0]) &&
           vector_factors_valid(sizes.vector_factors[1]) &&
           (one_layer || (width_valid(sizes.second_factors) && width_valid(sizes.second_units)));
}

kg_context kg_context_of(kg_context_choice choice) {
    static const int STARTS[] = {KG_FEATURE_FIRST_CONTEXT, KG_FEATURE_SECOND_CONTEXT,
                                 KG_FEATURE_VECTORS};
    kg_context context = {0};
    int *next = context.features;
    for (int layer = 0; layer < KG_LAYERS; layer++) {
        const int *first = next;
        for (int feature = STARTS[layer]; feature < STARTS[layer + 1]; feature++)
            if (choice == KG_CONTEXT_ALL || !kg_is_vector_product(feature))
                *next++ = feature;
        for (int i = 0; choice == KG_CONTEXT_VECTORS && i < 2 * VECTORS_SEEN[layer]; i++)
            *next++ = KG_FEATURE_VECTORS + i;
        context.counts[layer] = (int)(next - first);
    }
    return context;
}

kg_side_inputs kg_predictor_side_inputs(const kg_predictor_model *model, int layer) {
    int first = layer ? model->context.counts[0] : 0;
    return (kg_side_inputs){KG_VECTOR_PRODUCTS * model->sizes.vector_factors[layer],
                            model->sizes.lags && !layer ? KG_LAG_PRODUCTS : 0,
                            model->context.counts[layer],
                            model->context.features + first,
                            model->context_mean + first,
                            model->context_scale + first};
}

static int side_input_count(const kg_predictor_model *model, int layer) {
    kg_side_inputs side = kg_predictor_side_inputs(model, layer);
    return side.vector_products + side.lag_products + side.feature_count;
}

static int vector_parameter_count(const kg_predictor_model *model, int layer) {
    return 2 * model->sizes.vector_factors[layer] * VECTORS_SEEN[layer];
}

kg_predictor_weights kg_predictor_view(const kg_predictor_model *model, float *parameters) {
    float *readout = parameters + kg_hgae_parameter_count(model->shape);
    float *defaults = readout + model->controls * model->sizes.units;
    float *filters = defaults + model->controls;
    const int *counts = model->sizes.vector_factors;
    return (kg_predictor_weights){
        kg_hgae_view(parameters, model->shape),
        readout,
        defaults,
        {{counts[0], VECTORS_SEEN[0], filters},
         {counts[1], VECTORS_SEEN[1], filters + vector_parameter_count(model, 0)}}};
}

void kg_predictor_drop_products(const kg_predictor_model *model, float *parameters) {
    kg_predictor_weights weights = kg_predictor_view(model, parameters);
    for (int layer = 0; layer < KG_LAYERS; layer++) {
        const kg_gae *gae = kg_predictor_layer(&weights, layer);
        int products = gae->context - model->context.counts[layer];
        memset(gae->gate.w, 0, (size_t)gae->gate.units * gae->gate.factors * sizeof(float));
        for (int unit = 0; unit < gae->gate.units; unit++)
            memset(gae->conditioning + unit * gae->context, 0, products * sizeof(float));
    }
}

static kg_whitening whitening_alloc(kg_arena *arena, int components) {
    size_t count = (size_t)components * KG_CELL_PIXELS;
    return (kg_whitening){KG_CELL_PIXELS, components, kg_arena_floats(arena, count),
                          kg_arena_floats(arena, count)};
}

kg_predictor_model kg_predictor_model_alloc(kg_arena *arena, kg_predictor_sizes sizes,
                                            kg_context context) {
    kg_predictor_model model = {.sizes = sizes,
                                .context = context,
                                .controls = sizes.lags ? KG_CONTROLS : KG_BASIC_CONTROLS,
                                .patches = whitening_alloc(arena, sizes.components),
                                .changes = whitening_alloc(arena, sizes.components),
                                .context_mean = kg_arena_floats(arena, KG_FEATURES),
                                .context_scale = kg_arena_floats(arena, KG_FEATURES)};
    if (arena->failed)
        return model;
    model.shape.first =
        (kg_gae_shape){sizes.components, sizes.factors, sizes.units, side_input_count(&model, 0)};
    if (sizes.second_units)
        model.shape.second = (kg_gae_shape){sizes.units, sizes.second_factors, sizes.second_units,
                                            side_input_count(&model, 1)};
    model.parameter_count = kg_hgae_parameter_count(model.shape) +
                            model.controls * (sizes.units + 1) + vector_parameter_count(&model, 0) +
                            vector_parameter_count(&model, 1);
    model.parameters = kg_arena_floats(arena, model.parameter_count);
    if (model.parameters)
        model.weights = kg_predictor_view(&model, model.parameters);
    return model;
}
