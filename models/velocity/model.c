#include "models/velocity/model.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <math.h>
#include <string.h>

enum { AA = KG_FACTOR_AA, BB = KG_FACTOR_BB, AB = KG_FACTOR_AB, BA = KG_FACTOR_BA };
enum {
    MOST_TENSORS = KG_CFGRBM_MOST_TENSORS + 1 + KG_CONFIDENCE_FEATURES + KG_MLPS * KG_MLP_TENSORS
};

static const char *const FEATURE_TENSORS[KG_CONFIDENCE_FEATURES] = {
    [KG_CONFIDENCE_CONSTANT] = "confidence.constant",
    [KG_CONFIDENCE_CERTAINTY] = "confidence.certainty",
    [KG_CONFIDENCE_NEIGHBOURS_CERTAINTY] = "confidence.neighbours_certainty",
    [KG_CONFIDENCE_COST] = "confidence.cost",
    [KG_CONFIDENCE_WORST_COST] = "confidence.worst_cost",
    [KG_CONFIDENCE_OVERRULED] = "confidence.overruled",
    [KG_CONFIDENCE_NEAR_SPREAD] = "confidence.near_spread",
    [KG_CONFIDENCE_FAR_SPREAD] = "confidence.far_spread",
    [KG_CONFIDENCE_VARIANCE] = "confidence.variance",
    [KG_CONFIDENCE_UNEXPLAINED] = "confidence.unexplained",
    [KG_CONFIDENCE_SLOPE] = "confidence.slope",
    [KG_CONFIDENCE_SPEED] = "confidence.speed",
    [KG_CONFIDENCE_OUTSIDE] = "confidence.outside",
    [KG_CONFIDENCE_TRUST] = "confidence.trust",
    [KG_CONFIDENCE_SEEN] = "confidence.seen",
    [KG_CONFIDENCE_JOINED] = "confidence.joined",
    [KG_CONFIDENCE_ROUGHNESS] = "confidence.roughness",
    [KG_CONFIDENCE_DOMINANT_SHARE] = "confidence.dominant_share",
    [KG_CONFIDENCE_USUAL_COST] = "confidence.usual_cost",
};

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
    for (int f = 0; f < factors; f += KG_FACTORS_A_PAIR) {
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
        memcpy(filters + 2 * p * inputs, model->rbm.gate.u + p * KG_FACTORS_A_PAIR * inputs,
               2 * inputs * sizeof(float));
    return kg_patch_filters(&model->arena, &model->whitening, filters, 2 * pairs);
}

void kg_velocity_model_fold(kg_velocity_model *model) {
    const kg_cfgrbm *rbm = &model->rbm;
    int pairs = rbm->sizes.factors / KG_FACTORS_A_PAIR, units = rbm->sizes.units;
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
            folded->even[k * pairs + p] = w[p * KG_FACTORS_A_PAIR + AA];
            folded->odd[k * pairs + p] = w[p * KG_FACTORS_A_PAIR + AB];
        }
        folded->bias[k] = rbm->gate.bias[2 * k];
        for (int l = 0; l < KG_LABELS; l++)
            folded->growth[k * KG_LABELS + l] = expm1f(rbm->label_weights[l * units + 2 * k]);
    }
    for (int l = 0; l < KG_LABELS; l++)
        folded->prior[l] = expf(rbm->label_bias[l]);
}

// The confidence as files hold it.
typedef float confidence_weights[KG_CONFIDENCE_FEATURES][KG_FINENESSES];

static int list_networks(kg_velocity_model *model, kg_tensor *tensors) {
    for (int role = 0; role < KG_MLPS; role++)
        kg_mlp_tensors(&model->networks[role], role, tensors + role * KG_MLP_TENSORS);
    return KG_MLPS * KG_MLP_TENSORS;
}

static int list_tensors(kg_velocity_model *model, bool has_networks, confidence_weights features,
                        kg_tensor tensors[MOST_TENSORS]) {
    int count = kg_cfgrbm_tensors(&model->rbm, tensors);
    tensors[count++] = (kg_tensor){"whitening.basis", model->rbm.sizes.inputs, KG_PATCH_AREA,
                                   model->whitening.basis};
    for (int i = 0; i < (has_networks ? KG_CONFIDENCE_FEATURES : KG_CONFIDENCE_TRUST); i++)
        tensors[count++] = (kg_tensor){FEATURE_TENSORS[i], 1, KG_FINENESSES, features[i]};
    return count + (has_networks ? list_networks(model, tensors + count) : 0);
}

kg_status kg_velocity_model_borrow_networks(kg_velocity_model *model, const kg_logger *log) {
    kg_model_file *file = NULL;
    kg_tensor tensors[MOST_TENSORS];
    kg_status status = kg_model_file_open(&file, "builtin", KG_VELOCITY_KIND, log);
    if (!status)
        status = kg_model_file_copy(file, tensors, list_networks(model, tensors));
    kg_model_file_close(&file);
    return status;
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

kg_status kg_velocity_model_read(kg_velocity_model *model, const kg_model_file *file,
                                 const kg_logger *log) {
    const char *name = kg_model_file_name(file);
    kg_tensor filters, pooling, tensors[MOST_TENSORS];
    if (kg_model_file_expect(file, KG_VELOCITY_KIND) ||
        kg_model_file_find(file, "x_filters", &filters) ||
        kg_model_file_find(file, "pooling", &pooling))
        return KG_FAILED;
    kg_cfgrbm_sizes sizes = {filters.columns, filters.rows, pooling.rows, KG_LABELS, false};
    if (sizes.inputs > KG_PATCH_AREA || sizes.factors % KG_FACTORS_A_PAIR || sizes.units % 2 ||
        sizes.factors > KG_FACTORS_A_PAIR * KG_MOST_PAIRS || sizes.units > 2 * KG_MOST_PAIRS)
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
    confidence_weights features = {0};
    bool has_networks = kg_model_file_tensor(file, "filler.first");
    if (kg_model_file_copy(file, tensors, list_tensors(model, has_networks, features, tensors)) ||
        (!has_networks && kg_velocity_model_borrow_networks(model, log)))
        return KG_FAILED;
    for (int sign = 0; sign < KG_CONFIDENCE_FEATURES; sign++)
        for (int fineness = 0; fineness < KG_FINENESSES; fineness++)
            model->confidence[fineness][sign] = features[sign][fineness];
    const char *fault = find_fault(&model->rbm, &scratch);
    if (fault)
        return kg_fail(log, KG_FAILED, "%s: %s", name, fault);
    kg_velocity_model_fold(model);
    return model->arena.failed ? kg_out_of_memory(log) : KG_OK;
}

kg_status kg_velocity_model_load(kg_velocity_model *model, const char *path, const kg_logger *log) {
    kg_model_file *file = NULL;
    kg_status status = kg_model_file_open(&file, path, KG_VELOCITY_KIND, log);
    if (!status)
        status = kg_velocity_model_read(model, file, log);
    kg_model_file_close(&file);
    return status;
}

kg_status kg_velocity_model_save(kg_velocity_model *model, const char *path, const char *recipe,
                                 const kg_logger *log) {
    confidence_weights features;
    for (int sign = 0; sign < KG_CONFIDENCE_FEATURES; sign++)
        for (int fineness = 0; fineness < KG_FINENESSES; fineness++)
            features[sign][fineness] = model->confidence[fineness][sign];
    kg_tensor tensors[MOST_TENSORS];
    int count = list_tensors(model, true, features, tensors);
    return kg_model_file_write(path, KG_VELOCITY_KIND, recipe, tensors, count, log);
}

void kg_velocity_model_free(kg_velocity_model *model) {
    kg_arena_free(&model->arena);
}
