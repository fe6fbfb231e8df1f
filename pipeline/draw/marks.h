// Objects, zones and lines, and a grid to place them by.
#pragma once

#include "pipeline/answers/watch.h"
#include "pipeline/draw/painter.h"

// Its box and trail, under `note` beside its identity.
void kg_draw_object(const kg_picture *picture, const kg_painter *painter, const kg_object *object,
                    const char *note);
// Zones, brighter while there is motion in them, and lines with their counts.
void kg_draw_watch(const kg_picture *picture, const kg_painter *painter, const kg_watch *watch);
void kg_draw_ignored(const kg_picture *picture, const kg_painter *painter,
                     const kg_polygon *polygons, int count);
void kg_draw_grid(const kg_picture *picture, const kg_painter *painter);
