// How the light on each part of the scene differs from that remembered.
#pragma once

#include "pipeline/analysis/objects/raster.h"

typedef struct {
    int columns, rows;
    float *gains, *weights; // With room for their reductions.
    int *queue;
} kg_light_tiles;

// Check `arena->failed`.
kg_light_tiles kg_light_tiles_alloc(kg_arena *arena, const kg_raster *raster);
// Fills `scene->gain` and `scene->tint_error`.
void kg_relight(const kg_light_tiles *tiles, const kg_raster *raster, kg_scene_pixels *scene);
