// How the light changed over the whole of two frames.
#pragma once

#include "models/velocity/grid.h"

// The first frame is about gain * second + offset.
typedef struct {
    float gain, offset;
} kg_light;

// A first guess, from two small planes as they lie.
kg_light kg_light_of_planes(const kg_plane *first, const kg_plane *second);
// From the patches that matched well.
kg_light kg_light_of_matches(const kg_grid *grid);
