// What the velocity kernels do to LANES cells at a time.
#pragma once

#include "models/kernels/lanes.h"
#include "models/velocity/kernels.h"

#define EACH_SET_LANE(lane, mask)                                                                  \
    for (unsigned rest = (mask), lane; rest && ((lane) = __builtin_ctz(rest), 1); rest &= rest - 1)

static const float AT_REST = 0.5f;       // Pixels.
static const float SLOW = 0.6f;          // Likewise.
static const float CREEP = 0.15f;        // Pixels at full size.
static const float IDENTICAL = 0.01f;    // A mean squared difference: not one pixel has changed.
static const float FLAT_VARIANCE = 0.2f; // Below this a patch holds only rounding.
static const float FAINT_PATCH = 30.0f;  // A variance.
static const float BOLD_PATCH = 200;     // Likewise.
static const float COST_FLOOR = 5.9f;    // Keeps noise in a flat patch from counting as a mismatch.
static const float QUIET_CHANGE = 10, QUIET_SHARE = 0.1f; // Of the variance.
static const float CENTRE_SHADE = 0.98f;
static const float COST_OF_TONE = 0.21f;
static const float COST_OF_CONTRAST = 0.87f;

enum { NEVER_TRIED = 1 << 20, CENTRE_AREA = 16 };

typedef struct {
    floats u, v;
} vectors;

// In steps of 1 / KG_SUBPIXELS.
typedef struct {
    ints x, y;
} places;

typedef struct {
    floats tone, variance, covariance;
} statistics;

KERNEL vectors vectors_load(kg_vectors from, int at) {
    return (vectors){lanes_load(from.u + at), lanes_load(from.v + at)};
}

KERNEL void vectors_store(kg_vectors to, int at, vectors stored) {
    lanes_store(to.u + at, stored.u);
    lanes_store(to.v + at, stored.v);
}

KERNEL vectors vectors_select(ints mask, vectors set, vectors clear) {
    return (vectors){lanes_select(mask, set.u, clear.u), lanes_select(mask, set.v, clear.v)};
}

KERNEL void store_where(ints mask, float *values, floats stored) {
    lanes_store(values, lanes_select(mask, stored, lanes_load(values)));
}

KERNEL floats squared_distance(vectors a, vectors b) {
    return (a.u - b.u) * (a.u - b.u) + (a.v - b.v) * (a.v - b.v);
}

KERNEL floats lanes_root(floats a) {
    return a * lanes_reciprocal_root(a + 1e-12f);
}

// Exact at powers of two and straight between them, which is all that a feature needs.
KERNEL floats rough_log(floats value) {
    return lanes_to_floats((ints)value) * 0x1p-23f - 127;
}

// 1 at zero, and a half at one.
KERNEL floats falling(floats ratio) {
    return lanes_reciprocal(1 + ratio * ratio);
}

// The lanes that hold cells, when `left` remain in the row.
KERNEL unsigned lanes_in_row(int left) {
    return (1u << kg_min(left, LANES)) - 1;
}

KERNEL void extend_row(float *row, int columns) {
    float first = row[0], last = row[columns - 1];
    for (int i = 0; i < KG_GRID_MARGIN; i += LANES) {
        lanes_store(row - KG_GRID_MARGIN + i, lanes_all(first));
        lanes_store(row + columns + i, lanes_all(last));
    }
}

KERNEL void extend_vectors(const kg_grid *grid, kg_vectors extended, int row) {
    extend_row(extended.u + row * grid->stride, grid->columns);
    extend_row(extended.v + row * grid->stride, grid->columns);
}

// Left, right, above and below.
KERNEL void neighbours_of(const kg_grid *grid, int column, int row, int reach, int around[4]) {
    around[0] = kg_grid_at(grid, column - reach, row);
    around[1] = kg_grid_at(grid, column + reach, row);
    around[2] = kg_grid_at(grid, column, row - reach);
    around[3] = kg_grid_at(grid, column, row + reach);
}

// In pixels, to the cell that kg_grid_at finds, which beyond the edge is the last.
KERNEL vectors offset_to(const kg_grid *grid, int column, int row, int dx, int dy) {
    floats own = lanes_index() + (float)column;
    floats across = lanes_clamp(own + (float)dx, 0, (float)(grid->columns - 1)) - own;
    int down = kg_clamp(row + dy, 0, grid->rows - 1) - row;
    return (vectors){across * (float)grid->spacing, lanes_all((float)(down * grid->spacing))};
}

typedef struct {
    vectors across, down;
} slopes;

KERNEL slopes slopes_load(const kg_grid *grid, int at) {
    return (slopes){vectors_load(grid->across, at), vectors_load(grid->down, at)};
}

// What a neighbour's vector says of a cell's own, where the field has this slope.
KERNEL vectors carried(vectors flow, slopes slope, vectors offset) {
    return (vectors){flow.u - offset.u * slope.across.u - offset.v * slope.down.u,
                     flow.v - offset.u * slope.across.v - offset.v * slope.down.v};
}

// The dominant motion at each lane's cell.
KERNEL vectors dominant_at(const kg_grid *grid, int column, int row) {
    const kg_dominant *most = &grid->dominant;
    floats x = (lanes_index() + ((float)column + 0.5f)) * (float)grid->spacing;
    float y = ((float)row + 0.5f) * (float)grid->spacing;
    return (vectors){most->u + y * most->down_u + x * most->across_u,
                     most->v + y * most->down_v + x * most->across_v};
}

// Of patches that are centred on their cells, even at the frame's edge.
KERNEL vectors centred_corners_of(const kg_grid *grid, int column, int row) {
    float first = (float)(grid->spacing - KG_PATCH) / 2;
    return (vectors){(lanes_index() + (float)column) * (float)grid->spacing + first,
                     lanes_all((float)(row * grid->spacing) + first)};
}

// kg_grid_corner of each lane's cell.
KERNEL vectors corners_of(const kg_grid *grid, int column, int row) {
    return (vectors){lanes_clamp(centred_corners_of(grid, column, row).u, 0,
                                 (float)kg_max(grid->first->width - KG_PATCH, 0)),
                     lanes_all((float)kg_grid_corner(grid, row, grid->first->height))};
}

// Near 1 for a patch of such contrast that a wrong vector shows.
KERNEL floats boldness(floats variance) {
    return variance * lanes_reciprocal(variance + BOLD_PATCH);
}

// A patch further out than its own size would only hold the same repeated edge.
KERNEL ints to_subpixels(floats position, int size) {
    floats inside = lanes_clamp(position, -KG_PATCH, (float)size) + KG_PATCH;
    return lanes_truncate(inside * KG_SUBPIXELS + 0.5f) - KG_PATCH * KG_SUBPIXELS;
}

KERNEL places places_of(const kg_plane *plane, vectors corners, vectors flow) {
    return (places){to_subpixels(corners.u + flow.u, plane->width),
                    to_subpixels(corners.v + flow.v, plane->height)};
}

// How many pixels of a patch's side lie beyond the frame.
KERNEL floats overhang(const kg_plane *plane, floats x, floats y) {
    floats beyond_x = lanes_max(-x, x - (float)kg_max(plane->width - KG_PATCH, 0));
    floats beyond_y = lanes_max(-y, y - (float)kg_max(plane->height - KG_PATCH, 0));
    return lanes_max(lanes_max(beyond_x, beyond_y), lanes_all(0));
}

KERNEL void patch_take(patch *out, const kg_plane *plane, int x, int y) {
    patch_copy(out, kg_plane_row(plane, y) + x, plane->stride);
}

// The patches of LANES cells of a row, read a pixel of each at a time.
typedef struct {
    ints left;
    int step; // Between all of them, or 0 if the frame's edge has moved some.
} patch_run;

KERNEL patch_run run_of(floats left, int step) {
    bool regular = left[LANES - 1] - left[0] == (float)(step * (LANES - 1));
    return (patch_run){lanes_truncate(left), regular ? step : 0};
}

// Four pixels of each patch, from its left side on.
KERNEL ints run_quads(const patch_run *run, const uint8_t *row) {
    if (!run->step)
        return lanes_gather(row, run->left);
    floats first, second;
    memcpy(&first, row + run->left[0], sizeof first);
    if (run->step == 4)
        return (ints)first;
    memcpy(&second, row + run->left[0] + sizeof first, sizeof second);
    ints index = lanes_truncate(lanes_index()), even = 2 * index & (LANES - 1);
    return (ints)lanes_select((index - LANES / 2) >> 31, lanes_pick(first, even),
                              lanes_pick(second, even));
}

KERNEL floats quad_pixel(ints quads, int i) {
    return lanes_to_floats(quads >> 8 * i & 255);
}

KERNEL void run_pixels(const patch_run *run, const uint8_t *row, floats pixels[KG_PATCH]) {
    ints quads[] = {run_quads(run, row), run_quads(run, row + 4)};
#pragma GCC unroll 8
    for (int x = 0; x < KG_PATCH; x++)
        pixels[x] = quad_pixel(quads[x / 4], x % 4);
}

// From sums of whole numbers, which are exact.
KERNEL floats covariance_of(int area, floats products, floats first, floats second) {
    return lanes_to_floats(lanes_truncate(products) * area -
                           lanes_truncate(first) * lanes_truncate(second)) *
           (1.0f / (float)(area * area));
}

// Blacks out all but the middle 4x4 pixels.
KERNEL void patch_keep_centre(patch *out, const patch *whole) {
    static const patch mask = {
        {[18 ... 21] = 255, [26 ... 29] = 255, [34 ... 37] = 255, [42 ... 45] = 255}};
    for (int i = 0; i < KG_PATCH_AREA; i++)
        out->pixels[i] = whole->pixels[i] & mask.pixels[i];
}

// The second patches' statistics, given the first ones' mean.
KERNEL statistics statistics_over(int area, const patch_moments moments[LANES], floats first_tone) {
    ints ab, bb, b;
    for (int lane = 0; lane < LANES; lane++) {
        ab[lane] = moments[lane].ab;
        bb[lane] = moments[lane].bb;
        b[lane] = moments[lane].b;
    }
    const float share = 1.0f / (float)area;
    ints first_sum = lanes_truncate(first_tone * (float)area);
    return (statistics){lanes_to_floats(b) * share,
                        lanes_to_floats(bb * area - b * b) * (share * share),
                        lanes_to_floats(ab * area - first_sum * b) * (share * share)};
}

KERNEL statistics statistics_of(const patch_moments moments[LANES], floats first_tone) {
    return statistics_over(KG_PATCH_AREA, moments, first_tone);
}

// 0 for a perfect match, and about 1 for unrelated textures. Shadows change a patch's tone and
// blur its contrast, so both count for less than its pattern.
KERNEL floats match_cost(const kg_grid *grid, floats tone, floats variance, statistics second) {
    floats energy = variance + grid->gain * grid->gain * second.variance;
    floats alike = 2 * grid->gain * lanes_root(variance * second.variance);
    floats shade = tone - (grid->gain * second.tone + grid->offset);
    floats unlike = alike - 2 * grid->gain * second.covariance +
                    COST_OF_CONTRAST * (energy - alike) + COST_OF_TONE * shade * shade;
    return lanes_max(unlike, lanes_all(0)) * lanes_reciprocal(energy + COST_FLOOR);
}

KERNEL patch_moments compare_centres(const patch *first, const patch *second) {
    patch centre;
    patch_keep_centre(&centre, second);
    return patch_compare(first, &centre);
}

// The mean squared difference of the middles. It tells which side of an edge a cell lies on.
KERNEL floats centre_mismatch(const kg_grid *grid, floats tone, floats variance,
                              const patch_moments moments[LANES]) {
    statistics second = statistics_over(CENTRE_AREA, moments, tone);
    floats shade = tone - (grid->gain * second.tone + grid->offset);
    return lanes_max(variance + grid->gain * (grid->gain * second.variance - 2 * second.covariance),
                     lanes_all(0)) +
           CENTRE_SHADE * shade * shade;
}

KERNEL ints is_at_rest(vectors flow) {
    return lanes_less(squared_distance(flow, (vectors){0}), lanes_all(AT_REST * AT_REST));
}

KERNEL ints is_slow(vectors flow) {
    return lanes_less(squared_distance(flow, (vectors){0}), lanes_all(SLOW * SLOW));
}

KERNEL ints is_identical(const kg_grid *grid, int at, vectors flow) {
    return is_at_rest(flow) & lanes_less(lanes_load(grid->change + at), lanes_all(IDENTICAL));
}

KERNEL ints is_creeping(const kg_grid *grid, vectors flow) {
    float creep = CREEP / (float)(1 << grid->level);
    return lanes_less(squared_distance(flow, (vectors){0}), lanes_all(creep * creep));
}

// A faint patch changes little even when it moves, so it must have changed less.
KERNEL ints is_unchanged(const kg_grid *grid, int at, vectors flow) {
    floats variance = lanes_load(grid->variance + at);
    floats limit = grid->unchanged * variance * lanes_reciprocal(variance + FAINT_PATCH);
    return is_identical(grid, at, flow) |
           (is_creeping(grid, flow) & lanes_less(lanes_load(grid->change + at), limit));
}

KERNEL ints is_flat(const kg_grid *grid, int at) {
    return lanes_less(lanes_load(grid->variance + at), lanes_all(FLAT_VARIANCE));
}

// These need no search and no judge. Under a still camera they include patches that have changed
// only a little, which are measured all the same, to show a slow drift.
KERNEL ints is_settled(const kg_grid *grid, int at, vectors start) {
    ints settled = is_unchanged(grid, at, start) & ~is_flat(grid, at);
    if (!grid->is_still)
        return settled;
    floats quiet = QUIET_CHANGE + QUIET_SHARE * lanes_load(grid->variance + at);
    return settled | (is_creeping(grid, start) & lanes_less(lanes_load(grid->change + at), quiet));
}
