// Follows a wipe: a straight seam that crosses the picture from one edge, while nothing moves with
// it.
#pragma once

#include "models/velocity/sketches.h"

// Zero-initialise.
typedef struct {
    // For each axis, newest first: how far across the picture each step's seam lay, or 0 for none.
    float seams[2][KG_LONGEST_TRANSITION];
} kg_seams;

typedef struct {
    int steps;      // Since it began. 0 if no wipe is under way.
    float progress; // From 0 to 1.
} kg_wipe;

// Call it for every step.
kg_wipe kg_follow_wipe(kg_seams *seams, const kg_sketch *now, const kg_sketch *before,
                       const kg_sketch_flow *flow);
