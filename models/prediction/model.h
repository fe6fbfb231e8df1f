// The predictor's weights: an HGAE on cells, and a readout from its mappings to controls.
//
// Each layer's mapping units pool the products of up to three kinds of factor:
//
//   - its gate's. The first layer relates a whitened cell to its change, and the second relates the
//     first one's mapping to how that has changed;
//   - vector factors, which relate two learnt sums of the cell's vectors;
//   - in the first layer, lag factors, which relate the latest change to the one before.
//
// A model of format 1 has only the first kind, and every feature as its context.
#pragma once

#include "models/core/hgae.h"
#include "models/core/model_file.h"
#include "models/core/whitening.h"
#include "models/prediction/canvas.h"

#define KG_PREDICTOR_KIND "hgae"

enum { KG_WIDEST_LAYER = 128, KG_LAYERS = 2 };

// Factors and units are multiples of 8, up to KG_WIDEST_LAYER, and vector factors multiples of 4,
// up to KG_MOST_VECTOR_FACTORS. With no second layer, all its sizes are 0.
typedef struct {
    int components; // Kept by whitening.
    int factors, units, second_factors, second_units;
    int vector_factors[KG_LAYERS];
    bool lags; // It has lag factors, and the controls from KG_BASIC_CONTROLS on.
} kg_predictor_sizes;

bool kg_predictor_sizes_valid(kg_predictor_sizes sizes);

// The features that bias the mapping units directly: the first layer's, then the second's.
typedef struct {
    int counts[KG_LAYERS];
    int features[KG_FEATURES];
} kg_context;

typedef enum {
    KG_CONTEXT_ALL,
    KG_CONTEXT_LEVELS,  // Less the products of a cell's vectors, which are left to the factors.
    KG_CONTEXT_VECTORS, // Those levels, and the vectors themselves: for a model with no products.
} kg_context_choice;

kg_context kg_context_of(kg_context_choice choice);

// Views into the parameters, or into their gradient.
typedef struct {
    kg_hgae hgae;
    float *readout;  // [controls][units]
    float *defaults; // [controls]: the readout's bias.
    kg_vector_factors vector_factors[KG_LAYERS];
} kg_predictor_weights;

// What a layer takes beside its gate's inputs, in this order. All enter kg_gae as its context.
typedef struct {
    int vector_products, lag_products, feature_count;
    const int *features;
    float *mean, *scale; // Of each feature, to standardise it.
} kg_side_inputs;

typedef struct {
    kg_predictor_sizes sizes;
    kg_context context;
    kg_hgae_shape shape;
    int controls, parameter_count;
    float *parameters;
    kg_predictor_weights weights;
    kg_whitening patches, changes;
    float *context_mean, *context_scale;
} kg_predictor_model;

// All zero. Check `arena->failed`.
kg_predictor_model kg_predictor_model_alloc(kg_arena *arena, kg_predictor_sizes sizes,
                                            kg_context context);
kg_predictor_weights kg_predictor_view(const kg_predictor_model *model, float *parameters);
kg_side_inputs kg_predictor_side_inputs(const kg_predictor_model *model, int layer);
// Zeroes all that pools a product, which the file has as `first.w` and `second.w`.
void kg_predictor_drop_products(const kg_predictor_model *model, float *parameters);

static inline const kg_gae *kg_predictor_layer(const kg_predictor_weights *weights, int layer) {
    return layer ? &weights->hgae.second : &weights->hgae.first;
}

// A GAE sees two frames, so it has only the vectors that two frames give.
static inline int kg_predictor_vectors(const kg_predictor_model *model) {
    return model->sizes.second_units ? KG_VECTORS : KG_FIRST_ORDER_VECTORS;
}

// What is fitted to the data before learning: the whitenings, and the context's mean and scale.
enum { KG_PREDICTOR_INPUT_TENSORS = 6 };
void kg_predictor_input_tensors(const kg_predictor_model *model,
                                kg_tensor tensors[KG_PREDICTOR_INPUT_TENSORS]);

kg_status kg_predictor_model_read(kg_predictor_model *model, const kg_model_file *file,
                                  kg_arena *arena, const kg_logger *log);
// `path` is a file, or "builtin".
kg_status kg_predictor_model_load(kg_predictor_model *model, const char *path, kg_arena *arena,
                                  const kg_logger *log);
kg_status kg_predictor_model_save(const kg_predictor_model *model, const char *path,
                                  const char *recipe, const kg_logger *log);
