// Finds an object's outline where the memory cannot: when the camera travels, or the place has not
// been seen without it.
#pragma once

#include "pipeline/analysis/objects/track.h"

typedef struct {
    float *carried;       // From -1 to 1: whether a pixel was the object's in the previous frame.
    float *smoothed;      // Evidence, spread up to the picture's edges.
    float *across, *down; // How freely it spreads from the pixel to the left, and that above.
    uint16_t *colour_bins;
} kg_outliner;

// Check `arena->failed`.
kg_outliner kg_outliner_alloc(kg_arena *arena, const kg_raster *raster);
// Call it before the tracker's update. It amends the memory's `evidence` around each track.
void kg_outline_tracks(const kg_outliner *outliner, kg_tracker *tracker,
                       const kg_displacement *move);
