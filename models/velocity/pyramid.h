// A frame's luma at full size and at successive halves, from which patches are taken.
#pragma once

#include "common/plane.h"
#include "models/core/cpu.h"

enum { KG_MOST_LEVELS = 11, KG_PYRAMID_MARGIN = 32 };

// Every level's edge is repeated for KG_PYRAMID_MARGIN pixels.
typedef struct {
    int count;
    kg_plane levels[KG_MOST_LEVELS];
} kg_pyramid;

int kg_pyramid_levels(int width, int height);
// Check `arena->failed`.
kg_pyramid kg_pyramid_alloc(kg_arena *arena, int width, int height);
// `luma` may be the pyramid's own first level.
void kg_pyramid_build(const kg_pyramid *pyramid, const kg_plane *luma, const kg_compute *compute);

// The 8x8 patch whose first pixel is at (x, y) in a level, in steps of 1 / KG_SUBPIXELS. It may
// lie up to its own size outside.
void kg_pyramid_patch(const kg_plane *level, int x, int y, kg_cpu cpu, float values[64]);
