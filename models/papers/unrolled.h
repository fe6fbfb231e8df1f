// A batch of sequences on its way through the model, and the model's objectives.
//
// Each prediction is appended to its sequence, and the mappings are inferred again for the next.
#pragma once

#include "models/papers/sequence_model.h"

typedef struct {
    kg_rollout rollout;
    kg_decoding decoding;
    float *predicted, *gradient; // [count][inputs]
} kg_link;

typedef struct {
    const kg_sequence_model *model;
    int count;
    float **frames;  // Each [count][inputs]: the seeds, then the truth for each link.
    kg_link *links;  // One for each step ahead.
    float *emphasis; // [inputs]: each one's weight in the prediction error.
    kg_reconstruction reconstructions[2];
    float *clean[2], *x_gradient, *y_gradient;
} kg_unrolled;

// For up to `capacity` sequences. A component's error counts as its variance to the power of
// `emphasis`: 0 is the paper's whitened error, and 1 that of the pixels. Check `arena->failed`.
kg_unrolled kg_unrolled_alloc(kg_arena *arena, const kg_sequence_model *model, int capacity,
                              int horizon, float emphasis);
// Sets one sequence from its inputs[length][inputs]. The caller sets `count`.
void kg_unrolled_load(const kg_unrolled *batch, int row, const float *inputs, int length);

// Fills the first link's `predicted`, and the mappings in its roll-out.
void kg_unrolled_predict(const kg_unrolled *batch);

typedef struct {
    float tolerance; // A frame's error counts only by its logarithm beyond this. Zero for never.
    float discount;  // Each step ahead counts this much of the one before.
    // Infers the top mapping once, and applies it to each true frame in turn. It then has to say
    // what stays the same through the sequence.
    bool hold;
} kg_prediction_loss;

// These add to `gradient`, and give a mean squared error.
float kg_unrolled_learn_prediction(const kg_unrolled *batch, int horizon, kg_prediction_loss kind,
                                   const kg_hgae *gradient);
// The layer, 0 or 1, rebuilds each of its inputs from the other. The share `noise` of them is
// masked.
float kg_unrolled_learn_reconstruction(kg_unrolled *batch, int layer, float noise,
                                       kg_random *random, const kg_gae *gradient);
