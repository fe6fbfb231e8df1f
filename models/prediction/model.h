// The predictor's weights: an HGAE on whitened cells, and a readout from its mappings to controls.
//
// The first layer relates a cell (x) to the change that its vector did not explain (y).
#pragma once

#include "models/core/hgae.h"
#include "models/core/model_file.h"
#include "models/core/whitening.h"
#include "models/prediction/canvas.h"

#define KG_PREDICTOR_KIND "hgae"

enum { KG_WIDEST_LAYER = 128, KG_CONTEXT = KG_FIRST_CONTEXT + KG_SECOND_CONTEXT };

// Factors and units are multiples of 8, up to KG_WIDEST_LAYER. With no second layer, both are 0.
typedef struct {
    int components; // Kept by whitening.
    int factors, units, second_factors, second_units;
} kg_predictor_sizes;

bool kg_predictor_sizes_valid(kg_predictor_sizes sizes);

// Views into the parameters, or into their gradient.
typedef struct {
    kg_hgae hgae;
    float *readout;  // [KG_CONTROLS][units]
    float *defaults; // [KG_CONTROLS]: the readout's bias.
} kg_predictor_weights;

typedef struct {
    kg_predictor_sizes sizes;
    kg_hgae_shape shape;
    int parameter_count;
    float *parameters;
    kg_predictor_weights weights;
    kg_whitening patches, changes;
    float *context_mean, *context_scale; // [KG_CONTEXT]: these standardise it.
} kg_predictor_model;

// All zero. Check `arena->failed`.
kg_predictor_model kg_predictor_model_alloc(kg_arena *arena, kg_predictor_sizes sizes);
kg_predictor_weights kg_predictor_view(const kg_predictor_model *model, float *parameters);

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

// Takes `count` rows of whitened-space filters to [count][64] filters on pixels.
void kg_filters_on_pixels(const kg_whitening *whitening, const float *filters, int count,
                          float *pixels);
