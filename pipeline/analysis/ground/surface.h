// How what lies flat on the ground moves, such as a river's surface.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/analysis/ground/plane.h"

// Means weighted by confidence, in the ground's lengths a frame. NaN if there is nothing to weigh.
typedef struct {
    kg_xy mean;
    double speed;
} kg_surface_motion;

kg_surface_motion kg_surface_measure(const kg_ground *ground, const kg_field *field,
                                     const bool *marks);
