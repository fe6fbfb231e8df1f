// A cell's worth of pixels from anywhere in a plane, for checking a vector against them.
#pragma once

#include "common/plane.h"
#include "models/velocity/field.h"

#include <string.h>

enum { KG_BLOCK_STEPS = 16 }; // Of a pixel, and of a grey level.

typedef uint64_t kg_two_rows __attribute__((vector_size(2 * KG_CELL)));
typedef uint8_t kg_two_byte_rows __attribute__((vector_size(2 * KG_CELL)));
typedef uint16_t kg_two_word_rows __attribute__((vector_size(4 * KG_CELL)));
typedef uint16_t kg_word_row __attribute__((vector_size(2 * KG_CELL)));
typedef int16_t kg_signed_row __attribute__((vector_size(2 * KG_CELL)));

// Widening a whole register, and keeping half, compiles to one instruction.
static inline kg_word_row kg_load_row(const uint8_t *pixels) {
    uint64_t bytes;
    memcpy(&bytes, pixels, sizeof bytes);
    kg_two_word_rows words =
        __builtin_convertvector((kg_two_byte_rows)(kg_two_rows){bytes, 0}, kg_two_word_rows);
    kg_word_row row;
    memcpy(&row, &words, sizeof row);
    return row;
}

static inline kg_word_row kg_rows_between(kg_word_row from, kg_word_row to, int part) {
    return from * (uint16_t)(KG_BLOCK_STEPS - part) + to * (uint16_t)part;
}

// The block whose first pixel is (x, y), in steps of a grey level.
static inline void kg_block_at(kg_signed_row block[KG_CELL], const kg_plane *plane, int x, int y) {
    for (int row = 0; row < KG_CELL; row++)
        block[row] =
            (kg_signed_row)(kg_load_row(kg_plane_row(plane, y + row) + x) * KG_BLOCK_STEPS);
}

// The same with x and y in steps of a pixel, by bilinear interpolation. It reads 9x9 pixels.
static inline void kg_block_between(kg_signed_row block[KG_CELL], const kg_plane *plane, int x,
                                    int y) {
    int right = x & (KG_BLOCK_STEPS - 1), down = y & (KG_BLOCK_STEPS - 1);
    const uint8_t *source =
        kg_plane_row(plane, (y - down) / KG_BLOCK_STEPS) + (x - right) / KG_BLOCK_STEPS;
    kg_word_row above = kg_rows_between(kg_load_row(source), kg_load_row(source + 1), right);
    for (int row = 0; row < KG_CELL; row++) {
        source += plane->stride;
        kg_word_row below = kg_rows_between(kg_load_row(source), kg_load_row(source + 1), right);
        block[row] = (kg_signed_row)(kg_rows_between(above, below, down) / KG_BLOCK_STEPS);
        above = below;
    }
}
