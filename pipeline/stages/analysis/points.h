#pragma once

#include "pipeline/analysis/displacement/follower.h"
#include "pipeline/stage.h"

typedef struct {
    const kg_shapes *named; // As the user gave them.
    kg_sighting *sightings; // One for each.
} kg_points;

extern const kg_product_type kg_points_product;

// Adds one point's name, under `key`, and then its x, y, visible and confidence.
void kg_record_point(kg_record *record, const char *key, const kg_points *points, int index);
