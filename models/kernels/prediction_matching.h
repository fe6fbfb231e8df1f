// Gives a cell a neighbour's vector where its own leaves much of its pixels unexplained.
//
// The velocity stage tells how the cell's middle really moves, and goes by its neighbours where it
// is unsure. To predict the pixels, a cell on a mover's edge is better off going with the mover.
#pragma once

#include "models/kernels/prediction_lanes.h"
#include "models/prediction/observer.h"

#include <math.h>

// A vector is left alone if the variance that it leaves is below this, in grey levels squared.
static const float GOOD_MATCH = 32;
// Another takes its place if it leaves under this share of that.
static const float BORROWED_SHARE = 0.8f;
// Pixels, across and down together. A vector this near to one that was tried is not tried.
static const float SAME_VECTOR = 1;

typedef struct {
    patch moved; // What the vector brings from the frame before.
    patch_moments moments;
    float u, v, variance;
} match;

typedef struct {
    patch pixels;
    const kg_observation *before;
    patch_moments moments;
    int x, y, index;
} matched_cell;

KERNEL int source_position(int corner, float moved, int size) {
    float position = kg_clampf((float)corner - moved, -KG_CELL, (float)size);
    return (int)((position + KG_CELL) * KG_SUBPIXELS + 0.5f) - KG_CELL * KG_SUBPIXELS;
}

// What a vector brings to the cell at (x, y), from one of the planes of `before`.
KERNEL void fetch_moved(patch *out, const kg_observation *before, const kg_plane *plane, int x,
                        int y, float u, float v) {
    patch_sample(out, plane, source_position(x, u, before->width),
                 source_position(y, v, before->height));
}

KERNEL void find_match(const matched_cell *cell, float u, float v, match *found) {
    found->u = u;
    found->v = v;
    fetch_moved(&found->moved, cell->before, &cell->before->luma, cell->x, cell->y, u, v);
    patch_moments moments = found->moments = patch_compare(&cell->pixels, &found->moved);
    int squares = cell->moments.bb - 2 * moments.ab + moments.bb, sum = cell->moments.b - moments.b;
    found->variance =
        (float)(KG_CELL_PIXELS * squares - sum * sum) / (KG_CELL_PIXELS * KG_CELL_PIXELS);
}

// In cells across and down, and whether the vector is the one that was there a frame ago.
static const int8_t DONORS[][3] = {{-1, 0, 0},  {1, 0, 0},  {0, -1, 0}, {0, 1, 0},  {0, 0, 1},
                                   {-2, -2, 0}, {2, 2, 0},  {2, -2, 0}, {-2, 2, 0}, {-1, -1, 1},
                                   {1, 1, 1},   {1, -1, 1}, {-1, 1, 1}, {-3, 0, 1}, {3, 0, 1},
                                   {0, -3, 1},  {0, 3, 1}};

enum { DONOR_COUNT = KG_COUNT(DONORS) };

typedef struct {
    float u, v;
} offer;

KERNEL bool differ(offer a, offer b) {
    return fabsf(a.u - b.u) + fabsf(a.v - b.v) > SAME_VECTOR;
}

// The donors' vectors that differ from the cell's own. Gives their number, which is mostly 0.
KERNEL int list_offers(const kg_observer *observer, const kg_field *field, int column, int row,
                       offer own, offer offers[DONOR_COUNT]) {
    int count = 0;
#pragma GCC unroll 32
    for (int i = 0; i < DONOR_COUNT; i++) {
        int donor = kg_clamp(row + DONORS[i][1], 0, field->rows - 1) * field->columns +
                    kg_clamp(column + DONORS[i][0], 0, field->columns - 1);
        const float *earlier = observer->kept + (size_t)donor * KG_KEPT + KG_KEPT_VELOCITY;
        offer made = DONORS[i][2] && observer->frame.age
                         ? (offer){earlier[0], earlier[1]}
                         : (offer){field->u[donor], field->v[donor]};
        offers[count] = made;
        count += differ(made, own);
    }
    return count;
}

KERNEL void borrow(const kg_observer *observer, const kg_field *field, const matched_cell *cell,
                   match *best) {
    offer offers[DONOR_COUNT];
    int count = list_offers(observer, field, cell->x / KG_CELL, cell->y / KG_CELL,
                            (offer){best->u, best->v}, offers);
    for (int i = 0, tried = 0; i < count && best->variance > GOOD_MATCH; i++) {
        bool is_new = true;
        for (int j = 0; j < tried; j++)
            is_new &= differ(offers[i], offers[j]);
        if (!is_new)
            continue;
        offers[tried++] = offers[i];
        match other;
        find_match(cell, offers[i].u, offers[i].v, &other);
        if (other.variance < BORROWED_SHARE * best->variance)
            *best = other;
    }
}
