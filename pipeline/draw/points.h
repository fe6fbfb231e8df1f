// Followed points, with their names and where they have been.
#pragma once

#include "pipeline/draw/style.h"
#include "pipeline/stages/analysis/points.h"

// Zero-initialise.
typedef struct {
    struct kg_point_path *each; // One for each point.
} kg_point_paths;

// Once for each frame. The first call allocates: check `arena->failed`.
void kg_point_paths_follow(kg_point_paths *paths, const kg_points *points, kg_arena *arena);
void kg_draw_points(const kg_picture *picture, const kg_style *style, const kg_point_paths *paths,
                    const kg_points *points);
