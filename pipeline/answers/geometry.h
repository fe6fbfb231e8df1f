// Points, segments and polygons in the frame's pixels.
#pragma once

#include <math.h>
#include <stdbool.h>

enum { KG_MOST_CORNERS = 64 };

typedef struct {
    float x, y;
} kg_point;

typedef struct {
    int count;
    kg_point corners[KG_MOST_CORNERS];
} kg_polygon;

static inline float kg_length(float x, float y) {
    return sqrtf(x * x + y * y);
}

static inline float kg_segment_distance(kg_point point, kg_point from, kg_point to) {
    float dx = to.x - from.x, dy = to.y - from.y, x = point.x - from.x, y = point.y - from.y;
    float along = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-12f);
    along = along > 0 ? (along < 1 ? along : 1) : 0;
    return kg_length(x - along * dx, y - along * dy);
}

// Fills `crossings` with the x of each edge at height `y`, ascending, and gives their number.
// The inside lies between the first and second, the third and fourth, and so on.
int kg_polygon_crossings(const kg_polygon *polygon, float y, float crossings[KG_MOST_CORNERS]);
bool kg_polygon_contains(const kg_polygon *polygon, kg_point point);
