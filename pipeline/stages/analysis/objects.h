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

// Against the background, in `units->travel`. NaN if there is a ground and its foot is not in view.
double kg_object_speed(const kg_object *object, const kg_units *units);
// Its box's longer side, in the ground's or the scale's lengths. NaN likewise.
double kg_object_size(const kg_object *object, const kg_units *units);
// Adds ground_x and ground_y, if there is a ground.
void kg_record_footing(kg_record *record, const kg_object *object, const kg_units *units);
