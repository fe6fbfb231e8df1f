// What a recipe for `model: sequence` says.
#pragma once

#include "models/papers/unrolled.h"
#include "pipeline/training/descent.h"
#include "pipeline/training/papers/dataset.h"

typedef struct {
    float variance, noise;
    int components;
    bool normalise;
} kg_whitening_recipe;

typedef struct {
    kg_layer_size size;
    int steps;
    float rate, noise;
} kg_layer_recipe;

typedef struct {
    kg_numbers steps; // For each horizon from 1.
    float rate, emphasis, wear;
    kg_prediction_loss loss;
    bool baseline;
} kg_prediction_recipe;

typedef struct {
    int probe, validation, test, rollouts, ahead;
} kg_scoring_recipe;

typedef struct {
    int seed, sequences, window, batch, shards;
    kg_pairing pairs;
    float saturation;
    bool bfloat16;
    kg_dataset_options data;
    kg_whitening_recipe whitening;
    kg_layer_recipe first, second;
    kg_prediction_recipe prediction;
    kg_descent descent;
    kg_scoring_recipe scoring;
} kg_sequence_recipe;

extern const kg_option kg_sequence_options[];

// What the options' own ranges cannot tell.
kg_status kg_sequence_recipe_check(const kg_sequence_recipe *recipe, const kg_training *training);
// Of prediction, at all horizons up to this one.
int kg_steps_up_to(const kg_prediction_recipe *prediction, int horizon);
