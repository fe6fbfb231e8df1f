// Anti-aliased shapes. Pixel centres are at whole coordinates.
#pragma once

#include "pipeline/analysis/geometry.h"
#include "pipeline/draw/blend.h"

// With round ends, so a stroke of no length is a disc.
void kg_draw_stroke(const kg_picture *picture, kg_point from, kg_point to, float thickness,
                    kg_colour colour);
// A stroke with square ends, several times as fast. One may start where another ends.
void kg_draw_streak(const kg_picture *picture, kg_point from, kg_point to, float thickness,
                    kg_ink ink);
void kg_draw_path(const kg_picture *picture, const kg_point *points, int count, bool closed,
                  float thickness, kg_colour colour);
// The same with a dark edge, which reads on bright footage too.
void kg_draw_edged_path(const kg_picture *picture, const kg_point *points, int count, bool closed,
                        float thickness, kg_colour colour);
// A filled rectangle with corners of that radius.
void kg_draw_box(const kg_picture *picture, kg_rect box, int radius, kg_colour colour);
// The inside alone, with hard edges for a path to cover.
void kg_draw_polygon(const kg_picture *picture, const kg_polygon *polygon, kg_colour colour);
