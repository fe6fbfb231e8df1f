// What the AVX2 and AVX-512 primitives share.
#pragma once

#include "models/kernels/lane_types.h"

#include <immintrin.h>

KERNEL __m128i load_row(const uint8_t *row) {
    return _mm_loadu_si128((const __m128i *)row);
}

KERNEL __m256i load_two_rows(const uint8_t *row, ptrdiff_t stride) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_row(row)), load_row(row + stride),
                                   1);
}

// Pairs each of eight pixels with the next.
KERNEL __m128i pixel_pairs(void) {
    return _mm_setr_epi8(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8);
}

KERNEL int16_t tap_pair(const int8_t *taps) {
    int16_t pair;
    memcpy(&pair, taps, sizeof pair);
    return pair;
}

KERNEL int32_t weight_quad(const int8_t *weights) {
    int32_t quad;
    memcpy(&quad, weights, sizeof quad);
    return quad;
}

KERNEL __m256i load_four_half_rows(const uint8_t *corner, ptrdiff_t stride) {
    __m256i rows[4];
    for (int y = 0; y < 4; y++)
        rows[y] = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)(corner + y * stride)));
    return _mm256_blend_epi32(_mm256_blend_epi32(rows[0], rows[1], 0x0c),
                              _mm256_blend_epi32(rows[2], rows[3], 0xc0), 0xf0);
}

KERNEL patch_moments moments_of_halves(__m256i sums) {
    __m128i total = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    patch_moments moments;
    memcpy(&moments, &total, sizeof moments);
    return moments;
}
