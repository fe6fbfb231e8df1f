// Followed points, with their names and where they have been.
#pragma once

#include "pipeline/draw/style.h"
#include "pipeline/stages/analysis/points.h"

// Zero-initialise.
typedef struct {
    struct kg_trail *trails; // One for each point.
} kg_trails;

// Once for each frame. The first call allocates: check `arena->failed`.
void kg_trails_follow(kg_trails *trails, const kg_points *points, kg_arena *arena);
void kg_draw_points(const kg_picture *picture, const kg_style *style, const kg_trails *trails,
                    const kg_points *points);
