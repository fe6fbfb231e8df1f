// The primitives of c.h for AVX2.
//
// processor: x86_64
// rank: 10
// flags: -mavx2 -mfma
// needs: avx2 fma
#pragma once

#define LANES 8
#define LAYERS_USE_BLAS 0
#include "models/kernels/x86.h"

KERNEL floats lanes_min(floats a, floats b) {
    return _mm256_min_ps(a, b);
}

KERNEL floats lanes_max(floats a, floats b) {
    return _mm256_max_ps(a, b);
}

KERNEL floats lanes_reciprocal(floats a) {
    return _mm256_rcp_ps(a);
}

KERNEL floats lanes_reciprocal_root(floats a) {
    return _mm256_rsqrt_ps(a);
}

KERNEL unsigned lanes_signs(ints a) {
    return (unsigned)_mm256_movemask_ps((__m256)a);
}

KERNEL ints lanes_gather(const void *base, ints offsets) {
    return (ints)_mm256_i32gather_epi32(base, (__m256i)offsets, 1);
}

KERNEL floats lanes_pick(floats values, ints indices) {
    return _mm256_permutevar8x32_ps(values, (__m256i)indices);
}

KERNEL ints lanes_load_bytes(const uint8_t *bytes) {
    return (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

KERNEL void lanes_store_bytes(uint8_t *bytes, ints values) {
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)values),
                                    _mm256_extracti128_si256((__m256i)values, 1));
    _mm_storel_epi64((__m128i *)bytes, _mm_packus_epi16(words, words));
}

KERNEL void lanes_zip(ints a, ints b, ints *low, ints *high) {
    __m256i first = _mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
    __m256i second = _mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
    *low = (ints)_mm256_permute2x128_si256(first, second, 0x20);
    *high = (ints)_mm256_permute2x128_si256(first, second, 0x31);
}

// Pairs of products saturate at 16 bits, which weights within KG_LARGEST_WEIGHT never reach.
KERNEL ints lanes_dot(ints sums, ints pixels, const int8_t weights[4]) {
    __m256i pairs = _mm256_maddubs_epi16((__m256i)pixels, _mm256_set1_epi32(weight_quad(weights)));
    return sums + (ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

KERNEL void patch_copy(patch *out, const uint8_t *corner, ptrdiff_t stride) {
    _mm256_store_si256((__m256i *)out, load_four_half_rows(corner, stride));
    _mm256_store_si256((__m256i *)out + 1, load_four_half_rows(corner + 4 * stride, stride));
}

KERNEL __m256i filter_across(__m256i rows, const int8_t taps[4]) {
    __m256i near = _mm256_broadcastsi128_si256(pixel_pairs());
    __m256i far = _mm256_add_epi8(near, _mm256_set1_epi8(2));
    return _mm256_add_epi16(
        _mm256_maddubs_epi16(_mm256_shuffle_epi8(rows, near), _mm256_set1_epi16(tap_pair(taps))),
        _mm256_maddubs_epi16(_mm256_shuffle_epi8(rows, far),
                             _mm256_set1_epi16(tap_pair(taps + 2))));
}

KERNEL __m256i filter_down(const __m256i rows[4], const int8_t taps[4]) {
    __m256i sum = _mm256_set1_epi16(10);
    for (int tap = 0; tap < 4; tap++) {
        __m256i weight = _mm256_slli_epi16(_mm256_set1_epi8(taps[tap]), 8);
        sum = _mm256_add_epi16(sum, _mm256_mulhi_epi16(rows[tap], weight));
    }
    return _mm256_srai_epi16(sum, 4);
}

KERNEL void patch_interpolate(patch *out, const uint8_t *corner, ptrdiff_t stride,
                              const int8_t across[4], const int8_t down[4]) {
    // Each register holds a row and the row four below it.
    __m256i rows[7], packed[2];
    for (int y = 0; y < 7; y++)
        rows[y] = filter_across(load_two_rows(corner + (y - 1) * stride - 1, 4 * stride), across);
    for (int i = 0; i < 2; i++)
        packed[i] = _mm256_packus_epi16(filter_down(rows + 2 * i, down),
                                        filter_down(rows + 2 * i + 1, down));
    _mm256_store_si256((__m256i *)out, _mm256_permute2x128_si256(packed[0], packed[1], 0x20));
    _mm256_store_si256((__m256i *)out + 1, _mm256_permute2x128_si256(packed[0], packed[1], 0x31));
}

KERNEL patch_moments patch_compare(const patch *a, const patch *b) {
    __m256i zero = _mm256_setzero_si256(), ab = zero, bb = zero, sum = zero;
    for (int half = 0; half < 2; half++) {
        __m256i first = _mm256_load_si256((const __m256i *)a + half);
        __m256i second = _mm256_load_si256((const __m256i *)b + half);
        __m256i low = _mm256_unpacklo_epi8(second, zero), high = _mm256_unpackhi_epi8(second, zero);
        ab = _mm256_add_epi32(ab, _mm256_madd_epi16(low, _mm256_unpacklo_epi8(first, zero)));
        ab = _mm256_add_epi32(ab, _mm256_madd_epi16(high, _mm256_unpackhi_epi8(first, zero)));
        bb = _mm256_add_epi32(bb, _mm256_madd_epi16(low, low));
        bb = _mm256_add_epi32(bb, _mm256_madd_epi16(high, high));
        sum = _mm256_add_epi32(sum, _mm256_sad_epu8(second, zero));
    }
    __m256i both = _mm256_add_epi32(_mm256_unpacklo_epi32(ab, bb), _mm256_unpackhi_epi32(ab, bb));
    return moments_of_halves(
        _mm256_add_epi32(_mm256_unpacklo_epi64(both, sum), _mm256_unpackhi_epi64(both, sum)));
}
