// Views that colour each cell. They fill `tint` and draw it. Speeds are in pixels a frame.
#pragma once

#include "models/prediction/rarity.h"
#include "models/velocity/field.h"
#include "pipeline/draw/style.h"
#include "pipeline/draw/tint.h"

// A tile for each cell whose class is not zero, and the class itself at intervals.
void kg_draw_classes(const kg_picture *picture, const kg_style *style, const kg_tint *tint,
                     const kg_field *field, float full_speed);
// `values` from 0 to `full` along kg_level_colour. Opacity rises from `floor` at 0 to `ceiling`.
void kg_draw_levels(const kg_picture *picture, const kg_tint *tint, const float *values, float full,
                    float floor, float ceiling);
// Clear up to half the threshold, and strongest from the threshold on.
void kg_draw_rarity(const kg_picture *picture, const kg_tint *tint, const kg_rarity_map *map,
                    float threshold);
// The luma's error at each pixel, from 0 to `full` grey levels along kg_level_colour.
void kg_draw_error(const kg_picture *picture, const kg_plane *real, const kg_plane *predicted,
                   float full);
