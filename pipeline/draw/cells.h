// Views that colour each cell. They fill `tint` and draw it. Speeds are in pixels a frame.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/draw/style.h"
#include "pipeline/draw/tint.h"

// Opacity is scaled by `strength`, and by `shown` for each cell. Both are from 0 to 1.
void kg_draw_flow(const kg_picture *picture, const kg_tint *tint, const kg_field *field,
                  const float *shown, float strength, float least_speed, float full_speed);
// Sets `shown` to 1 among cells with any confidence, fading to 0 some `reach` cells from them.
void kg_spread_confidence(float *shown, const kg_field *field, float reach);
// A tile for each cell whose class is not zero, and the class itself at intervals.
void kg_draw_classes(const kg_picture *picture, const kg_style *style, const kg_tint *tint,
                     const kg_field *field, float full_speed);
// `values` from 0 to `full` along kg_level_colour. Opacity rises from `floor` at 0 to `ceiling`.
void kg_draw_levels(const kg_picture *picture, const kg_tint *tint, const float *values, float full,
                    float floor, float ceiling);
// The luma's error at each pixel, from 0 to `full` grey levels along kg_level_colour.
void kg_draw_error(const kg_picture *picture, const kg_plane *real, const kg_plane *predicted,
                   float full);
