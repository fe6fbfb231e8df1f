// A cell's surroundings in the plane of changes, at each lag.
#pragma once

#include "models/kernels/prediction_lanes.h"
#include "models/prediction/observation.h"

// Across and down. Near lags are dense, for fine detail that moves little. The order is part of the
// model file's format.
static const int8_t LAGS[KG_LAGS][2] = {
    {0, 0},  {1, 0},   {-1, 0}, {0, 1},  {0, -1},  {1, 1},  {-1, -1}, {1, -1}, {-1, 1}, {2, 0},
    {-2, 0}, {0, 2},   {0, -2}, {2, 2},  {-2, -2}, {2, -2}, {-2, 2},  {4, 0},  {-4, 0}, {0, 4},
    {0, -4}, {-4, -2}, {4, 2},  {4, -2}, {-4, 2},  {2, 4},  {-2, -4}, {2, -4}, {-2, 4}};

enum { LAG_SPAN = KG_CELL + 2 * KG_LONGEST_LAG };

typedef float cell_row __attribute__((vector_size(4 * KG_CELL), aligned(4), may_alias));

typedef struct {
    _Alignas(64) float rows[LAG_SPAN][LAG_SPAN];
} lag_window;

// For the cell whose first pixel is at (x, y).
KERNEL void load_lag_window(const kg_plane *change, int x, int y, lag_window *window) {
    const uint8_t *row = kg_plane_row(change, y - KG_LONGEST_LAG) + x - KG_LONGEST_LAG;
#pragma GCC unroll 16
    for (int i = 0; i < LAG_SPAN; i++, row += change->stride)
        for (int part = 0; part < LAG_SPAN; part += LANES)
            lanes_store(window->rows[i] + part, lanes_load_pixels(row + part) - KG_UNCHANGED_LEVEL);
}

KERNEL const float *lagged(const lag_window *window, int lag) {
    return (const float *)window + (KG_LONGEST_LAG + LAGS[lag][1]) * LAG_SPAN + KG_LONGEST_LAG +
           LAGS[lag][0];
}

// Each column's sum of products. Rows are the pitches apart.
KERNEL void correlate_columns(const float *a, int a_pitch, const float *b, int b_pitch,
                              cell_row *sums) {
    cell_row sum = *(const cell_row *)a * *(const cell_row *)b;
#pragma GCC unroll 8
    for (int row = 1; row < KG_CELL; row++)
        sum += *(const cell_row *)(a + row * a_pitch) * *(const cell_row *)(b + row * b_pitch);
    *sums = sum;
}

// Each half of the result has the sums of a's neighbours in that half, and then of b's.
KERNEL void add_neighbours(const cell_row *a, const cell_row *b, cell_row *sums) {
    cell_row x = *a, y = *b;
    *sums = (cell_row){x[0], x[2], y[0], y[2], x[4], x[6], y[4], y[6]} +
            (cell_row){x[1], x[3], y[1], y[3], x[5], x[7], y[5], y[7]};
}

// The total of each of KG_CELL rows, which it uses up.
KERNEL void add_along_rows(cell_row *rows, float *totals) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        add_neighbours(&rows[2 * i], &rows[2 * i + 1], &rows[i]);
    add_neighbours(&rows[0], &rows[1], &rows[0]);
    add_neighbours(&rows[2], &rows[3], &rows[1]);
    cell_row x = rows[0], y = rows[1];
    *(cell_row *)totals = (cell_row){x[0], x[1], x[2], x[3], y[0], y[1], y[2], y[3]} +
                          (cell_row){x[4], x[5], x[6], x[7], y[4], y[5], y[6], y[7]};
}

// The cell's products with the window at each lag, then the window's energy and the cell's.
KERNEL void correlate_lags(const lag_window *window, const float cell[KG_CELL_PIXELS],
                           float *restrict sums) {
    cell_row columns[KG_LAG_PRODUCTS];
    // Unrolled, GCC would piece each row together from the window's stores, a word at a time.
#pragma GCC unroll 1
    for (int lag = 0; lag < KG_LAGS; lag++)
        correlate_columns(lagged(window, lag), LAG_SPAN, cell, KG_CELL, &columns[lag]);
    correlate_columns(lagged(window, 0), LAG_SPAN, lagged(window, 0), LAG_SPAN, &columns[KG_LAGS]);
    correlate_columns(cell, KG_CELL, cell, KG_CELL, &columns[KG_LAGS + 1]);
    columns[KG_LAGS + 2] = (cell_row){0};
#pragma GCC unroll 4
    for (int i = 0; i < KG_LAG_PRODUCTS; i += KG_CELL)
        add_along_rows(columns + i, sums + i);
}

// Of a lag's control. Neighbouring lags act together, so each is weaker than other controls.
static const float LAG_GAIN = 0.5f;

// out = in, plus the window at each lag times its control. A control is `pitch` floats from the
// next.
KERNEL void add_lags(const lag_window *window, const float *controls, int pitch, const float *in,
                     float *out) {
    cell_row sums[KG_CELL] = {{0}};
#pragma GCC unroll 1
    for (int lag = 0; lag < KG_LAGS; lag++) {
#pragma GCC unroll 8
        for (int row = 0; row < KG_CELL; row++)
            sums[row] +=
                *(const cell_row *)(lagged(window, lag) + row * LAG_SPAN) * controls[lag * pitch];
    }
#pragma GCC unroll 8
    for (int row = 0; row < KG_CELL; row++)
        ((cell_row *)out)[row] = ((const cell_row *)in)[row] + sums[row] * LAG_GAIN;
}
