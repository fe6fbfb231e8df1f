#include "models/velocity/model.h"

#include "common/numbers.h"
#include "models/matrix.h"

#include <math.h>
#include <string.h>

extern const unsigned char kg_builtin_cfgrbm[];
extern const size_t kg_builtin_cfgrbm_size;

enum { AA, BB, AB, BA, FACTORS_A_PAIR, TENSORS = KG_CFGRBM_TENSORS + 2 };

static void tie_two(float *a, float *b) {
    *a = *b = (*a + *b) / 2;
}

// The last two are tied to the first two with `sign`.
static void tie_four(float *a, float *b, float *c, float *d, float sign) {
    *a = *b = ((*a + *b) + sign * (*c + *d)) / 4;
    *c = *d = sign * *a;
}

void kg_velocity_model_tie(const kg_cfgrbm *rbm) {
    int inputs = rbm->sizes.inputs, factors = rbm->sizes.factors, units = rbm->sizes.units;
    for (int f = 0; f < factors; f += FACTORS_A_PAIR) {
        for (int i = 0; i < inputs; i++) {
            float *u = rbm->gate.u + f * inputs + i, *v = rbm->gate.v + f * inputs + i;
            tie_four(u + AA * inputs, v + AA * inputs, u + AB * inputs, v + BA * inputs, 1);
            tie_four(u + BB * inputs, v + BB * inputs, u + BA * inputs, v + AB * inputs, 1);
        }
        for (int k = 0; k < units; k += 2) {
            float *w = rbm->gate.w + k * factors + f, *mirror = w + factors;
            tie_four(w + AA, w + BB, mirror + AA, mirror + BB, 1);
            tie_four(w + AB, mirror + BA, w + BA, mirror + AB, -1);
        }
    }
    for (int k = 0; k < units; k += 2) {
        tie_two(rbm->gate.bias + k, rbm->gate.bias + k + 1);
        for (int l = 0; l < KG_LABELS; l++)
            tie_two(rbm->label_weights + l * units + k,
                    rbm->label_weights + (KG_LABELS - 1 - l) * units + k + 1);
    }
    for (int l = 0; l < KG_LABELS / 2; l++)
        tie_two(rbm->label_bias + l, rbm->label_bias + KG_LABELS - 1 - l);
}

static kg_filter_bank fold_filters(kg_velocity_model *model, int pairs) {
    int inputs = model->rbm.sizes.inputs;
    float filters[2 * KG_MOST_PAIRS * KG_PATCH_AREA];
    for (int p = 0; p < pairs; p++)
        kg_multiply(filters + 2 * p * KG_PATCH_AREA, 0,
                    model->rbm.gate.u + p * FACTORS_A_PAIR * inputs, model->whitening.basis, 2,
                    inputs, KG_PATCH_AREA);
    return kg_filter_bank_make(&model->arena, filters, 2 * pairs, KG_PATCH_AREA);
}

void kg_velocity_model_fold(kg_velocity_model *model) {
    const kg_cfgrbm *rbm = &model->rbm;
    int pairs = rbm->sizes.factors / FACTORS_A_PAIR, units = rbm->sizes.units;
    int rows = kg_round_up(units / 2, KG_LAYER_BLOCK);
    kg_folded_cfgrbm *folded = &model->folded;
    *folded = (kg_folded_cfgrbm){
        .filter_pairs = pairs,
        .unit_pairs = rows,
        .filters = fold_filters(model, pairs),
        .even = kg_arena_floats(&model->arena, rows * pairs),
        .odd = kg_arena_floats(&model->arena, rows * pairs),
        .bias = kg_arena_floats(&model->arena, rows),
        .growth = kg_arena_floats(&model->arena, rows * KG_LABELS),
        .contrast_floor = rbm->contrast_floor,
    };
    for (int k = 0; k < units / 2 && !model->arena.failed; k++) {
        const float *w = rbm->gate.w + 2 * k * rbm->sizes.factors;
        for (int p = 0; p < pairs; p++) {
            folded->even[k * pairs + p] = w[p * FACTORS_A_PAIR + AA];
            folded->odd[k * pairs + p] = w[p * FACTORS_A_PAIR + AB];
        }
        folded->bias[k] = rbm->gate.bias[2 * k];
        for (int l = 0; l < KG_LABELS; l++)
            folded->growth[k * KG_LABELS + l] = expm1f(rbm->label_weights[l * units + 2 * k]);
    }
    for (int l = 0; l < KG_LABELS; l++)
        folded->prior[l] = expf(rbm->label_bias[l]);
}

static void list_tensors(kg_velocity_model *model, kg_tensor tensors[TENSORS]) {
    kg_cfgrbm_tensors(&model->rbm, tensors);
    tensors[KG_CFGRBM_TENSORS] =
        (kg_tensor){"whitening", model->rbm.sizes.inputs, KG_PATCH_AREA, model->whitening.basis};
    tensors[KG_CFGRBM_TENSORS + 1] =
        (kg_tensor){"confidence", KG_FINENESSES, KG_SIGNS, model->confidence[0]};
}

static bool within_bound(const float *values, int count, float bound) {
    return fabsf(values[cblas_isamax(count, values, 1)]) <= bound;
}

// Gives what keeps the kernels from running the model, or null.
static const char *find_fault(const kg_cfgrbm *rbm, const kg_cfgrbm *scratch) {
    if (rbm->contrast_floor < 1e-6f)
        return "tensor 'contrast_floor' must be positive";
    if (!within_bound(rbm->label_weights, KG_LABELS * rbm->sizes.units,
                      KG_CFGRBM_LARGEST_LABEL_WEIGHT))
        return "tensor 'label_weights' is out of range";
    if (!within_bound(rbm->label_bias, KG_LABELS, 2 * KG_CFGRBM_LARGEST_LABEL_WEIGHT))
        return "tensor 'label_bias' is out of range";
    memcpy(scratch->parameters, rbm->parameters, rbm->parameter_count * sizeof(float));
    kg_velocity_model_tie(scratch);
    cblas_saxpy(rbm->parameter_count, -1, rbm->parameters, 1, scratch->parameters, 1);
    if (!within_bound(scratch->parameters, rbm->parameter_count, 1e-4f))
        return "its weights are not tied in mirrored pairs, as velocity needs";
    return NULL;
}

kg_status kg_velocity_model_load(kg_velocity_model *model, const kg_model_file *file,
                                 const kg_logger *log) {
    const char *name = kg_model_file_name(file);
    kg_tensor filters, pooling, tensors[TENSORS];
    if (kg_model_file_expect(file, KG_VELOCITY_KIND) ||
        kg_model_file_find(file, "x_filters", &filters) ||
        kg_model_file_find(file, "pooling", &pooling))
        return KG_FAILED;
    kg_cfgrbm_sizes sizes = {filters.columns, filters.rows, pooling.rows, KG_LABELS};
    if (sizes.inputs > KG_PATCH_AREA || sizes.factors % FACTORS_A_PAIR || sizes.units % 2 ||
        sizes.factors > FACTORS_A_PAIR * KG_MOST_PAIRS || sizes.units > 2 * KG_MOST_PAIRS)
        return kg_fail(log, KG_FAILED,
                       "%s: tensors 'x_filters' (%dx%d) and 'pooling' (%dx%d) do not have the "
                       "shapes of a velocity model",
                       name, filters.rows, filters.columns, pooling.rows, pooling.columns);
    model->rbm = kg_cfgrbm_alloc(&model->arena, sizes);
    kg_cfgrbm scratch = kg_cfgrbm_alloc(&model->arena, sizes);
    model->whitening =
        (kg_whitening){KG_PATCH_AREA, sizes.inputs,
                       kg_arena_floats(&model->arena, sizes.inputs * KG_PATCH_AREA), NULL};
    if (model->arena.failed)
        return kg_out_of_memory(log);
    list_tensors(model, tensors);
    if (kg_model_file_copy(file, tensors, TENSORS))
        return KG_FAILED;
    const char *fault = find_fault(&model->rbm, &scratch);
    if (fault)
        return kg_fail(log, KG_FAILED, "%s: %s", name, fault);
    kg_velocity_model_fold(model);
    return model->arena.failed ? kg_out_of_memory(log) : KG_OK;
}

kg_status kg_velocity_model_read(kg_velocity_model *model, const char *path, const kg_logger *log) {
    kg_model_file *file = NULL;
    kg_status status = strcmp(path, "builtin") == 0
                           ? kg_model_file_parse(&file, kg_builtin_cfgrbm, kg_builtin_cfgrbm_size,
                                                 "the built-in cfgRBM", log)
                           : kg_model_file_read(&file, path, log);
    if (!status)
        status = kg_velocity_model_load(model, file, log);
    kg_model_file_close(&file);
    return status;
}

kg_status kg_velocity_model_write(kg_velocity_model *model, const char *path, const char *recipe,
                                  const kg_logger *log) {
    kg_tensor tensors[TENSORS];
    list_tensors(model, tensors);
    return kg_model_file_write(path, KG_VELOCITY_KIND, recipe, tensors, TENSORS, log);
}

void kg_velocity_model_free(kg_velocity_model *model) {
    kg_arena_free(&model->arena);
}
