// Fits the predictor to clips: layer by layer, then through time with a growing horizon.
#pragma once

#include "pipeline/training/predictor/training_clips.h"

// Which parameters learn. The first two are baselines, with the same controls for every cell.
// The last is one whose mapping units pool no products.
typedef enum { KG_LEARN_WARP, KG_LEARN_BLEND, KG_LEARN_ALL, KG_LEARN_NO_PRODUCTS } kg_learning;

typedef struct {
    int learn;       // A kg_learning.
    int pretraining; // Steps for each layer.
    int steps, batch;
    float rate;
    bool orthogonal; // The steps of each matrix are orthogonalised.
    int horizon;     // The longest.
    float later;     // The weight of steps after the first, in the examples that have them.
} kg_hgae_schedule;

typedef struct kg_hgae_fitting {
    kg_predictor_model *model;
    kg_training_clips *clips;
    kg_hgae_schedule schedule;
    int seed;
    // Writes the model, if learning diverges.
    kg_status (*save)(const struct kg_hgae_fitting *fitting);
} kg_hgae_fitting;

extern const kg_option kg_hgae_schedule_options[];

// Fits whitening and standardising, and draws the first weights.
kg_status kg_hgae_initialise(const kg_hgae_fitting *fitting);
kg_status kg_hgae_fit(const kg_hgae_fitting *fitting);
// The mean PSNR over the held-back examples from `source`, or from all if that is null. NaN if
// there are none.
kg_status kg_hgae_validate(const kg_hgae_fitting *fitting, const char *source, double *psnr);
