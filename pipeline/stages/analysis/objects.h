#pragma once

#include "pipeline/analysis/objects/object.h"
#include "pipeline/stages/analysis/camera.h"

// The stage's `info`.
typedef struct {
    int ignored_count;
    kg_polygon *ignored;
    bool *ignored_cells;
    const kg_units *units;
    const char *u_column, *v_column, *speed_column;
} kg_objects_info;

typedef struct {
    kg_objects found;
    const kg_objects_info *info;
    kg_plane mask; // With KG_WANT_MASK: the frame's size, 255 on objects and 0 elsewhere.
} kg_tracked;

enum { KG_WANT_MASK = 2 };

// A kg_tracked.
extern const kg_product_type kg_objects_product;

// As the library gives it and the records show it.
kg_object_result kg_object_result_of(const kg_object *object, const kg_units *units);

// Against the background, in real units.
static inline double kg_object_speed(const kg_object *object, const kg_units *units) {
    return kg_units_speed(units, object->velocity.x, object->velocity.y, 1);
}
