// A translucent colour for each small square of a picture, spread over it.
#pragma once

#include "pipeline/draw/blend.h"

typedef struct {
    int columns, rows;
    int step;           // A square's side: 2, 4 or 8 pixels.
    uint8_t *planes[4]; // Y, U and V times the opacity, and the opacity. Row by row.
    uint8_t *lines;
} kg_tint;

// Clear at first. Check `arena->failed`.
kg_tint kg_tint_alloc(kg_arena *arena, int columns, int rows, int step);

// Colours are multiplied by their opacity, so that a clear square lends none to its neighbours.
static inline void kg_tint_set(const kg_tint *tint, int index, kg_ink ink) {
    for (int p = 0; p < 3; p++)
        tint->planes[p][index] = (uint8_t)((ink.yuv[p] * ink.alpha + 127u) / 255);
    tint->planes[3][index] = ink.alpha;
}

// Blends smoothly between the squares' centres.
void kg_draw_tint(const kg_picture *picture, const kg_tint *tint);
// Shows each square as a tile of its own.
void kg_draw_tiles(const kg_picture *picture, const kg_tint *tint);
