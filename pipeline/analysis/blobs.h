// Touching cells that move alike.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/analysis/geometry.h"

#include <stdint.h>

enum { KG_MOST_BLOBS = 512 };

typedef struct {
    kg_box box;                // Around every cell.
    kg_point centre, variance; // Of the cells, by weight.
    kg_point step;             // The mean vector, in pixels a frame.
    float stir;                // The mean of the vectors' lengths.
    float weight;              // The sum of the cells' confidences.
    int cells;
    int label, labelled; // The one label among its cells, or 0, and how many have it.
} kg_blob;

// Whether two vectors could be of one object: they differ by less than `floor` pixels plus `share`
// of the faster.
static inline bool kg_moves_alike(kg_point a, kg_point b, float floor, float share) {
    float faster = sqrtf(kg_larger(a.x * a.x + a.y * a.y, b.x * b.x + b.y * b.y));
    return kg_length(a.x - b.x, a.y - b.y) < floor + share * faster;
}

void kg_blob_absorb(kg_blob *blob, const kg_blob *other);
// Its box, less stray cells and the uncovered parts of those at its edge.
kg_box kg_blob_outline(const kg_blob *blob);

typedef struct {
    int *queue;
    bool *taken;
    uint16_t *labels; // For the caller to fill. Cells with different labels stay apart; 0 is none.
    int count;
    kg_blob blobs[KG_MOST_BLOBS];
} kg_blobs;

// Check `arena->failed`.
void kg_blobs_alloc(kg_blobs *found, kg_arena *arena, int cells);
// Groups the cells with any confidence, but for those marked in `ignored`. Keeps the heaviest.
void kg_blobs_find(kg_blobs *found, const kg_field *movers, const bool *ignored);
