// Whether a step of a video leads to another shot.
#pragma once

#include "models/velocity/velocity.h"

// Zero-initialise, and again at a start.
typedef struct {
    float misfit; // How badly the steps of this shot have matched lately.
} kg_cut_history;

// Call it for each step but the duplicates, once `velocity` has estimated it.
bool kg_is_cut(kg_cut_history *history, const kg_velocity *velocity);
