#pragma once

#include "pipeline/analysis/watch.h"
#include "pipeline/stages/analysis/objects.h"

typedef struct {
    kg_watch watch;
    double interval; // That the zones' vectors took. NaN if there are none.
    const kg_objects_info *info;
} kg_watched;

// A kg_watched.
extern const kg_product_type kg_watch_product;
extern const kg_event_type kg_motion_start_event, kg_motion_end_event, kg_cross_event;
