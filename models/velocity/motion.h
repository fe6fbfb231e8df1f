// One step of a video: its field, and whether it is a cut or a duplicate.
#pragma once

#include "models/velocity/cuts.h"

// Zero-initialise.
typedef struct {
    bool moving;  // Something moved in the last step.
    float change; // The last step's mean squared difference.
    kg_cut_history cuts;
} kg_motion_history;

// Sets `motion->transition` and the field, but not the interval. `before` is null at a start.
void kg_motion_measure(kg_motion *motion, kg_velocity *velocity, kg_motion_history *history,
                       const kg_pyramid *now, const kg_pyramid *before);
