// What a field says about a part of the frame.
#pragma once

#include "models/field.h"
#include "pipeline/answers/geometry.h"

// Marks the cells whose centres a polygon holds, or else the one nearest to it, and leaves the
// others as they are.
void kg_mark_cells(bool *marks, int columns, int rows, const kg_polygon *polygon);

// The marked cells that a box touches.
int kg_count_marked(const bool *marks, int columns, int rows, kg_box box);
// The share of the marked cells that have any confidence.
float kg_share_confident(const kg_field *field, const bool *marks);

// Vectors are means weighted by confidence, in pixels a frame, and zero if there is nothing to
// weigh.
typedef struct {
    kg_point mean;   // Of all cells.
    kg_point moving; // Of the cells that are faster than the least speed.
    float speed;     // The mean length of those, with x in units of `aspect`.
    float weight;    // The mean confidence of all cells.
} kg_region_motion;

// Null `marks` means the whole field.
kg_region_motion kg_region_measure(const kg_field *field, const bool *marks, float least_speed,
                                   float aspect);

// In parts a frame: positive for spreading, and for turning clockwise. Each is the slope of a plane
// fitted to the cells up to two away, and NaN where too few of those have any confidence.
void kg_field_gradients(const kg_field *field, float aspect, float *divergence_and_curl);
