// A translucent colour for each cell of 8x8 pixels, spread over a picture.
#pragma once

#include "pipeline/draw/blend.h"

typedef struct {
    int columns, rows;
    kg_colour *cells; // For the caller to fill, row by row.
    kg_ink *inks;
    uint8_t *lines;
} kg_tint;

// Check `arena->failed`.
kg_tint kg_tint_alloc(kg_arena *arena, int columns, int rows);
// Blends smoothly between the cells' centres.
void kg_draw_tint(const kg_picture *picture, const kg_tint *tint);
// Shows each cell as a tile of its own.
void kg_draw_tiles(const kg_picture *picture, const kg_tint *tint);
