// The predictor's model file.
#include "models/prediction/model.h"

#include <string.h>

enum { U, V, W, BIAS, CONTEXT, GATING, VECTOR_U, VECTOR_V, LAYER_TENSORS };
enum { MOST_TENSORS = KG_PREDICTOR_INPUT_TENSORS + 3 + KG_LAYERS * LAYER_TENSORS };

static const char *const NAMES[KG_LAYERS][LAYER_TENSORS] = {
    {"first.u", "first.v", "first.w", "first.bias", "first.context", "first.gating",
     "first.vector_u", "first.vector_v"},
    {"second.u", "second.v", "second.w", "second.bias", "second.context", "second.gating",
     "second.vector_u", "second.vector_v"}};
// The number of each feature in the context. Without it the context is KG_CONTEXT_ALL.
static const char FEATURES[] = "context.features";

typedef struct {
    kg_tensor tensors[MOST_TENSORS];
    int count;
    // In the file `w` pools every product and `context` only features. In a kg_gae, `w` pools only
    // its gate's products, and the others are side inputs like the features.
    kg_tensor pooling[KG_LAYERS], context[KG_LAYERS];
    float features[KG_FEATURES];
} tensor_list;

static int context_size(const kg_context *context) {
    return context->counts[0] + context->counts[1];
}

void kg_predictor_input_tensors(const kg_predictor_model *model,
                                kg_tensor tensors[KG_PREDICTOR_INPUT_TENSORS]) {
    int components = model->sizes.components, context = context_size(&model->context);
    const kg_tensor list[KG_PREDICTOR_INPUT_TENSORS] = {
        {"patches.basis", components, KG_CELL_PIXELS, model->patches.basis},
        {"patches.inverse", components, KG_CELL_PIXELS, model->patches.inverse},
        {"changes.basis", components, KG_CELL_PIXELS, model->changes.basis},
        {"changes.inverse", components, KG_CELL_PIXELS, model->changes.inverse},
        {"context.mean", 1, context, model->context_mean},
        {"context.scale", 1, context, model->context_scale}};
    memcpy(tensors, list, sizeof list);
}

static kg_tensor tensor_alloc(kg_arena *arena, const char *name, int rows, int columns) {
    return (kg_tensor){name, rows, columns, kg_arena_floats(arena, (size_t)rows * columns)};
}

static void list_layer(tensor_list *list, const kg_predictor_model *model, int layer,
                       kg_arena *scratch) {
    const kg_gae *gae = kg_predictor_layer(&model->weights, layer);
    const kg_gate *gate = &gae->gate;
    const kg_vector_factors *vectors = &model->weights.vector_factors[layer];
    const char *const *names = NAMES[layer];
    int features = model->context.counts[layer];
    if (!gate->units)
        return;
    list->pooling[layer] =
        tensor_alloc(scratch, names[W], gate->units, gate->factors + gae->context - features);
    list->context[layer] = tensor_alloc(scratch, names[CONTEXT], gate->units, features);
    const kg_tensor tensors[LAYER_TENSORS] = {
        {names[U], gate->factors, gate->inputs, gate->u},
        {names[V], gate->factors, gate->inputs, gate->v},
        list->pooling[layer],
        {names[BIAS], 1, gate->units, gate->bias},
        list->context[layer],
        {names[GATING], gate->units, gate->factors, gae->gating},
        {names[VECTOR_U], vectors->count, vectors->vectors, vectors->filters},
        {names[VECTOR_V], vectors->count, vectors->vectors,
         vectors->filters + vectors->count * vectors->vectors}};
    for (int i = 0; i < (vectors->count ? LAYER_TENSORS : VECTOR_U); i++)
        list->tensors[list->count++] = tensors[i];
}

// Check `scratch->failed`.
static void list_tensors(tensor_list *list, const kg_predictor_model *model, kg_arena *scratch) {
    *list = (tensor_list){.count = KG_PREDICTOR_INPUT_TENSORS};
    kg_predictor_input_tensors(model, list->tensors);
    list->tensors[list->count++] =
        (kg_tensor){"readout.w", model->controls, model->sizes.units, model->weights.readout};
    list->tensors[list->count++] =
        (kg_tensor){"readout.bias", 1, model->controls, model->weights.defaults};
    for (int layer = 0; layer < KG_LAYERS; layer++)
        list_layer(list, model, layer, scratch);
}

static void exchange(float *stored, float *used, int count, bool storing) {
    memcpy(storing ? stored : used, storing ? used : stored, count * sizeof(float));
}

static void regroup(const tensor_list *list, const kg_predictor_model *model, bool storing) {
    for (int layer = 0; layer < KG_LAYERS; layer++) {
        const kg_gae *gae = kg_predictor_layer(&model->weights, layer);
        const kg_tensor *pooling = &list->pooling[layer], *context = &list->context[layer];
        int own = gae->gate.factors, others = pooling->columns - own;
        for (int unit = 0; unit < gae->gate.units; unit++) {
            float *row = pooling->values + unit * pooling->columns;
            float *side = gae->conditioning + unit * gae->context;
            exchange(row, gae->gate.w + unit * own, own, storing);
            exchange(row + own, side, others, storing);
            exchange(context->values + unit * context->columns, side + others, context->columns,
                     storing);
        }
    }
}

static kg_tensor shape_of(const kg_model_file *file, const char *name) {
    const kg_tensor *tensor = kg_model_file_tensor(file, name);
    return tensor ? *tensor : (kg_tensor){0};
}

static bool read_context(kg_context *context, const kg_model_file *file) {
    kg_tensor listed = shape_of(file, FEATURES);
    *context = kg_context_of(KG_CONTEXT_ALL);
    if (!listed.values)
        return true;
    int first = shape_of(file, NAMES[0][CONTEXT]).columns;
    if (listed.rows != 1 || listed.columns > KG_FEATURES || first < 1 || first >= listed.columns)
        return false;
    *context = (kg_context){.counts = {first, listed.columns - first}};
    for (int i = 0; i < listed.columns; i++) {
        if (listed.values[i] < 0 || listed.values[i] >= KG_FEATURES)
            return false;
        context->features[i] = (int)listed.values[i];
    }
    return true;
}

static kg_status copy_tensors(const kg_predictor_model *model, const kg_model_file *file,
                              const kg_logger *log) {
    kg_arena scratch = {0};
    tensor_list list;
    list_tensors(&list, model, &scratch);
    kg_status status =
        scratch.failed ? kg_out_of_memory(log) : kg_model_file_copy(file, list.tensors, list.count);
    if (status == KG_OK)
        regroup(&list, model, false);
    kg_arena_free(&scratch);
    return status;
}

kg_status kg_predictor_model_read(kg_predictor_model *model, const kg_model_file *file,
                                  kg_arena *arena, const kg_logger *log) {
    kg_tensor filters, pooling;
    if (kg_model_file_expect(file, KG_PREDICTOR_KIND) ||
        kg_model_file_find(file, NAMES[0][U], &filters) ||
        kg_model_file_find(file, NAMES[0][W], &pooling))
        return KG_FAILED;
    kg_predictor_sizes sizes = {
        filters.columns,
        filters.rows,
        pooling.rows,
        shape_of(file, NAMES[1][U]).rows,
        shape_of(file, NAMES[1][W]).rows,
        {shape_of(file, NAMES[0][VECTOR_U]).rows, shape_of(file, NAMES[1][VECTOR_U]).rows},
        shape_of(file, "readout.w").rows > KG_BASIC_CONTROLS};
    kg_context context;
    if (!kg_predictor_sizes_valid(sizes) || !read_context(&context, file))
        return kg_fail(log, KG_FAILED, "%s: its tensors do not have the shapes of a predictor",
                       kg_model_file_name(file));
    *model = kg_predictor_model_alloc(arena, sizes, context);
    return arena->failed ? kg_out_of_memory(log) : copy_tensors(model, file, log);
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
    kg_arena scratch = {0};
    tensor_list list;
    list_tensors(&list, model, &scratch);
    int features = context_size(&model->context);
    for (int i = 0; i < features; i++)
        list.features[i] = (float)model->context.features[i];
    list.tensors[list.count++] = (kg_tensor){FEATURES, 1, features, list.features};
    kg_status status = scratch.failed ? kg_out_of_memory(log) : KG_OK;
    if (status == KG_OK) {
        regroup(&list, model, true);
        status =
            kg_model_file_write(path, KG_PREDICTOR_KIND, recipe, list.tensors, list.count, log);
    }
    kg_arena_free(&scratch);
    return status;
}
