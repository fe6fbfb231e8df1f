// A translucent colour for each cell of 8x8 pixels, spread over a picture.
#pragma once

#include "pipeline/draw/canvas.h"

typedef struct {
    int columns, rows;
    kg_colour *cells; // For the caller to fill, row by row.
    kg_ink *inks;
    uint8_t *lines;
} kg_wash;

// Check `arena->failed`.
kg_wash kg_wash_alloc(kg_arena *arena, int columns, int rows);
// Blends smoothly between the cells' centres.
void kg_draw_wash(const kg_picture *picture, const kg_wash *wash);
// Shows each cell as a tile of its own.
void kg_draw_tiles(const kg_picture *picture, const kg_wash *wash);
