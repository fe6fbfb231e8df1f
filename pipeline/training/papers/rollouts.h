// Predictions several frames ahead, in pixels: their errors, and pictures of them.
#pragma once

#include "models/papers/sequence_model.h"
#include "pipeline/training/papers/dataset.h"

// For each step ahead, as the mean over sequences of a sum over pixels from 0 to 1.
typedef struct {
    double error[KG_LONGEST_SEQUENCE]; // Squared.
    double
        change[KG_LONGEST_SEQUENCE]; // Squared, since the frame before. It shows what still moves.
} kg_rollout_score;

typedef struct {
    kg_training *training;
    const kg_dataset *dataset;
    kg_part part;
    int steps;
} kg_rollouts;

// Without a model: the error of repeating the last seed, and the true frames' change.
kg_status kg_score_rollouts(const kg_rollouts *rollouts, const kg_sequence_model *model, int count,
                            kg_rollout_score *score);
// A few sequences, each as a strip of its true frames above a strip for each model.
kg_status kg_picture_rollouts(const kg_rollouts *rollouts, const kg_sequence_model *const *models,
                              int model_count, const char *path);
