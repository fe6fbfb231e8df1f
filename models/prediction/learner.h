// The predictor in its plain form on OpenBLAS, with its gradients. One thread uses each learner.
#pragma once

#include "models/prediction/model.h"
#include "models/prediction/prediction.h"

// Two observations in a row, and the frames that followed.
typedef struct {
    const kg_observation *earlier, *latest;
    int horizon;
    const kg_plane *targets[KG_LONGEST_HORIZON];
    float time_scales[KG_LONGEST_HORIZON];
} kg_example;

typedef struct kg_learner kg_learner;

// For observations of this size. Check `arena->failed`.
kg_learner *kg_learner_alloc(kg_arena *arena, const kg_predictor_model *model, int width,
                             int height, int horizon, kg_cpu cpu);

// Each objective gives its loss, and adds to `gradient`, which is laid out like the parameters.

// Pre-training: how badly layer 0 or 1 rebuilds its inputs.
float kg_learner_reconstruct(kg_learner *learner, const kg_example *example, int layer,
                             float *gradient);
// Minus the PSNR of the first step, plus `later` times the mean of that over the other steps.
// `gradient` may be null.
float kg_learner_predict(kg_learner *learner, const kg_example *example, float later,
                         float *gradient);

// The picture for the example's last step, unrounded. It lasts until the learner's next use.
kg_sheet kg_learner_paint(kg_learner *learner, const kg_example *example);

// A cell and its change, as the first layer takes them before whitening.
void kg_normalised_patches(const kg_observation *seen, int cell, float patch[KG_CELL_PIXELS],
                           float change[KG_CELL_PIXELS]);

// A matrix with a row for each of some cells of an observation.
typedef struct {
    const kg_observation *seen;
    const int *cells;
    int count, pitch;
    float *values;
} kg_cell_rows;

typedef struct {
    // Fills the start of each row with the factors' products.
    void (*multiply)(const kg_vector_factors *factors, const kg_cell_rows *rows);
    // The rows hold the gradients of those. Adds to that of the filters.
    void (*backward)(const kg_vector_factors *factors, const kg_cell_rows *rows, float *gradient);
} kg_vector_row_kernels;

const kg_vector_row_kernels *kg_vector_row_kernels_for(kg_cpu cpu);
