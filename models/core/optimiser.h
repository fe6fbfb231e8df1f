// Steps down a gradient, over a model's parameters held as one array.
#pragma once

#include "common/memory.h"

typedef enum { KG_ADAM, KG_SGD } kg_optimiser_kind;

typedef struct {
    kg_optimiser_kind optimiser;
    float momentum; // For Adam, how slowly the gradient's mean changes.
    float decay;    // Each step takes this share of a parameter away, times the rate.
    float clip;     // A longer gradient is shortened to this. Zero for no limit.
} kg_optimiser_settings;

typedef struct {
    kg_optimiser_settings settings;
    float *mean, *variance; // Of the gradient. SGD keeps its velocity in `mean`.
} kg_optimiser;

// Check `arena->failed`.
kg_optimiser kg_optimiser_alloc(kg_arena *arena, kg_optimiser_settings settings, int count);

typedef struct {
    int number; // From 1.
    float rate;
    float scale;  // The gradient is taken times this,
    float length; // which makes it this long.
} kg_descent_step;

// Moves the parameters from `first` to `end` - 1, so that threads can share a step.
void kg_optimiser_step(const kg_optimiser *optimiser, kg_descent_step step, float *parameters,
                       const float *gradient, int first, int end);

// Brings a matrix's singular values near to one another, and keeps its length. A step that is so
// treated goes as far in its weak directions as in its strong ones, as the Muon optimiser's does.
// `scratch` holds three matrices of that size.
void kg_orthogonalise(float *matrix, int rows, int columns, float *scratch);

// The share of the peak learning rate to use when `progress` (0 to 1) of a run is done.
float kg_one_cycle(float progress);
