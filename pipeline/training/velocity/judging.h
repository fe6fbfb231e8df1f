// Teaches a velocity model whose cfgRBM is done to choose its starts, to judge its answers, and to
// give a confidence that means what it says. All three learn from the estimator's own runs.
#pragma once

#include "common/plane.h"
#include "models/velocity/model.h"
#include "pipeline/training/descent.h"

typedef struct {
    int scenes;
    int rounds; // Of running the estimator and learning from it. With none, the networks are kept.
    int steps;  // In a round.
    float rate;
} kg_judging_recipe;

// Runs from `training->done` to the end.
kg_status kg_judging_fit(kg_training *training, kg_velocity_model *model,
                         const kg_judging_recipe *recipe, const kg_plane *photos, int photo_count,
                         int seed);
