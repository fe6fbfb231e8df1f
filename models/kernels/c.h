// The portable primitives, which define what those of every instruction set must compute.
// Their wide vectors never cross a call, so the warning about the ABI does not apply.
//
// processor: any
// rank: 0
// flags: -Wno-psabi
#pragma once

#define LANES 16
#define LAYERS_USE_BLAS 1
#include "models/kernels/lane_types.h"

#include <math.h>

#define EACH_LANE(type, value)                                                                     \
    type result;                                                                                   \
    for (int i = 0; i < LANES; i++)                                                                \
        result[i] = (value);                                                                       \
    return result

// Both give b where a is NaN.
KERNEL floats lanes_min(floats a, floats b) {
    EACH_LANE(floats, a[i] < b[i] ? a[i] : b[i]);
}

KERNEL floats lanes_max(floats a, floats b) {
    EACH_LANE(floats, a[i] > b[i] ? a[i] : b[i]);
}

// These two are of positive numbers, and need only be good to 11 bits.
KERNEL floats lanes_reciprocal(floats a) {
    return 1 / a;
}

KERNEL floats lanes_reciprocal_root(floats a) {
    EACH_LANE(floats, 1 / sqrtf(a[i]));
}

// Bit i is set where lane i is negative.
KERNEL unsigned lanes_signs(ints a) {
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= (unsigned)(a[i] < 0) << i;
    return bits;
}

// The four bytes at each offset, which need not be aligned.
KERNEL ints lanes_gather(const void *base, ints offsets) {
    int32_t values[LANES];
    for (int i = 0; i < LANES; i++)
        memcpy(&values[i], (const char *)base + offsets[i], sizeof values[i]);
    EACH_LANE(ints, values[i]);
}

// The lane of `values` that each index names, from 0 to LANES - 1.
KERNEL floats lanes_pick(floats values, ints indices) {
    EACH_LANE(floats, values[indices[i]]);
}

KERNEL ints lanes_load_bytes(const uint8_t *bytes) {
    EACH_LANE(ints, bytes[i]);
}

// Of values from 0 to 255.
KERNEL void lanes_store_bytes(uint8_t *bytes, ints values) {
    for (int i = 0; i < LANES; i++)
        bytes[i] = (uint8_t)values[i];
}

// Two rows of eight, `pitch` apart. Only a set of 16 lanes defines these.
KERNEL floats lanes_load_rows(const float *values, ptrdiff_t pitch) {
    floats rows;
    memcpy(&rows, values, sizeof rows / 2);
    memcpy((float *)&rows + LANES / 2, values + pitch, sizeof rows / 2);
    return rows;
}

KERNEL void lanes_store_rows(float *values, ptrdiff_t pitch, floats rows) {
    memcpy(values, &rows, sizeof rows / 2);
    memcpy(values + pitch, (float *)&rows + LANES / 2, sizeof rows / 2);
}

// a0 b0 a1 b1 ..., over two vectors.
KERNEL void lanes_zip(ints a, ints b, ints *low, ints *high) {
    for (int i = 0; i < LANES / 2; i++) {
        (*low)[2 * i] = a[i];
        (*low)[2 * i + 1] = b[i];
        (*high)[2 * i] = a[LANES / 2 + i];
        (*high)[2 * i + 1] = b[LANES / 2 + i];
    }
}

KERNEL void patch_copy(patch *out, const uint8_t *corner, ptrdiff_t stride) {
    for (int y = 0; y < 8; y++)
        memcpy(out->pixels + 8 * y, corner + y * stride, 8);
}

// Four taps each way, which sum to 64 and start one pixel before `corner`. May read 16 bytes of
// each of its 11 rows.
KERNEL void patch_interpolate(patch *out, const uint8_t *corner, ptrdiff_t stride,
                              const int8_t across[4], const int8_t down[4]) {
    typedef int16_t words __attribute__((vector_size(16)));
    typedef uint8_t bytes __attribute__((vector_size(8)));
    int16_t rows[11 * 8];
    for (int y = 0; y < 11; y++) {
        words sum = {0};
        for (int tap = 0; tap < 4; tap++) {
            bytes pixels;
            memcpy(&pixels, corner + (y - 1) * stride + tap - 1, sizeof pixels);
            sum += __builtin_convertvector(pixels, words) * (int16_t)across[tap];
        }
        memcpy(rows + 8 * y, &sum, sizeof sum);
    }
    int16_t weights[4];
    for (int tap = 0; tap < 4; tap++)
        weights[tap] = (int16_t)(down[tap] * 256);
    for (int i = 0; i < 64; i++) {
        int16_t sum = 10; // Rounds, and makes up for the four truncated products.
        for (int tap = 0; tap < 4; tap++)
            sum = (int16_t)(sum + (int16_t)(rows[i + 8 * tap] * weights[tap] >> 16));
        sum = (int16_t)(sum >> 4);
        sum = (int16_t)(sum < 0 ? 0 : sum);
        out->pixels[i] = (uint8_t)(sum > 255 ? 255 : sum);
    }
}

KERNEL patch_moments patch_compare(const patch *a, const patch *b) {
    patch_moments sums = {0};
    for (int i = 0; i < 64; i++) {
        sums.ab += (int16_t)a->pixels[i] * (int16_t)b->pixels[i];
        sums.bb += (int16_t)b->pixels[i] * (int16_t)b->pixels[i];
        sums.b += b->pixels[i];
    }
    return sums;
}
