// What kernels are written in: one instruction set's primitives, and what follows from them.
#pragma once

#include KG_ISA_HEADER

#include "common/numbers.h"
#include "common/plane.h"
#include "models/core/filter_bank.h"
#include "models/core/matrix.h"

#define KG_JOIN_(name, isa) name##_##isa
#define KG_JOIN(name, isa) KG_JOIN_(name, isa)
#define KG_KERNEL_TABLE(name) KG_JOIN(name, KG_ISA)

KERNEL floats lanes_all(float value) {
    return value - (floats){0};
}

// 0, 1, 2, ...
KERNEL floats lanes_index(void) {
    floats index;
    for (int i = 0; i < LANES; i++)
        index[i] = (float)i;
    return index;
}

KERNEL floats lanes_load(const float *values) {
    floats loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

KERNEL void lanes_store(float *values, floats stored) {
    memcpy(values, &stored, sizeof stored);
}

KERNEL floats lanes_to_floats(ints values) {
    return __builtin_convertvector(values, floats);
}

KERNEL ints lanes_truncate(floats values) {
    return __builtin_convertvector(values, ints);
}

KERNEL floats lanes_abs(floats values) {
    return (floats)((ints)values & INT32_MAX);
}

KERNEL floats lanes_clamp(floats values, float low, float high) {
    return lanes_min(lanes_max(values, lanes_all(low)), lanes_all(high));
}

// All ones where a < b, for finite values. Operators would not be vectorised on the portable path.
KERNEL ints lanes_less(floats a, floats b) {
    return (ints)(a - b) >> 31;
}

KERNEL floats lanes_select(ints mask, floats set, floats clear) {
    return (floats)((mask & (ints)set) | (~mask & (ints)clear));
}

// Good to 1e-5 relative, for powers within 80 of zero.
KERNEL floats lanes_exp(floats power) {
    const float rounder = 0x1.8p23f;
    floats twos = power * 1.44269504f, shifted = twos + rounder, part = twos - (shifted - rounder);
    floats fraction =
        1 + part * (0.693121f + part * (0.2402235f + part * (0.05592198f + part * 0.009666368f)));
    return (floats)((ints)fraction + ((ints)shifted - (ints)lanes_all(rounder)) * (1 << 23));
}

KERNEL floats lanes_sigmoid(floats drive) {
    return lanes_reciprocal(1 + lanes_exp(-lanes_clamp(drive, -30, 30)));
}

KERNEL void lanes_transpose(ints square[LANES]) {
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
        ints zipped[LANES];
        for (int i = 0; i < LANES / 2; i++)
            lanes_zip(square[i], square[i + LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        for (int i = 0; i < LANES; i++)
            square[i] = zipped[i];
    }
}

// The patch whose first pixel is at (x, y), in steps of 1 / KG_SUBPIXELS. The caller keeps it,
// one pixel more to the left and above, 7 to the right and 2 below, inside the plane's margin.
KERNEL void patch_sample(patch *out, const kg_plane *plane, int x, int y) {
    patch_interpolate(out, kg_plane_row(plane, y >> KG_SUBPIXEL_BITS) + (x >> KG_SUBPIXEL_BITS),
                      plane->stride, kg_subpixel_taps[x & (KG_SUBPIXELS - 1)],
                      kg_subpixel_taps[y & (KG_SUBPIXELS - 1)]);
}

// responses[filter] for LANES patches of bank->size pixels each, which lie one after another.
KERNEL void layer_filter(const kg_filter_bank *bank, const void *patches, floats *responses) {
    const uint8_t *pixels = patches;
    int size = bank->size;
#if LAYERS_USE_BLAS
    float values[LANES * KG_LARGEST_FILTER];
    for (int i = 0; i < LANES * size; i++)
        values[i] = (float)(pixels[i] - 128);
    kg_multiply_by_transpose((float *)responses, 0, bank->weights, values, bank->count, size,
                             LANES);
#else
    ints quads[KG_LARGEST_FILTER / 4];
    for (int first = 0; first < size / 4; first += LANES) {
        ints square[LANES];
        for (int lane = 0; lane < LANES; lane++)
            memcpy(&square[lane], pixels + lane * size + 4 * first, sizeof(ints));
        lanes_transpose(square);
        for (int i = 0; i < LANES; i++)
            quads[first + i] = square[i];
    }
    const int8_t *weights = bank->quantised;
    for (int first = 0; first < bank->count; first += KG_LAYER_BLOCK) {
        ints sums[KG_LAYER_BLOCK];
        for (int i = 0; i < KG_LAYER_BLOCK; i++)
            sums[i] = (ints){0};
        for (int quad = 0; quad < size / 4; quad++) {
#pragma GCC unroll 8
            for (int i = 0; i < KG_LAYER_BLOCK; i++, weights += 4)
                sums[i] = lanes_dot(sums[i], quads[quad], weights);
        }
#pragma GCC unroll 8
        for (int i = 0; i < KG_LAYER_BLOCK; i++)
            responses[first + i] = lanes_to_floats(sums[i]) * bank->scales[first + i];
    }
#endif
}

// out[outputs] = weights[outputs][inputs] times in[inputs]. KG_LAYER_BLOCK divides `outputs`.
KERNEL void layer_dense(const float *weights, int outputs, int inputs, const floats *in,
                        floats *out) {
#if LAYERS_USE_BLAS
    kg_multiply((float *)out, 0, weights, (const float *)in, outputs, inputs, LANES);
#else
    for (int first = 0; first < outputs; first += KG_LAYER_BLOCK) {
        floats sums[KG_LAYER_BLOCK];
        for (int i = 0; i < KG_LAYER_BLOCK; i++)
            sums[i] = (floats){0};
        for (int input = 0; input < inputs; input++) {
#pragma GCC unroll 8
            for (int i = 0; i < KG_LAYER_BLOCK; i++)
                sums[i] += in[input] * weights[(first + i) * inputs + input];
        }
#pragma GCC unroll 8
        for (int i = 0; i < KG_LAYER_BLOCK; i++)
            out[first + i] = sums[i];
    }
#endif
}
