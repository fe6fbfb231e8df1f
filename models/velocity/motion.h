// One step of a video: its field, and whether it is a cut or a duplicate.
#pragma once

#include "models/velocity/cuts.h"
#include "models/velocity/repeats.h"
#include "models/velocity/velocity.h"

// Zero-initialise.
typedef struct {
    float distance; // That the movers went in the latest step, in pixels. 0 if nothing moved.
    kg_repeats repeats;
    kg_cut_history cuts;
} kg_motion_history;

// How far the content of each cell of `now` has moved since `before`.
void kg_field_measure(const kg_field *field, kg_velocity *velocity, const kg_pyramid *now,
                      const kg_pyramid *before);

// Sets `motion->transition` and the field, but not the intervals. `before` is null at a start. If
// `motion->is_idle`, the field is taken as it is.
void kg_motion_measure(kg_motion *motion, kg_velocity *velocity, kg_motion_history *history,
                       const kg_pyramid *now, const kg_pyramid *before);
