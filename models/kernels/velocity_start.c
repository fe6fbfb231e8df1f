// Starts a level from the coarser one, and finds how the field slopes once it has been measured.
#include "models/kernels/velocity_cells.h"

static const float SAME_PARENT = 2;       // Coarse pixels. Vectors further apart are not mixed.
static const float SLOPE_OUTLIER = 0.13f; // A step this far from the slope is half an edge.
static const float SLOPE_MEMORY = 1.1f;   // The weight of the coarser level's slope,
static const float SLOPE_DOUBT = 0.069f;  // and of none.
static const float SLOPE_FAR = 2.5f;

enum { FURTHEST_STEP = 8 };

// Twice LANES cells, from their parents at `near` and those in the row beyond.
KERNEL void enlarge(const float *near, const float *far, float scale, float *to) {
    floats three[3];
    for (int i = 0; i < 3; i++)
        three[i] = scale * (0.75f * lanes_load(near + i - 1) + 0.25f * lanes_load(far + i - 1));
    ints zipped[2];
    lanes_zip((ints)(0.75f * three[1] + 0.25f * three[0]),
              (ints)(0.75f * three[1] + 0.25f * three[2]), &zipped[0], &zipped[1]);
    memcpy(to, zipped, sizeof zipped);
}

// A quarter of the way to `other`, unless an edge lies between: a mixture would suit neither side.
KERNEL vectors lean(vectors own, vectors other) {
    ints alike = lanes_less(squared_distance(own, other), lanes_all(SAME_PARENT * SAME_PARENT));
    floats share = lanes_select(alike, lanes_all(0.25f), lanes_all(0));
    return (vectors){own.u + share * (other.u - own.u), own.v + share * (other.v - own.v)};
}

KERNEL void store_doubled(kg_vectors stored, int to, vectors left, vectors right) {
    ints zipped[2];
    lanes_zip((ints)(2 * left.u), (ints)(2 * right.u), &zipped[0], &zipped[1]);
    memcpy(stored.u + to, zipped, sizeof zipped);
    lanes_zip((ints)(2 * left.v), (ints)(2 * right.v), &zipped[0], &zipped[1]);
    memcpy(stored.v + to, zipped, sizeof zipped);
}

KERNEL void enlarge_flow(const kg_grid *grid, int near, int far, int to) {
    vectors three[3];
    for (int i = 0; i < 3; i++)
        three[i] = lean(vectors_load(grid->coarser->flow, near + i - 1),
                        vectors_load(grid->coarser->flow, far + i - 1));
    vectors left = lean(three[1], three[0]), right = lean(three[1], three[2]);
    store_doubled(grid->flow, to, left, right);
    vectors answer = vectors_load(grid->coarser->measured, near);
    store_doubled(grid->overruled, to, answer, answer);
}

static void inherit_row(const kg_grid *grid, int row) {
    const kg_grid *coarser = grid->coarser;
    const float *from[] = {
        coarser->trust,    coarser->seen,   coarser->joined, coarser->roughness, coarser->across.u,
        coarser->across.v, coarser->down.u, coarser->down.v, coarser->whole,     coarser->curve};
    float *to[] = {grid->trust,    grid->seen,   grid->joined, grid->roughness, grid->across.u,
                   grid->across.v, grid->down.u, grid->down.v, grid->whole,     grid->curve};
    int start = row * grid->stride;
    if (coarser->spacing < grid->spacing) {
        int near = kg_grid_at(coarser, 0, row);
        for (int x = 0; x < grid->columns; x += LANES) {
            vectors flow = vectors_load(coarser->flow, near + x);
            vectors_store(grid->flow, start + x, (vectors){2 * flow.u, 2 * flow.v});
            flow = vectors_load(coarser->measured, near + x);
            vectors_store(grid->overruled, start + x, (vectors){2 * flow.u, 2 * flow.v});
            for (int i = 0; i < KG_COUNT(to); i++)
                lanes_store(to[i] + start + x, lanes_load(from[i] + near + x));
        }
        return;
    }
    int near = kg_grid_at(coarser, 0, row / 2);
    int far = kg_grid_at(coarser, 0, row / 2 + (row % 2 ? 1 : -1));
    for (int x = 0; 2 * x < grid->columns; x += LANES) {
        enlarge_flow(grid, near + x, far + x, start + 2 * x);
        for (int i = 0; i < KG_COUNT(to); i++)
            enlarge(from[i] + near + x, from[i] + far + x, 1, to[i] + start + 2 * x);
    }
}

static void begin_row(const kg_grid *grid, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors_store(grid->flow, at, grid->hinted ? vectors_load(grid->hint, at) : (vectors){0});
        vectors_store(grid->across, at, (vectors){0});
        vectors_store(grid->down, at, (vectors){0});
        lanes_store(grid->trust + at, lanes_all(0.5f));
        lanes_store(grid->seen + at, lanes_all(0.5f));
        lanes_store(grid->joined + at, lanes_all(0.5f));
        lanes_store(grid->roughness + at, lanes_all(1));
        lanes_store(grid->whole + at, lanes_all(0));
        lanes_store(grid->curve + at, lanes_all(0));
    }
}

KERNEL bool is_middle(int place) {
    return place >= KG_PATCH / 4 && place < KG_PATCH - KG_PATCH / 4;
}

KERNEL void describe_patches(const kg_grid *grid, int column, int row) {
    int at = kg_grid_at(grid, column, row), top = kg_grid_corner(grid, row, grid->first->height);
    patch_run run = run_of(corners_of(grid, column, row).u, grid->spacing);
    bool resting = lanes_signs(is_at_rest(vectors_load(grid->flow, at)));
    floats sum = {0}, squares = {0}, centre = {0}, centre_squares = {0}, change = {0};
    for (int y = 0; y < KG_PATCH; y++) {
        floats first[KG_PATCH], second[KG_PATCH], sums[2] = {0}, powers[2] = {0}, gaps = {0};
        run_pixels(&run, kg_plane_row(grid->first, top + y), first);
#pragma GCC unroll 8
        for (int x = 0; x < KG_PATCH; x++) {
            sums[is_middle(x)] += first[x];
            powers[is_middle(x)] += first[x] * first[x];
        }
        sum += sums[0] + sums[1];
        squares += powers[0] + powers[1];
        if (is_middle(y)) {
            centre += sums[1];
            centre_squares += powers[1];
        }
        if (!resting)
            continue;
        run_pixels(&run, kg_plane_row(grid->second, top + y), second);
#pragma GCC unroll 8
        for (int x = 0; x < KG_PATCH; x++)
            gaps += (first[x] - second[x]) * (first[x] - second[x]);
        change += gaps;
    }
    lanes_store(grid->change + at, resting ? change / KG_PATCH_AREA : lanes_all(NEVER_TRIED));
    lanes_store(grid->centre + at, centre / CENTRE_AREA);
    lanes_store(grid->centre_variance + at,
                covariance_of(CENTRE_AREA, centre_squares, centre, centre));
    lanes_store(grid->tone + at, sum / KG_PATCH_AREA);
    lanes_store(grid->variance + at, covariance_of(KG_PATCH_AREA, squares, sum, sum));
    lanes_store(grid->tried.u + at, lanes_all(NEVER_TRIED));
}

static void start_row(const kg_grid *grid, int row) {
    int start = row * grid->stride;
    if (grid->coarser)
        inherit_row(grid, row);
    else
        begin_row(grid, row);
    extend_vectors(grid, grid->flow, row);
    for (int column = 0; column < grid->columns; column += LANES)
        describe_patches(grid, column, row);
    // The lanes past a row's end are not always measured, and must keep nothing of an earlier pair.
    float *const answers[] = {grid->measured.u, grid->measured.v, grid->precision_uu,
                              grid->precision_uv, grid->precision_vv};
    for (int i = 0; i < KG_COUNT(answers); i++)
        lanes_store(answers[i] + start + (grid->columns - 1) / LANES * LANES, lanes_all(0));
    float *const extended[] = {grid->centre, grid->centre_variance, grid->variance, grid->trust,
                               grid->seen};
    for (int i = 0; i < KG_COUNT(extended); i++)
        extend_row(extended[i] + start, grid->columns);
}

// A weighted mean of the steps between ever further cells along one axis, as far as the first edge.
// Only steps between trusted cells count, so a filled area takes its slope from what was measured.
KERNEL vectors fit_slope(const kg_grid *grid, int column, int row, int dx, int dy, vectors former) {
    vectors sum = {SLOPE_MEMORY * former.u, SLOPE_MEMORY * former.v};
    floats total = lanes_all(SLOPE_MEMORY + SLOPE_DOUBT);
    for (int side = -1; side <= 1; side += 2) {
        int at = kg_grid_at(grid, column, row);
        vectors last = vectors_load(grid->flow, at);
        floats last_seen = lanes_load(grid->seen + at), last_offset = {0}, joined = lanes_all(1);
        for (int reach = side; reach * side <= FURTHEST_STEP; reach *= 2) {
            at = kg_grid_at(grid, column + reach * dx, row + reach * dy);
            vectors offsets = offset_to(grid, column, row, reach * dx, reach * dy);
            vectors flow = vectors_load(grid->flow, at);
            floats offset = dx ? offsets.u : offsets.v, length = offset - last_offset;
            floats inverse = length * lanes_reciprocal(length * length + 1e-3f);
            vectors slope = {(flow.u - last.u) * inverse, (flow.v - last.v) * inverse};
            floats odd = squared_distance(slope, former) * (1 / (SLOPE_OUTLIER * SLOPE_OUTLIER));
            floats seen = lanes_load(grid->seen + at), fit = lanes_reciprocal(1 + odd);
            joined *= lanes_select(lanes_less(lanes_abs(length), lanes_all(1)), lanes_all(0), fit);
            floats weight = joined * fit * seen * last_seen;
            sum = (vectors){sum.u + weight * slope.u, sum.v + weight * slope.v};
            total += weight;
            joined *= SLOPE_FAR;
            last = flow;
            last_seen = seen;
            last_offset = offset;
        }
    }
    floats scale = lanes_reciprocal(total);
    return (vectors){sum.u * scale, sum.v * scale};
}

static void slope_row(const kg_grid *grid, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        vectors_store(grid->across, at,
                      fit_slope(grid, column, row, 1, 0, vectors_load(grid->across, at)));
        vectors_store(grid->down, at,
                      fit_slope(grid, column, row, 0, 1, vectors_load(grid->down, at)));
    }
    extend_vectors(grid, grid->across, row);
    extend_vectors(grid, grid->down, row);
}

const kg_start_kernels KG_KERNEL_TABLE(kg_start_kernels_for) = {start_row, slope_row};
