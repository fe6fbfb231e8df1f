// Fills what is hidden or blank from trusted cells, however far off, that no edge in the picture
// parts from it. Each lends its vector and its slope, through a recursive filter along rows and
// columns (the domain transform of Gastal and Oliveira).
#include "models/kernels/velocity_cells.h"

static const float STEP_LOSS = 0.07f; // The log of the weight lost at each step to the next cell,
static const float EDGE_LOSS = 0.25f; // and with each grey level between the two.
// What each coarser level adds to the logs of those.
static const float LEVEL_STEP = -0.046f, LEVEL_EDGE = 0.16f;
static const float LENT_SLOPE = 0.82f;

enum { U, V, WEIGHT, SPARE, ACROSS, DOWN = ACROSS + 2, SUMS = KG_FILL_SUMS };

typedef float half __attribute__((vector_size(16)));

KERNEL floats passed_between(const kg_grid *grid, int at, int other, float step, float loss) {
    floats edge = lanes_abs(lanes_load(grid->centre + at) - lanes_load(grid->centre + other));
    return lanes_exp(-lanes_min(step + loss * edge, lanes_all(12)));
}

// Moves a cell's sums towards those of the one `offset` pixels before it, along the slope's axis.
KERNEL void take_from(float *own, const float *other, float passed, int slope, float offset) {
    half near[2], far[2];
    memcpy(&near[0], own, sizeof(half));
    memcpy(&near[1], own + ACROSS, sizeof(half));
    memcpy(&far[0], other, sizeof(half));
    memcpy(&far[1], other + ACROSS, sizeof(half));
    half turned = slope == ACROSS ? far[1] : (half){far[1][2], far[1][3], far[1][2], far[1][3]};
    far[0] += turned * (half){offset, offset, 0, 0};
    near[0] += passed * (far[0] - near[0]);
    near[1] += passed * (far[1] - near[1]);
    memcpy(own, &near[0], sizeof(half));
    memcpy(own + ACROSS, &near[1], sizeof(half));
}

static void lend_row(const kg_grid *grid, int row) {
    float level = (float)kg_min(grid->level, 3) - 1, step = STEP_LOSS * expf(LEVEL_STEP * level);
    float loss = EDGE_LOSS * grid->usual.tone_scale * expf(LEVEL_EDGE * level);
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        floats weight = lanes_load(grid->loan + at);
        vectors flow = vectors_load(grid->flow, at);
        slopes slope = slopes_load(grid, at);
        floats lent = LENT_SLOPE * weight;
        floats sums[SUMS] = {weight * flow.u,
                             weight * flow.v,
                             weight,
                             weight,
                             lent * slope.across.u,
                             lent * slope.across.v,
                             lent * slope.down.u,
                             lent * slope.down.v};
        for (int lane = 0; lane < LANES; lane++)
            for (int i = 0; i < SUMS; i++)
                grid->sums[(at + lane) * SUMS + i] = sums[i][lane];
        lanes_store(grid->passed.u + at, passed_between(grid, at, at - 1, step, loss));
        lanes_store(grid->passed.v + at,
                    passed_between(grid, at, kg_grid_at(grid, column, row - 1), step, loss));
    }
}

static void filter_rows(const kg_grid *given, int row, int end) {
    const kg_grid copy = *given, *grid = &copy; // So that no store can seem to change it.
    float step = (float)grid->spacing;
    for (int x = 1; x < grid->columns; x++)
        for (int at = row * grid->stride + x; at < end * grid->stride; at += grid->stride)
            take_from(grid->sums + at * SUMS, grid->sums + (at - 1) * SUMS, grid->passed.u[at],
                      ACROSS, step);
    for (int x = grid->columns - 1; x > 0; x--)
        for (int at = row * grid->stride + x; at < end * grid->stride; at += grid->stride)
            take_from(grid->sums + (at - 1) * SUMS, grid->sums + at * SUMS, grid->passed.u[at],
                      ACROSS, -step);
}

static void filter_columns(const kg_grid *given, int column, int end) {
    const kg_grid copy = *given, *grid = &copy; // So that no store can seem to change it.
    float step = (float)grid->spacing;
    for (int y = 1; y < grid->rows; y++)
        for (int at = y * grid->stride + column; at < y * grid->stride + end; at++)
            take_from(grid->sums + at * SUMS, grid->sums + (at - grid->stride) * SUMS,
                      grid->passed.v[at], DOWN, step);
    for (int y = grid->rows - 1; y > 0; y--)
        for (int at = y * grid->stride + column; at < y * grid->stride + end; at++)
            take_from(grid->sums + (at - grid->stride) * SUMS, grid->sums + at * SUMS,
                      grid->passed.v[at], DOWN, -step);
}

KERNEL void move_towards(kg_vectors values, int at, floats share, const floats *sums,
                         floats scale) {
    vectors own = vectors_load(values, at);
    vectors_store(values, at,
                  (vectors){own.u + share * (sums[0] * scale - own.u),
                            own.v + share * (sums[1] * scale - own.v)});
}

static void fill_row(const kg_grid *grid, int row) {
    for (int column = 0; column < grid->columns; column += LANES) {
        int at = kg_grid_at(grid, column, row);
        floats sums[SUMS];
        for (int lane = 0; lane < LANES; lane++)
            for (int i = 0; i < SUMS; i++)
                sums[i][lane] = grid->sums[(at + lane) * SUMS + i];
        floats scale = 1 / sums[WEIGHT],
               share = falling(lanes_min(lanes_load(grid->keep + at) * scale, lanes_all(1e4f)));
        share *= share;
        move_towards(grid->flow, at, share, sums + U, scale);
        vectors_store(grid->start, at, vectors_load(grid->flow, at));
        move_towards(grid->across, at, share, sums + ACROSS, scale);
        move_towards(grid->down, at, share, sums + DOWN, scale);
    }
    extend_vectors(grid, grid->flow, row);
    extend_vectors(grid, grid->across, row);
    extend_vectors(grid, grid->down, row);
}

const kg_fill_kernels KG_KERNEL_TABLE(kg_fill_kernels_for) = {lend_row, filter_rows, filter_columns,
                                                              fill_row};
