// What holds for two frames as a whole: how the light changed, whether the camera is still, and
// how well they match.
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

// Whether most of the sure cells moved less than this, in pixels at full size.
bool kg_grid_is_still(const kg_grid *grid, float pixels);
// The mean cost of the matches, weighted towards patches with structure.
float kg_grid_misfit(const kg_grid *grid);
