// A confidence for every pixel of a dense field: whether the second frame shows it where it is
// sent.
#pragma once

#include "common/pool.h"
#include "models/velocity/field.h"
#include "models/velocity/grid.h"

#include <stdatomic.h>

typedef struct {
    const kg_plane *first, *second; // At full size.
    const kg_grid *grid;            // For its change of light.
    const kg_field *cells;          // With the chance that each vector is right as `confidence`.
    const float *flow;              // [height][width][2]
    atomic_int *claims;             // [height][width], to work in.
} kg_visibility;

// confidence[height][width]
void kg_pixel_confidence(const kg_visibility *scene, float *confidence, kg_pool *pool);
