// Objects, zones and lines, and a grid to place them by.
#pragma once

#include "pipeline/analysis/watch.h"
#include "pipeline/draw/style.h"

// Its box and trail, which fade once it is not seen.
void kg_draw_object(const kg_picture *picture, const kg_style *style, const kg_object *object);
// Its identity and `note`, clear of the `count` labels in `placed` if there is room. Gives where.
kg_rect kg_draw_object_label(const kg_picture *picture, const kg_style *style,
                             const kg_object *object, const char *note, const kg_rect *placed,
                             int count);
// An outline, with a label on top.
void kg_draw_region(const kg_picture *picture, const kg_style *style, kg_box box, kg_colour colour,
                    const char *text);
// Zones, brighter while there is motion in them, and lines with their counts.
void kg_draw_watch(const kg_picture *picture, const kg_style *style, const kg_watch *watch);
void kg_draw_ignored(const kg_picture *picture, const kg_style *style, const kg_polygon *polygons,
                     int count);
void kg_draw_grid(const kg_picture *picture, const kg_style *style);
