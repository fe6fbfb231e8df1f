// The GAE or HGAE as its paper uses it: on square grey frames, whitened by PCA.
#pragma once

#include "models/core/hgae.h"
#include "models/core/model_file.h"
#include "models/core/whitening.h"

#define KG_SEQUENCE_KIND "sequence"

typedef struct {
    int side;         // Of a frame, in pixels.
    kg_pairing pairs; // Of both layers.
    bool normalise;   // Divides a sequence by the contrast of its seed frames.
    float saturation; // Of the first layer's gate.
    kg_multiplier *multiply;
    kg_whitening whitening;
    // The first layer's inputs are the whitened components and a constant, which is its bias.
    kg_hgae_shape shape;
    int parameter_count;
    float *parameters;
    kg_hgae hgae;
} kg_sequence_model;

typedef struct {
    int factors, units;
} kg_layer_size;

// Completes a model whose fields are set down to its whitening. A second layer of no units makes it
// a GAE. Check `arena->failed`.
void kg_sequence_model_alloc(kg_sequence_model *model, kg_arena *arena, kg_layer_size first,
                             kg_layer_size second);
// Completes a model of which only `pairs`, `normalise`, `saturation` and `multiply` are set.
kg_status kg_sequence_model_read(kg_sequence_model *model, const kg_model_file *file,
                                 kg_arena *arena, const kg_logger *log);
kg_status kg_sequence_model_save(const kg_sequence_model *model, const char *path,
                                 const char *recipe, const kg_logger *log);

// The frames that a prediction starts from.
static inline int kg_sequence_seeds(const kg_sequence_model *model) {
    return kg_hgae_has_second_layer(&model->hgae) ? 3 : 2;
}

// Makes the inputs[length][inputs] of `count` sequences from their pixels[length][side * side].
// Gives each one's contrast, which it was divided by, unless `contrasts` is null.
void kg_sequence_whiten(const kg_sequence_model *model, const float *pixels, int count, int length,
                        float *inputs, float *contrasts);
