// Small pieces that the predictor's kernels share.
#pragma once

#include "models/kernels/lanes.h"

KERNEL float lanes_total(floats values) {
    for (int span = LANES / 2; span; span /= 2)
        for (int i = 0; i < span; i++)
            values[i] += values[i + span];
    return values[0];
}

// Within 0.01 of the base-2 logarithm of a positive number.
KERNEL floats lanes_octaves(floats values) {
    floats fraction = (floats)(((ints)values & 0x7fffff) | 0x3f800000) - 1;
    return lanes_to_floats((ints)values) * 0x1p-23f - 127 + 0.346f * fraction * (1 - fraction);
}

KERNEL floats lanes_octaves_derivative(floats values) {
    floats mantissa = (floats)(((ints)values & 0x7fffff) | 0x3f800000);
    return (1 + 0.346f * (3 - 2 * mantissa)) * mantissa / values;
}

KERNEL floats lanes_load_pixels(const uint8_t *pixels) {
    return lanes_to_floats(lanes_load_bytes(pixels));
}

// A cell's pixels, row by row, fill so many vectors.
enum { PARTS = 64 / LANES };

KERNEL ptrdiff_t part_offset(int part, ptrdiff_t pitch) {
    return part * LANES / 8 * pitch + part * LANES % 8;
}

KERNEL floats load_part(const float *corner, ptrdiff_t pitch, int part) {
#if LANES > 8
    return lanes_load_rows(corner + part_offset(part, pitch), pitch);
#else
    return lanes_load(corner + part_offset(part, pitch));
#endif
}

KERNEL void store_part(float *corner, ptrdiff_t pitch, int part, floats values) {
#if LANES > 8
    lanes_store_rows(corner + part_offset(part, pitch), pitch, values);
#else
    lanes_store(corner + part_offset(part, pitch), values);
#endif
}

KERNEL floats load_pixel_part(const uint8_t *corner, ptrdiff_t pitch, int part) {
    const uint8_t *first = corner + part_offset(part, pitch);
#if LANES > 8
    uint64_t upper, lower;
    memcpy(&upper, first, sizeof upper);
    memcpy(&lower, first + pitch, sizeof lower);
    uint64_t rows __attribute__((vector_size(16))) = {upper, lower};
    return lanes_load_pixels((const uint8_t *)&rows);
#else
    return lanes_load_pixels(first);
#endif
}

// Lane i gets the total of rows[i]. The rows are used up.
KERNEL floats lanes_totals(floats rows[LANES]) {
#pragma GCC unroll 4
    for (int count = LANES / 2; count; count /= 2)
#pragma GCC unroll 8
        for (int i = 0; i < count; i++) {
            ints low, high;
            lanes_zip((ints)rows[i], (ints)rows[i + count], &low, &high);
            rows[i] = (floats)low + (floats)high;
        }
    return rows[0];
}

KERNEL void lanes_add_to(float *values, floats added) {
    lanes_store(values, lanes_load(values) + added);
}

// These kernels follow too many streams for the processor to see where each is going.
KERNEL void fetch_ahead(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)start + at);
}

// The sum of squared differences. `aa` is the sum of a's squares.
KERNEL int patch_distance(const patch *a, int aa, const patch *b) {
    patch_moments moments = patch_compare(a, b);
    return aa - 2 * moments.ab + moments.bb;
}
