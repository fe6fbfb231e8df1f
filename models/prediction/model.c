#include "models/prediction/model.h"

#include "models/core/filter_bank.h"
#include "models/core/matrix.h"

#include <string.h>

enum { LAYER_TENSORS = 6, MOST_TENSORS = KG_PREDICTOR_INPUT_TENSORS + 2 + 2 * LAYER_TENSORS };

static bool width_valid(int width) {
    return width > 0 && width <= KG_WIDEST_LAYER && width % KG_LAYER_BLOCK == 0;
}

bool kg_predictor_sizes_valid(kg_predictor_sizes sizes) {
    bool one_layer = !sizes.second_factors && !sizes.second_units;
    return sizes.components > 0 && sizes.components < KG_CELL_PIXELS &&
           width_valid(sizes.factors) && width_valid(sizes.units) &&
           (one_layer || (width_valid(sizes.second_factors) && width_valid(sizes.second_units)));
}

kg_predictor_weights kg_predictor_view(const kg_predictor_model *model, float *parameters) {
    float *readout = parameters + kg_hgae_parameter_count(model->shape);
    return (kg_predictor_weights){kg_hgae_view(parameters, model->shape), readout,
                                  readout + KG_CONTROLS * model->sizes.units};
}

static kg_whitening whitening_alloc(kg_arena *arena, int components) {
    size_t count = (size_t)components * KG_CELL_PIXELS;
    return (kg_whitening){KG_CELL_PIXELS, components, kg_arena_floats(arena, count),
                          kg_arena_floats(arena, count)};
}

kg_predictor_model kg_predictor_model_alloc(kg_arena *arena, kg_predictor_sizes sizes) {
    kg_predictor_model model = {
        .sizes = sizes,
        .shape.first = {sizes.components, sizes.factors, sizes.units, KG_FIRST_CONTEXT},
        .patches = whitening_alloc(arena, sizes.components),
        .changes = whitening_alloc(arena, sizes.components),
        .context_mean = kg_arena_floats(arena, KG_CONTEXT),
        .context_scale = kg_arena_floats(arena, KG_CONTEXT)};
    if (sizes.second_units)
        model.shape.second = (kg_gae_shape){sizes.units, sizes.second_factors, sizes.second_units,
                                            KG_SECOND_CONTEXT};
    model.parameter_count = kg_hgae_parameter_count(model.shape) + KG_CONTROLS * (sizes.units + 1);
    model.parameters = kg_arena_floats(arena, model.parameter_count);
    if (model.parameters)
        model.weights = kg_predictor_view(&model, model.parameters);
    return model;
}

static int list_layer(const kg_gae *gae, const char *const names[LAYER_TENSORS],
                      kg_tensor *tensors) {
    const kg_gate *gate = &gae->gate;
    const kg_tensor layer[LAYER_TENSORS] = {
        {names[0], gate->factors, gate->inputs, gate->u},
        {names[1], gate->factors, gate->inputs, gate->v},
        {names[2], gate->units, gate->factors, gate->w},
        {names[3], 1, gate->units, gate->bias},
        {names[4], gate->units, gae->context, gae->conditioning},
        {names[5], gate->units, gate->factors, gae->gating}};
    memcpy(tensors, layer, sizeof layer);
    return gate->units ? LAYER_TENSORS : 0;
}

void kg_predictor_input_tensors(const kg_predictor_model *model,
                                kg_tensor tensors[KG_PREDICTOR_INPUT_TENSORS]) {
    int components = model->sizes.components;
    const kg_tensor list[KG_PREDICTOR_INPUT_TENSORS] = {
        {"patches.basis", components, KG_CELL_PIXELS, model->patches.basis},
        {"patches.inverse", components, KG_CELL_PIXELS, model->patches.inverse},
        {"changes.basis", components, KG_CELL_PIXELS, model->changes.basis},
        {"changes.inverse", components, KG_CELL_PIXELS, model->changes.inverse},
        {"context.mean", 1, KG_CONTEXT, model->context_mean},
        {"context.scale", 1, KG_CONTEXT, model->context_scale}};
    memcpy(tensors, list, sizeof list);
}

static int list_tensors(const kg_predictor_model *model, kg_tensor tensors[MOST_TENSORS]) {
    static const char *const first[] = {"first.u",    "first.v",       "first.w",
                                        "first.bias", "first.context", "first.gating"};
    static const char *const second[] = {"second.u",    "second.v",       "second.w",
                                         "second.bias", "second.context", "second.gating"};
    kg_predictor_input_tensors(model, tensors);
    int count = KG_PREDICTOR_INPUT_TENSORS;
    tensors[count++] =
        (kg_tensor){"readout.w", KG_CONTROLS, model->sizes.units, model->weights.readout};
    tensors[count++] = (kg_tensor){"readout.bias", 1, KG_CONTROLS, model->weights.defaults};
    count += list_layer(&model->weights.hgae.first, first, tensors + count);
    return count + list_layer(&model->weights.hgae.second, second, tensors + count);
}

static int rows_of(const kg_model_file *file, const char *name) {
    const kg_tensor *tensor = kg_model_file_tensor(file, name);
    return tensor ? tensor->rows : 0;
}

kg_status kg_predictor_model_read(kg_predictor_model *model, const kg_model_file *file,
                                  kg_arena *arena, const kg_logger *log) {
    kg_tensor filters, pooling;
    if (kg_model_file_expect(file, KG_PREDICTOR_KIND) ||
        kg_model_file_find(file, "first.u", &filters) ||
        kg_model_file_find(file, "first.w", &pooling))
        return KG_FAILED;
    kg_predictor_sizes sizes = {filters.columns, filters.rows, pooling.rows,
                                rows_of(file, "second.u"), rows_of(file, "second.w")};
    if (!kg_predictor_sizes_valid(sizes))
        return kg_fail(log, KG_FAILED,
                       "%s: tensors 'first.u', 'first.w', 'second.u' and 'second.w' do not have "
                       "the shapes of a predictor",
                       kg_model_file_name(file));
    *model = kg_predictor_model_alloc(arena, sizes);
    if (arena->failed)
        return kg_out_of_memory(log);
    kg_tensor tensors[MOST_TENSORS];
    return kg_model_file_copy(file, tensors, list_tensors(model, tensors));
}

kg_status kg_predictor_model_load(kg_predictor_model *model, const char *path, kg_arena *arena,
                                  const kg_logger *log) {
    kg_model_file *file = NULL;
    kg_status status = kg_model_file_open(&file, path, KG_PREDICTOR_KIND, log);
    if (status == KG_OK)
        status = kg_predictor_model_read(model, file, arena, log);
    kg_model_file_close(&file);
    return status;
}

kg_status kg_predictor_model_save(const kg_predictor_model *model, const char *path,
                                  const char *recipe, const kg_logger *log) {
    kg_tensor tensors[MOST_TENSORS];
    int count = list_tensors(model, tensors);
    return kg_model_file_write(path, KG_PREDICTOR_KIND, recipe, tensors, count, log);
}

void kg_filters_on_pixels(const kg_whitening *whitening, const float *filters, int count,
                          float *pixels) {
    kg_multiply(pixels, 0, filters, whitening->basis, count, whitening->components, KG_CELL_PIXELS);
}
