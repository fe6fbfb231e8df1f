// The backward passes of prediction_painting.c.
#include "models/kernels/prediction_lags.h"
#include "models/kernels/prediction_window.h"

enum { SPAN = KG_WINDOW + TAPS - 1 };

// How the taps change as the cell is splatted further, which shortens the fraction.
KERNEL void cubic_gradients(float t, float gradients[TAPS]) {
    gradients[0] = 0.5f - t * (2 - 1.5f * t);
    gradients[1] = t * (5 - 4.5f * t);
    gradients[2] = -0.5f - t * (4 - 4.5f * t);
    gradients[3] = t * (1 - 1.5f * t);
}

KERNEL floats filter_up(const floats *rows, const float taps[TAPS]) {
    return rows[0] * taps[0] + rows[-1] * taps[1] + rows[-2] * taps[2] + rows[-3] * taps[3];
}

// `spread` has TAPS - 1 zeros before each row, and zeros after.
typedef struct {
    float rows[SPAN][3 * KG_WINDOW];
} spreading;

KERNEL kg_splat window_gradients(const kg_canvas *canvas, const kg_band *band, landing x, landing y,
                                 float weight, spreading *spread) {
    float across[TAPS], down[TAPS], across_gradients[TAPS], down_gradients[TAPS];
    cubic_taps(x.fraction, across);
    cubic_taps(y.fraction, down);
    cubic_gradients(x.fraction, across_gradients);
    cubic_gradients(y.fraction, down_gradients);
    floats by_x = {0}, by_y = {0}, by_weight = {0};
    for (int part = 0; part < KG_WINDOW; part += LANES) {
        floats padded[SPAN + TAPS - 1], *pulls = padded + TAPS - 1;
        for (int i = 0; i < TAPS - 1; i++)
            padded[i] = pulls[KG_WINDOW + i] = (floats){0};
        for (int row = 0; row < KG_WINDOW; row++) {
            ptrdiff_t at = (y.target + row) * band->sum.stride + x.target + part;
            floats share = lanes_load(WINDOW + part) * WINDOW[row];
            pulls[row] = share * lanes_load(band->sum.values + at);
            by_weight += share * lanes_load(band->weight.values + at);
        }
        for (int row = 0; row < SPAN; row++) {
            const float *source =
                kg_sheet_row(&canvas->retouched, y.source + row) + x.source + part;
            floats pull = filter_up(pulls + row, down), value = filter_row(source, across);
            by_weight += pull * value;
            by_x += pull * filter_row(source, across_gradients);
            by_y += filter_up(pulls + row, down_gradients) * value;
            lanes_store(spread->rows[row] + TAPS - 1 + part, pull * weight);
        }
    }
    return (kg_splat){lanes_total(by_x) * weight, lanes_total(by_y) * weight,
                      lanes_total(by_weight), 0};
}

KERNEL void add_source_gradients(const spreading *spread, landing x, landing y,
                                 const kg_sheet *gradient) {
    float taps[TAPS];
    cubic_taps(x.fraction, taps);
    const float reversed[TAPS] = {taps[3], taps[2], taps[1], taps[0]};
    for (int row = 0; row < SPAN; row++)
        for (int part = 0; part < SPAN; part += LANES)
            lanes_add_to(kg_sheet_row(gradient, y.source + row) + x.source + part,
                         filter_row(spread->rows[row] + part, reversed));
}

// Shares one row of pixels' gradients among a row of cells.
static void collect_stays(const kg_canvas *canvas, int row, float *pulls, kg_splat *gradients) {
    int last = canvas->columns - 1;
    gradients += kg_clamp(row, 0, canvas->rows - 1) * canvas->columns;
    for (int x = 0; x < canvas->source.width; x++) {
        int column = first_covering(x);
        gradients[kg_max(column, 0)].stay += pulls[x] * (1 - second_share(x));
        gradients[kg_min(column + 1, last)].stay += pulls[x] * second_share(x);
        pulls[x] = 0;
    }
}

static void stay_gradients(const kg_canvas *canvas, const kg_band *band, kg_splat *gradients) {
    int width = canvas->source.width, height = canvas->source.height;
    memset(band->stays.values, 0, 2 * band->stays.stride * sizeof(float));
    for (int y = 0; y < height; y++) {
        int row = first_covering(y);
        float *upper = kg_sheet_row(&band->stays, row & 1);
        float *lower = kg_sheet_row(&band->stays, (row + 1) & 1);
        for (int x = 0; x < width; x += LANES) {
            floats pull = lanes_load(kg_sheet_row(&band->sum, y) + x) *
                              lanes_load_pixels(kg_plane_row(&canvas->source, y) + x) +
                          lanes_load(kg_sheet_row(&band->weight, y) + x);
            lanes_add_to(upper + x, pull * (1 - second_share(y)));
            lanes_add_to(lower + x, pull * second_share(y));
        }
        if (y == height - 1 || first_covering(y + 1) != row)
            collect_stays(canvas, row, upper, gradients);
        if (y == height - 1)
            collect_stays(canvas, row + 1, lower, gradients);
    }
}

static void paint(const kg_canvas *canvas, const kg_band *band, kg_splat *splat_gradients,
                  const kg_sheet *retouched_gradient) {
    spreading spread = {{{0}}};
    for (int cell = 0; cell < canvas->columns * canvas->rows; cell++) {
        kg_splat splat = canvas->splats[cell];
        landing x = land(cell % canvas->columns, splat.x),
                y = land(cell / canvas->columns, splat.y);
        splat_gradients[cell] = (kg_splat){0};
        if (splat.importance == 0 || x.target <= -KG_WINDOW || x.target >= canvas->source.width ||
            y.target <= -KG_WINDOW || y.target >= canvas->source.height)
            continue;
        splat_gradients[cell] = window_gradients(canvas, band, x, y, splat.importance, &spread);
        add_source_gradients(&spread, x, y, retouched_gradient);
    }
    stay_gradients(canvas, band, splat_gradients);
}

// Of the pixels' distance from mid-grey, which keeps the sums small.
KERNEL float correlate(const float *gradients, const uint8_t *corner, ptrdiff_t pitch) {
    floats sum = {0};
    for (int i = 0; i < PARTS; i++)
        sum += lanes_load(gradients + i * LANES) *
               (load_pixel_part(corner, pitch, i) - KG_UNCHANGED_LEVEL);
    return lanes_total(sum);
}

KERNEL float correlate_cell(const float *gradients, const kg_plane *plane, int x, int y) {
    return correlate(gradients, kg_plane_row(plane, y) + x, plane->stride);
}

KERNEL void lag_gradients(const kg_observation *seen, int cell, const float *gradients,
                          float *control_gradients) {
    lag_window window;
    float sums[KG_LAG_PRODUCTS];
    load_lag_window(&seen->change, cell % seen->columns * KG_CELL, cell / seen->columns * KG_CELL,
                    &window);
    floats parts[PARTS];
    memcpy(parts, gradients, sizeof parts);
    correlate_lags(&window, parts, sums);
    for (int lag = 0; lag < KG_LAGS; lag++)
        control_gradients[KG_CONTROL_LAGS + lag] = LAG_GAIN * sums[lag];
    control_gradients[KG_CONTROL_EARLIER_CHANGE] =
        correlate(gradients, seen->earlier_changes + (size_t)cell * KG_CELL_PIXELS, KG_CELL);
}

static void retouch(const kg_canvas *canvas, const kg_observation *seen, int cell,
                    const kg_sheet *retouched_gradient, float *control_gradients,
                    float correction_gradient[KG_CELL_PIXELS]) {
    int x = cell % canvas->columns * KG_CELL, y = cell / canvas->columns * KG_CELL;
    for (int row = 0; row < KG_CELL; row++)
        memcpy(correction_gradient + row * KG_CELL, kg_sheet_row(retouched_gradient, y + row) + x,
               KG_CELL * sizeof(float));
    float finer = 0;
    for (int i = 0; i <= KG_BLURS; i++) {
        float coarser = correlate_cell(correction_gradient,
                                       i ? &canvas->blurred[i - 1] : &canvas->source, x, y);
        if (!canvas->basic && i < KG_BLURS)
            control_gradients[KG_CONTROL_COLUMN_BLURS + i] =
                correlate_cell(correction_gradient, &canvas->column_blurred[i], x, y) - coarser;
        if (i)
            control_gradients[KG_CONTROL_BLURS + i - 1] = coarser - finer;
        finer = coarser;
    }
    control_gradients[KG_CONTROL_CHANGE] = correlate_cell(correction_gradient, &seen->change, x, y);
    if (!canvas->basic)
        lag_gradients(seen, cell, correction_gradient, control_gradients);
    floats sum = {0};
    for (int i = 0; i < PARTS; i++)
        sum += lanes_load(correction_gradient + i * LANES);
    control_gradients[KG_CONTROL_MEAN_CHANGE] =
        lanes_total(sum) * *kg_observed(seen, KG_FEATURE_MEAN_CHANGE, cell);
}

const kg_painting_gradient_kernels KG_KERNEL_TABLE(kg_painting_gradient_kernels_for) = {paint,
                                                                                        retouch};
