// Where objects stand on the ground, and how fast they go over it.
#pragma once

#include "pipeline/analysis/objects/object.h"

typedef struct kg_footings kg_footings;

kg_footings *kg_footings_alloc(kg_arena *arena, const kg_ground *ground, int width, int height);
// Sets each object's `footing`. `interval` is the seconds that the objects' latest step took, or 0
// if they have taken none since the last call.
void kg_footings_update(kg_footings *footings, kg_objects *objects, double interval);
