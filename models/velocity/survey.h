// What holds for two frames as a whole: how the light changed, and whether the camera is still.
#pragma once

#include "models/velocity/grid.h"

// The first frame is about gain * second + offset.
typedef struct {
    float gain, offset;
} kg_light;

// Of the same content's tones in two frames. Zero-initialise.
typedef struct {
    double weight, first, second, first_squared, second_squared;
} kg_tone_sums;

static inline void kg_tones_add(kg_tone_sums *sums, double weight, double first, double second) {
    sums->weight += weight;
    sums->first += weight * first;
    sums->second += weight * second;
    sums->first_squared += weight * first * first;
    sums->second_squared += weight * second * second;
}

kg_light kg_light_of_tones(const kg_tone_sums *sums);
// A first guess, from two small planes as they lie.
kg_light kg_light_of_planes(const kg_plane *first, const kg_plane *second);
// From the patches that matched well.
kg_light kg_light_of_matches(const kg_grid *grid);

// A number from 0 to 15 that the least change in a plane's pixels is likely to alter.
int kg_dither_of(const kg_plane *plane);

// Whether most of the sure cells moved less than this, in pixels at full size.
bool kg_grid_is_still(const kg_grid *grid, float pixels);
