// The patches of one pyramid level, and what is known of their motion.
#pragma once

#include "common/numbers.h"
#include "common/plane.h"
#include "models/velocity/model.h"

#include <stdatomic.h>

// Each row has this many cells before it and at least as many after, so that kernels need no edge
// cases. In the arrays that neighbours read, they repeat the row's ends.
enum { KG_GRID_MARGIN = 16, KG_FILL_SUMS = 8 };

// In pixels of the grid's level.
typedef struct {
    float *u, *v;
} kg_vectors;

// One affine motion, in the same pixels: at the frame's corner, and its change with each pixel.
typedef struct {
    float u, v, across_u, across_v, down_u, down_v;
    float share; // Of the trusted cells, that move so.
} kg_dominant;

// Means over a frame's cells, from 0 to 1 or so. They are high in a swirl of particles.
typedef struct {
    float joined, roughness;
    float grain; // The share of a patch's variance that its middle has too.
    float cost;  // Of the matches, weighted by contrast.
    // What differences of tone are multiplied by: in a faint frame, faint edges part things too.
    float tone_scale;
} kg_usual;

typedef struct kg_grid {
    int level, spacing; // Patches lie `spacing` pixels apart, and the first is centred on its cell.
    int columns, rows, stride;
    const kg_plane *first, *second;
    const struct kg_grid *coarser;  // Null at the top.
    const struct kg_grid *opposite; // From the second frame to the first, no finer. May be null.
    float gain, offset;             // The light's change: first is about gain * second + offset.
    int dither; // From 0 to 15. It varies from pair to pair, so that no place in a scene keeps its
                // bias.
    bool is_still;        // The camera is.
    kg_dominant dominant; // How most of the frame moves.
    kg_usual usual;

    kg_vectors flow, next; // Each step reads `flow` and writes `next`, and then they change places.
    kg_vectors across, down; // The flow's slope: its change with each pixel in those directions.
    kg_vectors overruled;    // The cfgRBM's answer at the coarser level, whatever became of it.
    kg_vectors hint;         // A further start to try, from outside the pyramid,
    float *merit;            // and how much it has to commend it, or 0 for nothing,
    bool hinted;             // if this is set.
    float *tone, *variance;  // Of the first frame's patch.
    float *centre, *centre_variance; // The same of its middle 4x4 pixels.
    float *change;   // The mean squared difference in place, for a patch that starts at rest.
    float unchanged; // Up to this, it has not changed.

    // The chooser's latest choice, and the chance that it is near the truth.
    kg_vectors start;
    float *promise;

    // The cfgRBM's latest answer.
    kg_vectors tried;    // Where the second patch was taken.
    kg_vectors measured; // That, plus the posterior's mean.
    float *precision_uu, *precision_uv, *precision_vv;
    float *cost, *matched_tone; // How unlike the two patches were, and the second's mean.
    float *mismatch;            // Of their middles.
    float *certainty;           // 0 to 1, from the precision in its weaker direction.

    // The judge's chances: that the vector is right, that the cfgRBM saw its patch there, and that
    // no edge
    // between motions is near.
    float *trust, *seen, *joined;
    float *roughness; // Its odds that the motion curves there.

    // What the later steps make of those.
    kg_vectors aim;       // The answer, as smoothing takes it.
    float *belief, *say;  // The weights of that, and of the cell's pull on its neighbours.
    float *blend;         // Its weight in the dense field.
    float *loan, *keep;   // In filling, what it lends, and what it holds against its neighbours.
    float *whole, *curve; // 0 to 1: how far it counts as one surface, and as a curved one.

    // For filling: the share that passes to a cell from the left and from above, and what it holds.
    kg_vectors passed;
    float *sums; // [cell][KG_FILL_SUMS]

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
