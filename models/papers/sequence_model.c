#include "models/papers/sequence_model.h"

#include "common/numbers.h"

#include <cblas.h>
#include <string.h>

// For pixels from 0 to 1. It keeps a flat sequence's contrast above zero.
static const float CONTRAST_FLOOR = 1e-3f;

void kg_sequence_model_alloc(kg_sequence_model *model, kg_arena *arena, kg_layer_size first,
                             kg_layer_size second) {
    kg_hgae_shape shape = {
        .first = {model->whitening.components + 1, first.factors, first.units, 0}};
    if (second.units)
        shape.second = (kg_gae_shape){first.units, second.factors, second.units, 0};
    model->shape = shape;
    model->parameter_count = kg_hgae_parameter_count(shape);
    model->parameters = kg_arena_floats(arena, model->parameter_count);
    if (!model->parameters)
        return;
    model->hgae = kg_hgae_view(model->parameters, shape);
    model->hgae.pairs = model->pairs;
    model->hgae.first.gate.saturation = model->saturation;
    model->hgae.first.gate.multiply = model->hgae.second.gate.multiply = model->multiply;
}

enum { TENSORS = 12, SECOND_LAYER_TENSORS = 5, WIDEST = 4096 };

static int list_tensors(const kg_sequence_model *model, kg_tensor *listed) {
    const kg_whitening *whitening = &model->whitening;
    const kg_gae *first = &model->hgae.first, *second = &model->hgae.second;
    const kg_gate *lower = &first->gate, *upper = &second->gate;
    const kg_tensor tensors[TENSORS] = {
        {"whitening.basis", whitening->components, whitening->size, whitening->basis},
        {"whitening.inverse", whitening->components, whitening->size, whitening->inverse},
        {"first.u", lower->factors, lower->inputs, lower->u},
        {"first.v", lower->factors, lower->inputs, lower->v},
        {"first.w", lower->units, lower->factors, lower->w},
        {"first.bias", 1, lower->units, lower->bias},
        {"first.gating", lower->units, lower->factors, first->gating},
        {"second.u", upper->factors, upper->inputs, upper->u},
        {"second.v", upper->factors, upper->inputs, upper->v},
        {"second.w", upper->units, upper->factors, upper->w},
        {"second.bias", 1, upper->units, upper->bias},
        {"second.gating", upper->units, upper->factors, second->gating}};
    memcpy(listed, tensors, sizeof tensors);
    return TENSORS - (upper->units ? 0 : SECOND_LAYER_TENSORS);
}

static int rows_of(const kg_model_file *file, const char *name) {
    const kg_tensor *tensor = kg_model_file_tensor(file, name);
    return tensor ? tensor->rows : 0;
}

kg_status kg_sequence_model_read(kg_sequence_model *model, const kg_model_file *file,
                                 kg_arena *arena, const kg_logger *log) {
    kg_tensor basis, tensors[TENSORS];
    if (kg_model_file_expect(file, KG_SEQUENCE_KIND) ||
        kg_model_file_find(file, "whitening.basis", &basis))
        return KG_FAILED;
    kg_layer_size first = {rows_of(file, "first.u"), rows_of(file, "first.w")};
    kg_layer_size second = {rows_of(file, "second.u"), rows_of(file, "second.w")};
    int widest = kg_max(kg_max(first.factors, first.units), kg_max(second.factors, second.units));
    model->side = (int)lrint(sqrt(basis.columns));
    if (model->side < 2 || model->side * model->side != basis.columns || basis.rows < 1 ||
        !first.factors || !first.units || !second.factors != !second.units ||
        kg_max(widest, basis.rows) > WIDEST)
        return kg_fail(log, KG_FAILED, "%s: its tensors do not have the shapes of a sequence model",
                       kg_model_file_name(file));
    size_t size = (size_t)basis.rows * basis.columns;
    model->whitening = (kg_whitening){basis.columns, basis.rows, kg_arena_floats(arena, size),
                                      kg_arena_floats(arena, size)};
    kg_sequence_model_alloc(model, arena, first, second);
    if (arena->failed)
        return kg_out_of_memory(log);
    return kg_model_file_copy(file, tensors, list_tensors(model, tensors));
}

kg_status kg_sequence_model_save(const kg_sequence_model *model, const char *path,
                                 const char *recipe, const kg_logger *log) {
    kg_tensor tensors[TENSORS];
    int count = list_tensors(model, tensors);
    return kg_model_file_write(path, KG_SEQUENCE_KIND, recipe, tensors, count, log);
}

void kg_sequence_whiten(const kg_sequence_model *model, const float *pixels, int count, int length,
                        float *inputs, float *contrasts) {
    int components = model->whitening.components, width = components + 1;
    kg_whiten(&model->whitening, pixels, count * length, inputs);
    // From the last sequence back, because each frame moves up to make room for its constant.
    for (int n = count - 1; n >= 0; n--) {
        const float *whitened = inputs + (size_t)n * length * components;
        int seen = kg_sequence_seeds(model) * components;
        float contrast =
            model->normalise
                ? sqrtf(cblas_sdot(seen, whitened, 1, whitened, 1) / (float)seen) + CONTRAST_FLOOR
                : 1;
        for (int t = length - 1; t >= 0; t--) {
            float *frame = inputs + ((size_t)n * length + t) * width;
            memmove(frame, whitened + t * components, components * sizeof(float));
            cblas_sscal(components, 1 / contrast, frame, 1);
            frame[components] = 1;
        }
        if (contrasts)
            contrasts[n] = contrast;
    }
}
