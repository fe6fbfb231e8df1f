#include "models/kernels/prediction_lags.h"
#include "models/kernels/prediction_window.h"

// Compilers know this form as one instruction.
KERNEL uint8_t mean_rounded(uint8_t a, uint8_t b, bool up) {
    uint8_t flip = up ? 0 : 255;
    return (uint8_t)(((uint8_t)(a ^ flip) + (uint8_t)(b ^ flip) + 1) >> 1) ^ flip;
}

// The two passes round in opposite directions, so that brightness does not creep.
KERNEL void blur_row(uint8_t *restrict out, const uint8_t *before, const uint8_t *middle,
                     const uint8_t *after, int width, bool up) {
    for (int x = 0; x < width; x++)
        out[x] = mean_rounded(mean_rounded(before[x], after[x], !up), middle[x], up);
}

static void blur(const kg_plane *in, const kg_plane *out, const kg_plane *half_way, int spacing) {
    int width = in->width, last = in->height - 1;
    for (int y = 0; y <= last; y++) {
        uint8_t *row = kg_plane_row(half_way, y);
        fetch_ahead(kg_plane_row(half_way, y + 2), width);
        fetch_ahead(kg_plane_row(out, y + 2), width);
        blur_row(row, kg_plane_row(in, kg_max(y - spacing, 0)), kg_plane_row(in, y),
                 kg_plane_row(in, kg_min(y + spacing, last)), width, false);
        memset(row - KG_CELL, row[0], KG_CELL);
        memset(row + width, row[width - 1], KG_CELL);
        blur_row(kg_plane_row(out, y), row - spacing, row, row + spacing, width, true);
    }
}

KERNEL void copy_span(const kg_canvas *canvas, int y, int from, int to) {
    const uint8_t *pixels = kg_plane_row(&canvas->source, y);
    float *values = kg_sheet_row(&canvas->retouched, y);
    for (int x = from; x < to; x++)
        values[x] = pixels[x];
}

static void prime(const kg_canvas *canvas) {
    const kg_plane *blurred = canvas->blurred;
    for (int i = 0; i < KG_BLURS; i++)
        blur(i ? &blurred[i - 1] : &canvas->source, &blurred[i], &canvas->column_blurred[i],
             1 << i);
    int width = canvas->source.width, height = canvas->source.height;
    for (int y = -KG_CELL; y < height + KG_CELL; y++) {
        copy_span(canvas, y, -KG_CELL, 0);
        copy_span(canvas, y, width, width + KG_CELL);
        if (y < 0 || y >= height)
            copy_span(canvas, y, 0, width);
    }
}

KERNEL void store_cell(const kg_canvas *canvas, int x, int y, const floats values[PARTS]) {
    kg_sheet sheet = canvas->retouched;
#pragma GCC unroll 16
    for (int i = 0; i < PARTS; i++)
        store_part(kg_sheet_row(&sheet, y) + x, sheet.stride, i, values[i]);
}

KERNEL void add_pixels(floats values[PARTS], const uint8_t *corner, ptrdiff_t pitch, float gain) {
#pragma GCC unroll 16
    for (int i = 0; i < PARTS; i++)
        values[i] += load_pixel_part(corner, pitch, i) * gain;
}

// Each cell asks for a share of the rows that cells further along will need.
KERNEL void fetch_further_cells(const kg_canvas *canvas, int x, int y) {
    enum { AHEAD = 3 * 64 };
    int turn = x / KG_CELL % KG_CELL;
    x += AHEAD;
    if (x >= canvas->source.width) {
        x -= canvas->source.width;
        y += KG_CELL;
    }
    if (x >= canvas->source.width || y >= canvas->source.height)
        return;
    __builtin_prefetch(kg_plane_row(&canvas->source, y + turn) + x);
    for (int i = 0; i < KG_BLURS; i++) {
        __builtin_prefetch(kg_plane_row(&canvas->blurred[i], y + turn) + x);
        __builtin_prefetch(kg_plane_row(&canvas->column_blurred[i], y + turn) + x);
    }
    for (int row = turn % 2; row < KG_CELL; row += 2)
        __builtin_prefetch(kg_sheet_row(&canvas->retouched, y + row) + x);
}

KERNEL void add_cell(floats values[PARTS], const kg_plane *plane, int x, int y, float gain) {
    add_pixels(values, kg_plane_row(plane, y) + x, plane->stride, gain);
}

static void retouch(const kg_canvas *canvas, const kg_observation *seen, int cell,
                    const float *controls, int pitch, const float correction[KG_CELL_PIXELS]) {
    int x = cell % canvas->columns * KG_CELL, y = cell / canvas->columns * KG_CELL;
    fetch_further_cells(canvas, x, y);
    float recurring = controls[KG_CONTROL_CHANGE * pitch];
    float earlier = canvas->basic ? 0 : controls[KG_CONTROL_EARLIER_CHANGE * pitch];
    float offset = controls[KG_CONTROL_MEAN_CHANGE * pitch] *
                       *kg_observed(seen, KG_FEATURE_MEAN_CHANGE, cell) -
                   (recurring + earlier) * KG_UNCHANGED_LEVEL;
    floats values[PARTS];
#pragma GCC unroll 16
    for (int i = 0; i < PARTS; i++)
        values[i] = lanes_load(correction + i * LANES) + offset;
    add_cell(values, &seen->change, x, y, recurring);
    // The window is read last, when its stores have settled.
    lag_window window;
    if (!canvas->basic) {
        load_lag_window(&seen->change, x, y, &window);
        add_pixels(values, seen->earlier_changes + (size_t)cell * KG_CELL_PIXELS, KG_CELL, earlier);
    }
    // A band is one level less the next, so each level gets the difference of two controls.
    float finer = 1;
#pragma GCC unroll 8
    for (int i = 0; i <= KG_BLURS; i++) {
        float coarser = i < KG_BLURS ? controls[(KG_CONTROL_BLURS + i) * pitch] : 0, vertical = 0;
        if (!canvas->basic && i < KG_BLURS) {
            vertical = controls[(KG_CONTROL_COLUMN_BLURS + i) * pitch];
            add_cell(values, &canvas->column_blurred[i], x, y, vertical);
        }
        add_cell(values, i ? &canvas->blurred[i - 1] : &canvas->source, x, y,
                 finer - coarser - vertical);
        finer = coarser;
    }
    if (!canvas->basic)
        add_lags(&window, controls + KG_CONTROL_LAGS * pitch, pitch, values);
    store_cell(canvas, x, y, values);
}

static void copy_cell(const kg_canvas *canvas, int cell) {
    int x = cell % canvas->columns * KG_CELL, y = cell / canvas->columns * KG_CELL;
    floats values[PARTS] = {{0}};
    add_cell(values, &canvas->source, x, y, 1);
    store_cell(canvas, x, y, values);
}

// Adds rows `first` to `last` of a window.
KERNEL void add_window(const kg_canvas *canvas, const kg_band *band, landing x, landing y,
                       float weight, int first, int last) {
    float across[TAPS], down[TAPS];
    cubic_taps(x.fraction, across);
    cubic_taps(y.fraction, down);
    ptrdiff_t stride = canvas->retouched.stride, band_stride = band->sum.stride;
    for (int part = 0; part < KG_WINDOW; part += LANES) {
        const float *source = kg_sheet_row(&canvas->retouched, y.source + first) + x.source + part;
        ptrdiff_t at = (y.target + first - band->top) * band_stride + x.target + part;
        float *restrict sum = band->sum.values + at, *restrict total = band->weight.values + at;
        floats profile = lanes_load(WINDOW + part) * weight;
        floats a = filter_row(source, across), b = filter_row(source + stride, across);
        floats c = filter_row(source + 2 * stride, across);
        source += 3 * stride;
#pragma GCC unroll 4
        for (int row = first; row < last; row++) {
            __builtin_prefetch(source + 4 * KG_WINDOW);
            floats d = filter_row(source, across), share = profile * WINDOW[row];
            lanes_add_to(sum, share * (a * down[0] + b * down[1] + c * down[2] + d * down[3]));
            lanes_add_to(total, share);
            a = b;
            b = c;
            c = d;
            source += stride;
            sum += band_stride;
            total += band_stride;
        }
    }
}

static void splat_row(const kg_canvas *canvas, const kg_band *band, int row) {
    const kg_splat *splats = canvas->splats + row * canvas->columns;
    float distance =
        (float)kg_max(band->top - (row + 2) * KG_CELL, (row - 1) * KG_CELL - band->bottom);
    if (distance > canvas->reaches[row])
        return;
    for (int column = 0; column < canvas->columns; column++) {
        kg_splat splat = splats[column];
        if (distance > fabsf(splat.y) || splat.importance == 0)
            continue;
        landing x = land(column, splat.x), y = land(row, splat.y);
        int first = kg_max(band->top - y.target, 0);
        int last = kg_min(band->bottom - y.target, KG_WINDOW);
        if (first < last && x.target > -KG_WINDOW && x.target < canvas->source.width)
            add_window(canvas, band, x, y, splat.importance, first, last);
    }
}

// One row of cells' stays, for every pixel across.
static void expand_stays(const kg_canvas *canvas, int row, float *restrict stays) {
    int last = canvas->columns - 1;
    const kg_splat *splats = canvas->splats + kg_clamp(row, 0, canvas->rows - 1) * canvas->columns;
    for (int column = -1; column <= last; column++) {
        float left = splats[kg_max(column, 0)].stay, right = splats[kg_min(column + 1, last)].stay;
        for (int i = 0; i < KG_CELL; i++)
            stays[column * KG_CELL + OVERHANG + i] = left + (right - left) * WINDOW[i];
    }
}

KERNEL void resolve_row(const kg_canvas *canvas, const kg_band *band, int y, const float *upper,
                        const float *lower, uint8_t *pixels) {
    float *sums = kg_sheet_row(&band->sum, y - band->top);
    float *weights = kg_sheet_row(&band->weight, y - band->top), share = second_share(y);
    const uint8_t *old = kg_plane_row(&canvas->source, y);
    const uint8_t *backdrop = kg_plane_row(&canvas->blurred[KG_BLURS - 1], y);
    for (int x = 0, width = canvas->source.width; x < width; x += LANES) {
        floats above = lanes_load(upper + x),
               stay = above + (lanes_load(lower + x) - above) * share;
        floats weight = lanes_load(weights + x) + stay + BACKDROP;
        floats sum = lanes_load(sums + x) + stay * lanes_load_pixels(old + x) +
                     BACKDROP * lanes_load_pixels(backdrop + x);
        if (pixels) {
            floats value = lanes_clamp(sum * lanes_reciprocal(weight) + 0.5f, 0, 255);
            lanes_store_bytes(pixels + x, lanes_truncate(value));
        } else {
            lanes_store(sums + x, sum / weight);
            lanes_store(weights + x, weight);
        }
    }
}

static void paint(const kg_canvas *canvas, const kg_band *band, const kg_plane *pixels) {
    size_t size = (band->bottom - band->top) * band->sum.stride * sizeof(float);
    memset(band->sum.values - KG_CANVAS_MARGIN, 0, size);
    memset(band->weight.values - KG_CANVAS_MARGIN, 0, size);
    for (int row = 0; row < canvas->rows; row++)
        splat_row(canvas, band, row);
    int expanded = first_covering(band->top);
    expand_stays(canvas, expanded, kg_sheet_row(&band->stays, expanded & 1));
    for (int y = band->top; y < band->bottom; y++) {
        int row = first_covering(y);
        float *upper = kg_sheet_row(&band->stays, row & 1);
        float *lower = kg_sheet_row(&band->stays, (row + 1) & 1);
        if (expanded == row)
            expand_stays(canvas, ++expanded, lower);
        if (pixels)
            resolve_row(canvas, band, y, upper, lower, kg_plane_row(pixels, y));
        else
            resolve_row(canvas, band, y, upper, lower, NULL);
    }
}

// Each column's sum over `height` rows.
KERNEL void add_squares(const kg_plane *a, const kg_plane *b, int left, int top, int width,
                        int height, int32_t *restrict sums) {
    for (int y = top; y < top + height; y++) {
        const uint8_t *first = kg_plane_row(a, y) + left, *second = kg_plane_row(b, y) + left;
        if (y + KG_CELL < a->height) {
            fetch_ahead(first + KG_CELL * a->stride, width);
            fetch_ahead(second + KG_CELL * b->stride, width);
        }
        for (int x = 0; x < width; x++) {
            int16_t error = (int16_t)(first[x] - second[x]);
            sums[x] += (uint16_t)(error * error);
        }
    }
}

static double compare(const kg_plane *a, const kg_plane *b, int row, float *errors) {
    enum { CELLS = 16, SPAN = CELLS * KG_CELL };
    int top = row * KG_CELL, height = kg_min(a->height - top, KG_CELL);
    double total = 0;
    for (int left = 0; left < a->width; left += SPAN, errors += CELLS) {
        int width = kg_min(a->width - left, SPAN), span_total = 0;
        int32_t sums[SPAN] = {0}, cells[CELLS] = {0};
        if (width == SPAN)
            add_squares(a, b, left, top, SPAN, height, sums);
        else
            add_squares(a, b, left, top, width, height, sums);
        for (int cell = 0; cell < CELLS; cell++)
            for (int x = 0; x < KG_CELL; x++)
                cells[cell] += sums[cell * KG_CELL + x];
        for (int cell = 0; cell < kg_divide_up(width, KG_CELL); cell++) {
            errors[cell] =
                (float)cells[cell] / (float)(height * kg_min(width - cell * KG_CELL, KG_CELL));
            span_total += cells[cell];
        }
        total += span_total;
    }
    return total;
}

const kg_painting_kernels KG_KERNEL_TABLE(kg_painting_kernels_for) = {prime, retouch, copy_cell,
                                                                      paint, compare};
