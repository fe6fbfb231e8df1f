#pragma once

#include "models/prediction/rarity.h"
#include "pipeline/analysis/geometry.h"
#include "pipeline/stage.h"

enum { KG_MOST_UNUSUAL_REGIONS = 8 };

typedef struct {
    kg_box box;
    float bits; // At its peak.
} kg_unusual_region;

typedef struct {
    float bits; // Of the frame's rarest motion. NaN at a first frame or a cut.
    float threshold;
    kg_rarity_map map;
    int region_count; // Of those that reach the threshold, the rarest first.
    kg_unusual_region regions[KG_MOST_UNUSUAL_REGIONS];
} kg_unusual;

extern const kg_product_type kg_unusual_product;
extern const kg_event_type kg_unusual_event;
