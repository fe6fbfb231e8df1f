// The primitives of c.h for AVX-512 with VNNI.
//
// processor: x86_64
// rank: 20
// flags: -mavx512vnni -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512
// needs: avx2 fma avx512vnni avx512bw avx512dq avx512vl
#pragma once

#define LANES 16
#define LAYERS_USE_BLAS 0
#include "models/kernels/x86.h"

KERNEL floats lanes_min(floats a, floats b) {
    return _mm512_min_ps(a, b);
}

KERNEL floats lanes_max(floats a, floats b) {
    return _mm512_max_ps(a, b);
}

KERNEL floats lanes_reciprocal(floats a) {
    return _mm512_rcp14_ps(a);
}

KERNEL floats lanes_reciprocal_root(floats a) {
    return _mm512_rsqrt14_ps(a);
}

KERNEL unsigned lanes_signs(ints a) {
    return _mm512_movepi32_mask((__m512i)a);
}

KERNEL ints lanes_gather(const void *base, ints offsets) {
    return (ints)_mm512_i32gather_epi32((__m512i)offsets, base, 1);
}

KERNEL floats lanes_pick(floats values, ints indices) {
    return _mm512_permutexvar_ps((__m512i)indices, values);
}

KERNEL ints lanes_load_bytes(const uint8_t *bytes) {
    return (ints)_mm512_cvtepu8_epi32(load_row(bytes));
}

KERNEL void lanes_store_bytes(uint8_t *bytes, ints values) {
    _mm_storeu_si128((__m128i *)bytes, _mm512_cvtepi32_epi8((__m512i)values));
}

KERNEL floats lanes_load_rows(const float *values, ptrdiff_t pitch) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(values)),
                              _mm256_loadu_ps(values + pitch), 1);
}

KERNEL void lanes_store_rows(float *values, ptrdiff_t pitch, floats rows) {
    _mm256_storeu_ps(values, _mm512_castps512_ps256(rows));
    _mm256_storeu_ps(values + pitch, _mm512_extractf32x8_ps(rows, 1));
}

KERNEL void lanes_zip(ints a, ints b, ints *low, ints *high) {
    const ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    *low = (ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)order, (__m512i)b);
    *high = (ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)(order + 8), (__m512i)b);
}

// Adds the product of each lane's four pixels with four weights.
KERNEL ints lanes_dot(ints sums, ints pixels, const int8_t weights[4]) {
    // GCC 12 copies the sum to another register around the intrinsic, which halves the speed.
    __asm__("vpdpbusd %2, %1, %0"
            : "+v"(sums)
            : "v"(pixels), "v"(_mm512_set1_epi32(weight_quad(weights))));
    return sums;
}

KERNEL __m512i join(__m256i low, __m256i high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

KERNEL void patch_copy(patch *out, const uint8_t *corner, ptrdiff_t stride) {
    _mm512_store_si512(out, join(load_four_half_rows(corner, stride),
                                 load_four_half_rows(corner + 4 * stride, stride)));
}

KERNEL __m512i filter_across(__m512i rows, const int8_t taps[4]) {
    __m512i near = _mm512_broadcast_i32x4(pixel_pairs());
    __m512i far = _mm512_add_epi8(near, _mm512_set1_epi8(2));
    return _mm512_add_epi16(
        _mm512_maddubs_epi16(_mm512_shuffle_epi8(rows, near), _mm512_set1_epi16(tap_pair(taps))),
        _mm512_maddubs_epi16(_mm512_shuffle_epi8(rows, far),
                             _mm512_set1_epi16(tap_pair(taps + 2))));
}

KERNEL __m512i filter_down(__m512i upper, __m512i lower, const int8_t taps[4]) {
    __m512i rows[4] = {upper, _mm512_alignr_epi64(lower, upper, 2),
                       _mm512_alignr_epi64(lower, upper, 4), _mm512_alignr_epi64(lower, upper, 6)};
    __m512i sum = _mm512_set1_epi16(10);
    for (int tap = 0; tap < 4; tap++) {
        __m512i weight = _mm512_slli_epi16(_mm512_set1_epi8(taps[tap]), 8);
        sum = _mm512_add_epi16(sum, _mm512_mulhi_epi16(rows[tap], weight));
    }
    return _mm512_srai_epi16(sum, 4);
}

KERNEL void patch_interpolate(patch *out, const uint8_t *corner, ptrdiff_t stride,
                              const int8_t across[4], const int8_t down[4]) {
    const uint8_t *row = corner - stride - 1;
    __m512i rows[3];
    for (int i = 0; i < 3; i++, row += 4 * stride) {
        __m256i second = i < 2 ? load_two_rows(row + 2 * stride, stride)
                               : _mm256_castsi128_si256(load_row(row + 2 * stride));
        rows[i] = filter_across(join(load_two_rows(row, stride), second), across);
    }
    __m512i packed = _mm512_packus_epi16(filter_down(rows[0], rows[1], down),
                                         filter_down(rows[1], rows[2], down));
    _mm512_store_si512(out,
                       _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
}

KERNEL patch_moments patch_compare(const patch *a, const patch *b) {
    // One side of a product is signed, so it is taken less 128 and put right after.
    __m512i middle = _mm512_set1_epi8(-128), zero = _mm512_setzero_si512();
    __m512i pixels = _mm512_load_si512(b);
    __m512i ab = _mm512_dpbusd_epi32(zero, pixels, _mm512_xor_si512(_mm512_load_si512(a), middle));
    __m512i bb = _mm512_dpbusd_epi32(zero, pixels, _mm512_xor_si512(pixels, middle));
    __m512i sum = _mm512_sad_epu8(pixels, zero);
    __m512i both = _mm512_add_epi32(_mm512_unpacklo_epi32(ab, bb), _mm512_unpackhi_epi32(ab, bb));
    __m512i all =
        _mm512_add_epi32(_mm512_unpacklo_epi64(both, sum), _mm512_unpackhi_epi64(both, sum));
    patch_moments moments = moments_of_halves(
        _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1)));
    moments.ab += 128 * moments.b;
    moments.bb += 128 * moments.b;
    return moments;
}
