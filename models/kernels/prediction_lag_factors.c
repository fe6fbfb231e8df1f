// The products of the lag factors: summed for each cell, then pooled over 5x5 cells.
#include "models/kernels/prediction_lags.h"
#include "models/kernels/prediction_matching.h"

enum { LATEST_ENERGY = KG_LAGS, EARLIER_ENERGY, TAPS = 5 };

static const float BINOMIAL[TAPS] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};
// The energy of rounding to grey levels, and what gives the products about unit variance.
static const float ROUNDING = 0.6f * KG_CELL_PIXELS, GAIN = 4;

KERNEL float *sums_at(float *sums, int cell) {
    return sums + (size_t)cell * KG_LAG_PRODUCTS;
}

// `cell` is number `place` of `count` that are `spacing` cells apart.
KERNEL void pool_line(float *sums, int cell, int place, int count, int spacing, float *out) {
    const float *others[TAPS];
#pragma GCC unroll 5
    for (int tap = 0; tap < TAPS; tap++)
        others[tap] = sums_at(
            sums, cell + (kg_clamp(place + tap - TAPS / 2, 0, count - 1) - place) * spacing);
#pragma GCC unroll 8
    for (int i = 0; i < KG_LAG_PRODUCTS; i += LANES) {
        floats sum = {0};
#pragma GCC unroll 5
        for (int tap = 0; tap < TAPS; tap++)
            sum += lanes_load(others[tap] + i) * BINOMIAL[tap];
        lanes_store(out + i, sum);
    }
}

KERNEL float energy_of(const float *sums) {
    return sums[LATEST_ENERGY] + sums[EARLIER_ENERGY] + ROUNDING;
}

// Keeps the change that the cell's content had a frame ago.
KERNEL void carry_change(const kg_observer *observer, const kg_observation *before, int column,
                         int row, uint8_t *levels) {
    int cell = row * before->columns + column;
    patch earlier;
    if (before->has_motion)
        fetch_moved(&earlier, before, &before->change, column * KG_CELL, row * KG_CELL,
                    observer->velocity[0].u[cell], observer->velocity[0].v[cell]);
    else
        memset(&earlier, KG_UNCHANGED_LEVEL, sizeof earlier);
    memcpy(levels, &earlier, sizeof earlier);
}

static void correlate(const kg_observer *observer, const kg_observation *before,
                      const kg_observation *now, int row) {
    int first = row * now->columns;
    float recurring = 0, energy = 0;
    // Apart from the products, one cell's fetch overlaps the next's.
    for (int x = 0; x < now->columns; x++) {
        int ahead = (row + 1) * KG_CELL + KG_LONGEST_LAG + x % KG_CELL;
        __builtin_prefetch(kg_plane_row(&now->change, ahead) + x * KG_CELL);
        __builtin_prefetch(kg_plane_row(&before->change, ahead) + x * KG_CELL);
        if (now->active[first + x])
            carry_change(observer, before, x, row,
                         now->earlier_changes + (size_t)(first + x) * KG_CELL_PIXELS);
    }
    for (int x = 0; x < now->columns; x++) {
        float *sums = sums_at(now->lag_products, first + x);
        if (!now->active[first + x]) {
#pragma GCC unroll 8
            for (int i = 0; i < KG_LAG_PRODUCTS; i += LANES)
                lanes_store(sums + i, (floats){0});
            continue;
        }
        lag_window window;
        floats earlier[PARTS];
        const uint8_t *levels = now->earlier_changes + (size_t)(first + x) * KG_CELL_PIXELS;
        load_lag_window(&now->change, x * KG_CELL, row * KG_CELL, &window);
        for (int i = 0; i < PARTS; i++)
            earlier[i] = lanes_load_pixels(levels + i * LANES) - KG_UNCHANGED_LEVEL;
        correlate_lags(&window, earlier, sums);
        recurring += sums[0];
        energy += energy_of(sums);
    }
    observer->row_recurrences[row] = (kg_recurrence){recurring, energy};
    for (int x = 0; x < now->columns; x++)
        pool_line(now->lag_products, first + x, x, now->columns, 1,
                  sums_at(observer->lag_sums, first + x));
}

static void pool(const kg_observer *observer, const kg_observation *now, int row) {
    kg_recurrence frame = {0, ROUNDING};
    for (int i = 0; i < now->rows; i++) {
        frame.product += observer->row_recurrences[i].product;
        frame.energy += observer->row_recurrences[i].energy;
    }
    for (int cell = row * now->columns; cell < (row + 1) * now->columns; cell++) {
        if (!now->active[cell])
            continue;
        float *products = sums_at(now->lag_products, cell), pooled[KG_LAG_PRODUCTS];
        float own = GAIN * products[0] / energy_of(products);
        pool_line(observer->lag_sums, cell, row, now->rows, now->columns, pooled);
        float scale = GAIN / energy_of(pooled);
        for (int i = 0; i < KG_LAG_PRODUCTS; i += LANES)
            lanes_store(products + i, lanes_load(pooled + i) * 2 * scale);
        products[KG_LAG_GROWTH] = (pooled[LATEST_ENERGY] - pooled[EARLIER_ENERGY]) * scale / 2;
        products[KG_LAG_OWN] = own;
        products[KG_LAG_FRAME] = 2 * GAIN * frame.product / frame.energy;
    }
}

const kg_lag_kernels KG_KERNEL_TABLE(kg_lag_kernels_for) = {correlate, pool};
