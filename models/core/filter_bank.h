// Filters over patches of pixels, in the forms that the kernels read.
#pragma once

#include "common/memory.h"

#include <stdint.h>

enum {
    KG_LAYER_BLOCK = 8,
    KG_LARGEST_FILTER = 256,
    KG_LARGEST_WEIGHT = 64, // AVX2 adds two products in 16 bits, and 2 * 255 * 64 just fits.
    KG_SUBPIXEL_BITS = 5,
    KG_SUBPIXELS = 1 << KG_SUBPIXEL_BITS,
};

// Interpolation taps for each fraction of a pixel. They sum to 64.
extern const int8_t kg_subpixel_taps[KG_SUBPIXELS][4];

typedef struct {
    int count, size;
    float *weights;    // [count][size]
    int8_t *quantised; // [count / KG_LAYER_BLOCK][size / 4][KG_LAYER_BLOCK][4]
    float *scales;     // [count]
} kg_filter_bank;

// From filters[count][size], each taken less its mean, so a patch's brightness never shows. `size`
// is a multiple of 64, and `count` is rounded up to whole blocks. Check `arena->failed`.
kg_filter_bank kg_filter_bank_make(kg_arena *arena, const float *filters, int count, int size);
