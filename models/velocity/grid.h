// The patches of one pyramid level, and what is known of their motion.
#pragma once

#include "common/numbers.h"
#include "common/plane.h"
#include "models/velocity/model.h"

#include <stdatomic.h>

// Each row has this many cells before it and at least as many after, so that kernels need no edge
// cases. Those of `flow`, `tone`, `cost` and `certainty` repeat the row's ends.
enum { KG_GRID_MARGIN = 16 };

// In pixels of the grid's level.
typedef struct {
    float *u, *v;
} kg_vectors;

typedef struct {
    int level, spacing; // Patches lie `step` pixels apart, and the first is centred on its cell.
    int columns, rows, stride;
    const kg_plane *first, *second;
    float gain, offset; // The light's change: first is about gain * second + offset.

    kg_vectors flow, next; // Each step reads `flow` and writes `next`, and then they change places.
    kg_vectors hint;       // A further start to try, from outside the pyramid,
    bool hinted;           // if there is one.
    float *tone, *variance; // Of the first frame's patch.
    float *change;   // The mean squared difference in place, for a patch that starts at rest.
    float unchanged; // Up to this, it has not changed.

    // The cfgRBM's latest answer.
    kg_vectors tried;    // Where the second patch was taken.
    kg_vectors measured; // That, plus the posterior's mean.
    float *precision_uu, *precision_uv, *precision_vv;
    float *cost, *matched_tone; // How unlike the two patches were, and the second's mean.
    float *certainty;           // 0 to 1, from the precision in its weaker direction.

    atomic_int *claims; // The best match that has moved into each cell.
    float *evidence;    // This level's share in the log odds that a vector is right.
} kg_grid;

// The cell's place in each array. Rows beyond the edge repeat it.
static inline int kg_grid_at(const kg_grid *grid, int column, int row) {
    return kg_clamp(row, 0, grid->rows - 1) * grid->stride + column;
}

// Enters a claim. The greatest stays, whichever order the threads come in.
static inline void kg_raise(atomic_int *place, int claim) {
    int held = atomic_load_explicit(place, memory_order_relaxed);
    while (held < claim && !atomic_compare_exchange_weak(place, &held, claim))
        continue;
}

// The first pixel of a cell's patch along one axis. A patch at the edge is moved into the frame.
static inline int kg_grid_corner(const kg_grid *grid, int cell, int size) {
    return kg_max(kg_min(cell * grid->spacing + (grid->spacing - KG_PATCH) / 2, size - KG_PATCH),
                  0);
}
