// What a field says about a part of the frame.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/analysis/geometry.h"

// Marks the cells whose centres a polygon holds, or else the one nearest to it, and leaves the
// others as they are.
void kg_mark_cells(bool *marks, int columns, int rows, const kg_polygon *polygon);

// The marked cells that a box touches.
int kg_count_marked(const bool *marks, int columns, int rows, kg_box box);
// The share of the marked cells that have any confidence.
float kg_share_confident(const kg_field *field, const bool *marks);

// Means weighted by confidence, in pixels a frame, and zero if there is nothing to weigh.
typedef struct {
    kg_point mean;
    float speed;  // Of the vectors' lengths, with x multiplied by `aspect`.
    float weight; // The mean confidence.
} kg_region_motion;

// Null `marks` means the whole field.
kg_region_motion kg_region_measure(const kg_field *field, const bool *marks, float aspect);

// That of `movers`. Where those are slow and fewer, it is that of the parts of `field` that creep:
// whose vectors are too short to tell from noise one by one, but agree with their neighbours.
kg_region_motion kg_region_speed(const kg_field *movers, const kg_field *field, const bool *marks,
                                 float aspect);

// Gives the cells that creep their own confidence in `movers`.
void kg_add_creep(const kg_field *movers, const kg_field *field);

// Gives `field` with `confidence` in place of its own, which is kept only for cells that move in
// the picture: movers in `against`, and all where the background is faster than `least_speed`.
kg_field kg_keep_moving(const kg_field *field, const kg_field *against, float least_speed,
                        float *confidence);
