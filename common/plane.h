// Views of 8-bit pixels. A view owns nothing.
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KG_LARGEST_SIDE = 8192 };

typedef struct {
    uint8_t *pixels;
    ptrdiff_t stride;
    int width, height;
} kg_plane;

// YUV 4:2:0. Chroma sizes are half the luma's, rounded up.
typedef struct {
    kg_plane planes[3];
    bool full_range; // Luma 0 to 255, not 16 to 235.
    bool bt709;      // Otherwise the BT.601 matrix.
    kg_plane
        opacity; // At the luma's size, or null if it is opaque. Colours are not multiplied by it.
} kg_picture;

static inline uint8_t *kg_plane_row(const kg_plane *plane, int y) {
    return plane->pixels + y * plane->stride;
}

// A plane with `margin` more pixels on every side. Check `arena->failed`.
kg_plane kg_plane_alloc(kg_arena *arena, int width, int height, int margin);
kg_picture kg_picture_alloc(kg_arena *arena, int width, int height);
// Copies as much as `target` holds.
void kg_plane_copy(const kg_plane *target, const kg_plane *source);
// Of the pixels from (left, top) up to (right, bottom), and at least the first of them.
float kg_plane_mean(const kg_plane *plane, int left, int top, int right, int bottom);
// Repeats the edge pixels into the margin.
void kg_plane_extend(const kg_plane *plane, int margin);
// The part of that which rows `first` to `end` - 1 decide.
void kg_plane_extend_rows(const kg_plane *plane, int margin, int first, int end);
