// Vectors of LANES values. Arithmetic on them is written with ordinary operators.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

#define KERNEL static inline __attribute__((always_inline))

// 8x8 pixels, row by row.
typedef struct {
    _Alignas(64) uint8_t pixels[64];
} patch;

// Sums over the pixels of two patches, a and b.
typedef struct {
    int32_t ab, bb, b, unused;
} patch_moments;
