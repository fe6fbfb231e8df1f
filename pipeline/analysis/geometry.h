// Points, segments and polygons in the frame's pixels.
#pragma once

#include "common/numbers.h"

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

static inline kg_point kg_point_plus(kg_point a, kg_point b) {
    return (kg_point){a.x + b.x, a.y + b.y};
}

static inline kg_point kg_point_minus(kg_point a, kg_point b) {
    return (kg_point){a.x - b.x, a.y - b.y};
}

static inline kg_point kg_point_scaled(kg_point a, float factor) {
    return (kg_point){a.x * factor, a.y * factor};
}

static inline kg_point kg_point_towards(kg_point from, kg_point to, float share) {
    return kg_point_plus(from, kg_point_scaled(kg_point_minus(to, from), share));
}

static inline float kg_point_length(kg_point a) {
    return kg_length(a.x, a.y);
}

static inline float kg_segment_distance(kg_point point, kg_point from, kg_point to) {
    float dx = to.x - from.x, dy = to.y - from.y, x = point.x - from.x, y = point.y - from.y;
    float along = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-12f);
    along = kg_clampf(along, 0, 1);
    return kg_length(x - along * dx, y - along * dy);
}

// Fills `crossings` with the x of each edge at height `y`, ascending, and gives their number.
// The inside lies between the first and second, the third and fourth, and so on.
int kg_polygon_crossings(const kg_polygon *polygon, float y, float crossings[KG_MOST_CORNERS]);
bool kg_polygon_contains(const kg_polygon *polygon, kg_point point);

// Edges, where pixel centres are whole numbers.
typedef struct {
    float left, top, right, bottom;
} kg_box;

static inline kg_point kg_box_centre(kg_box box) {
    return (kg_point){(box.left + box.right) / 2, (box.top + box.bottom) / 2};
}

static inline kg_point kg_box_size(kg_box box) {
    return (kg_point){box.right - box.left, box.bottom - box.top};
}

static inline kg_box kg_box_about(kg_point centre, kg_point size) {
    return (kg_box){centre.x - size.x / 2, centre.y - size.y / 2, centre.x + size.x / 2,
                    centre.y + size.y / 2};
}

static inline float kg_box_area(kg_box box) {
    return box.right > box.left && box.bottom > box.top
               ? (box.right - box.left) * (box.bottom - box.top)
               : 0;
}

static inline float kg_box_longer_side(kg_box box) {
    return kg_larger(box.right - box.left, box.bottom - box.top);
}

static inline kg_box kg_box_moved(kg_box box, kg_point by) {
    return (kg_box){box.left + by.x, box.top + by.y, box.right + by.x, box.bottom + by.y};
}

static inline kg_box kg_box_grown(kg_box box, float by) {
    return (kg_box){box.left - by, box.top - by, box.right + by, box.bottom + by};
}

static inline kg_box kg_box_around(kg_box a, kg_box b) {
    return (kg_box){kg_smaller(a.left, b.left), kg_smaller(a.top, b.top),
                    kg_larger(a.right, b.right), kg_larger(a.bottom, b.bottom)};
}

// Inside out if they do not meet.
static inline kg_box kg_box_common(kg_box a, kg_box b) {
    return (kg_box){kg_larger(a.left, b.left), kg_larger(a.top, b.top),
                    kg_smaller(a.right, b.right), kg_smaller(a.bottom, b.bottom)};
}

static inline float kg_box_share_inside(kg_box part, kg_box whole) {
    return kg_box_area(kg_box_common(part, whole)) / (kg_box_area(part) + 1e-6f);
}

// Negative if they overlap.
static inline float kg_box_gap(kg_box a, kg_box b) {
    kg_box common = kg_box_common(a, b);
    return kg_larger(common.left - common.right, common.top - common.bottom);
}

kg_box kg_polygon_bounds(const kg_polygon *polygon);
