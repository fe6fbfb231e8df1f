// The primitives of c.h for NEON with dot products.
//
// processor: aarch64
// rank: 30
// flags: -march=armv8.2-a+dotprod
// needs: ASIMDDP
#pragma once

#define LANES 4
#define LAYERS_USE_BLAS 0
#include "models/kernels/lane_types.h"

#include <arm_neon.h>

KERNEL floats lanes_min(floats a, floats b) {
    return (floats)vminnmq_f32((float32x4_t)a, (float32x4_t)b);
}

KERNEL floats lanes_max(floats a, floats b) {
    return (floats)vmaxnmq_f32((float32x4_t)a, (float32x4_t)b);
}

KERNEL floats lanes_reciprocal(floats a) {
    return 1 / a;
}

KERNEL floats lanes_reciprocal_root(floats a) {
    float32x4_t guess = vrsqrteq_f32((float32x4_t)a);
    return (floats)vmulq_f32(guess, vrsqrtsq_f32(vmulq_f32((float32x4_t)a, guess), guess));
}

KERNEL unsigned lanes_signs(ints a) {
    return (unsigned)vaddvq_s32((int32x4_t)(a >> 31 & (ints){1, 2, 4, 8}));
}

KERNEL ints lanes_gather(const void *base, ints offsets) {
    int32_t values[LANES];
    for (int i = 0; i < LANES; i++)
        memcpy(&values[i], (const char *)base + offsets[i], sizeof values[i]);
    return (ints)vld1q_s32(values);
}

KERNEL floats lanes_pick(floats values, ints indices) {
    return (floats)vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)(indices * 0x04040404 + 0x03020100));
}

KERNEL ints lanes_load_bytes(const uint8_t *bytes) {
    return (ints){bytes[0], bytes[1], bytes[2], bytes[3]};
}

KERNEL void lanes_store_bytes(uint8_t *bytes, ints values) {
    uint16x4_t words = vmovn_u32((uint32x4_t)values);
    uint8x8_t packed = vmovn_u16(vcombine_u16(words, words));
    memcpy(bytes, &packed, LANES);
}

KERNEL void lanes_zip(ints a, ints b, ints *low, ints *high) {
    *low = (ints)vzip1q_s32((int32x4_t)a, (int32x4_t)b);
    *high = (ints)vzip2q_s32((int32x4_t)a, (int32x4_t)b);
}

// Both sides are signed here. Taking 128 from every pixel changes nothing, as filters sum to zero.
KERNEL ints lanes_dot(ints sums, ints pixels, const int8_t weights[4]) {
    int32_t quad;
    memcpy(&quad, weights, sizeof quad);
    return (ints)vdotq_s32((int32x4_t)sums, veorq_s8((int8x16_t)pixels, vdupq_n_s8(-128)),
                           (int8x16_t)vdupq_n_s32(quad));
}

KERNEL void patch_copy(patch *out, const uint8_t *corner, ptrdiff_t stride) {
    for (int y = 0; y < 8; y++)
        vst1_u8(out->pixels + 8 * y, vld1_u8(corner + y * stride));
}

KERNEL void patch_interpolate(patch *out, const uint8_t *corner, ptrdiff_t stride,
                              const int8_t across[4], const int8_t down[4]) {
    int16x8_t rows[11];
    for (int y = 0; y < 11; y++) {
        rows[y] = vdupq_n_s16(0);
        for (int tap = 0; tap < 4; tap++) {
            uint16x8_t pixels = vmovl_u8(vld1_u8(corner + (y - 1) * stride + tap - 1));
            rows[y] = vmlaq_n_s16(rows[y], (int16x8_t)pixels, across[tap]);
        }
    }
    for (int y = 0; y < 8; y++) {
        int16x8_t sum = vdupq_n_s16(10);
        for (int tap = 0; tap < 4; tap++)
            sum = vaddq_s16(sum, vqdmulhq_n_s16(rows[y + tap], (int16_t)(down[tap] * 128)));
        vst1_u8(out->pixels + 8 * y, vqshrun_n_s16(sum, 4));
    }
}

KERNEL patch_moments patch_compare(const patch *a, const patch *b) {
    uint32x4_t ab = vdupq_n_u32(0), bb = ab, sum = ab;
    for (int i = 0; i < 64; i += 16) {
        uint8x16_t pixels = vld1q_u8(b->pixels + i);
        ab = vdotq_u32(ab, pixels, vld1q_u8(a->pixels + i));
        bb = vdotq_u32(bb, pixels, pixels);
        sum = vdotq_u32(sum, pixels, vdupq_n_u8(1));
    }
    return (patch_moments){(int32_t)vaddvq_u32(ab), (int32_t)vaddvq_u32(bb),
                           (int32_t)vaddvq_u32(sum), 0};
}
