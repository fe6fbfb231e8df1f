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
    // GCC would otherwise piece each later load together from these stores, a word at a time.
    __asm__("" : "+m"(*window));
}

KERNEL floats lagged(const lag_window *window, int lag, int part) {
    return load_part(&window->rows[KG_LONGEST_LAG + LAGS[lag][1]][KG_LONGEST_LAG + LAGS[lag][0]],
                     LAG_SPAN, part);
}

// Sets `lag`. Unrolled in this order, the lags of one column share their loads.
#define FOR_EACH_LAG                                                                               \
    _Pragma("GCC unroll 9") for (int across = -KG_LONGEST_LAG; across <= KG_LONGEST_LAG; across++) \
        _Pragma("GCC unroll 32") for (int lag = 0; lag < KG_LAGS;                                  \
                                      lag++) if (LAGS[lag][0] == across)

// The cell's products with the window at each lag, then the window's energy and the cell's.
KERNEL void correlate_lags(const lag_window *window, const floats cell[PARTS],
                           float *restrict sums) {
    floats products[KG_LAG_PRODUCTS];
    FOR_EACH_LAG {
        floats sum = lagged(window, lag, 0) * cell[0];
#pragma GCC unroll 16
        for (int i = 1; i < PARTS; i++)
            sum += lagged(window, lag, i) * cell[i];
        products[lag] = sum;
    }
    products[KG_LAGS] = products[KG_LAGS + 1] = products[KG_LAGS + 2] = (floats){0};
#pragma GCC unroll 16
    for (int i = 0; i < PARTS; i++) {
        products[KG_LAGS] += lagged(window, 0, i) * lagged(window, 0, i);
        products[KG_LAGS + 1] += cell[i] * cell[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < KG_LAG_PRODUCTS; i += LANES)
        lanes_store(sums + i, lanes_totals(products + i));
}

// Of a lag's control. Neighbouring lags act together, so each is weaker than other controls.
static const float LAG_GAIN = 0.5f;

// Adds the window at each lag times its control. A control is `pitch` floats from the next.
KERNEL void add_lags(const lag_window *window, const float *controls, ptrdiff_t pitch,
                     floats values[PARTS]) {
    enum { CHAINS = PARTS < 8 ? 2 : 1 }; // Eight sums at once hide each addition's latency.
    floats sums[CHAINS][PARTS] = {{{0}}};
    FOR_EACH_LAG {
#pragma GCC unroll 16
        for (int i = 0; i < PARTS; i++)
            sums[lag / 2 % CHAINS][i] += lagged(window, lag, i) * controls[lag * pitch];
    }
#pragma GCC unroll 16
    for (int i = 0; i < CHAINS * PARTS; i++)
        values[i % PARTS] += sums[i / PARTS][i % PARTS] * LAG_GAIN;
}
