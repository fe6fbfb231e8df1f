// Views that colour each cell. They fill `wash` and draw it. Speeds are in pixels a frame.
#pragma once

#include "models/field.h"
#include "pipeline/draw/painter.h"
#include "pipeline/draw/wash.h"

void kg_draw_flow(const kg_picture *picture, const kg_wash *wash, const kg_field *field,
                  float least_speed, float full_speed);
// A tile for each cell whose class is not zero, and the class itself at intervals.
void kg_draw_classes(const kg_picture *picture, const kg_painter *painter, const kg_wash *wash,
                     const kg_field *field, float full_speed);
// `values` from 0 to `full` along kg_level_colour. Opacity rises from `floor` at 0 to `ceiling`.
void kg_draw_levels(const kg_picture *picture, const kg_wash *wash, const float *values, float full,
                    float floor, float ceiling);
// The luma's error at each pixel, from 0 to `full` grey levels along kg_level_colour.
void kg_draw_error(const kg_picture *picture, const kg_plane *real, const kg_plane *predicted,
                   float full);
