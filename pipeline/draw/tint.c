#include "pipeline/draw/tint.h"

#include "models/velocity/field.h"

#include <string.h>

// A row of cells, stretched to a plane's width.
typedef struct {
    uint8_t *colours, *opacities;
} line;

static size_t line_length(const kg_tint *tint) {
    return (size_t)(tint->columns + 1) * KG_CELL;
}

static line line_at(const kg_tint *tint, int index) {
    uint8_t *start = tint->lines + line_length(tint) * 2 * index;
    return (line){start, start + line_length(tint)};
}

kg_tint kg_tint_alloc(kg_arena *arena, int columns, int rows) {
    kg_tint tint = {.columns = columns, .rows = rows};
    tint.cells = kg_arena_alloc(arena, (size_t)columns * rows, sizeof *tint.cells);
    tint.inks = kg_arena_alloc(arena, (size_t)columns * rows, sizeof *tint.inks);
    tint.lines = kg_arena_alloc(arena, 4, line_length(&tint));
    return tint;
}

// Colours are multiplied by their opacity, so that a clear cell lends none to its neighbours.
static void premultiply(const kg_picture *picture, const kg_tint *tint) {
    for (int i = 0; i < tint->columns * tint->rows; i++) {
        kg_ink ink = tint->cells[i].alpha ? kg_ink_for(picture, tint->cells[i]) : (kg_ink){0};
        for (int p = 0; p < 3; p++)
            ink.yuv[p] = (uint8_t)((ink.yuv[p] * ink.alpha + 127) / 255);
        tint->inks[i] = ink;
    }
}

// `part` is in sixteenths.
static inline uint8_t between(uint8_t from, uint8_t to, uint16_t part) {
    return (uint16_t)(from * (uint16_t)(16 - part) + to * part + 8) >> 4;
}

// The line starts half a cell to the left of the picture.
static inline void stretch(const kg_tint *tint, int row, int plane, int size, line out) {
    const kg_ink *inks = tint->inks + (size_t)kg_clamp(row, 0, tint->rows - 1) * tint->columns;
    for (int x = 0; x <= tint->columns; x++) {
        const kg_ink *left = &inks[kg_max(x - 1, 0)], *right = &inks[kg_min(x, tint->columns - 1)];
        uint8_t colours[] = {left->yuv[plane], right->yuv[plane]};
        uint8_t opacities[] = {left->alpha, right->alpha};
        for (int i = 0; i < size; i++) {
            uint16_t part = (uint16_t)((2 * i + 1) * 8 / size);
            out.colours[x * size + i] = between(colours[0], colours[1], part);
            out.opacities[x * size + i] = between(opacities[0], opacities[1], part);
        }
    }
}

static void blend_between(uint8_t *restrict samples, line above, line below, int start, int count,
                          uint16_t part) {
    for (int x = 0; x < count; x++) {
        uint16_t opacity = between(above.opacities[start + x], below.opacities[start + x], part);
        uint16_t kept = 256 - opacity - (opacity >> 7);
        int16_t sum = (int16_t)(((uint16_t)(samples[x] * kept + 128) >> 8) +
                                between(above.colours[start + x], below.colours[start + x], part));
        samples[x] = (uint8_t)(sum < 255 ? sum : 255);
    }
}

static inline void tint_plane(const kg_picture *picture, const kg_tint *tint, int p, int size) {
    const kg_plane *plane = &picture->planes[p];
    stretch(tint, 0, p, size, line_at(tint, 1));
    for (int row = 0; row <= tint->rows; row++) {
        line above = line_at(tint, (row + 1) % 2), below = line_at(tint, row % 2);
        stretch(tint, row, p, size, below);
        int top = row * size - size / 2;
        for (int y = kg_max(top, 0); y < kg_min(top + size, plane->height); y++)
            blend_between(kg_plane_row(plane, y), above, below, size / 2,
                          kg_min(plane->width, tint->columns * size),
                          (uint16_t)((2 * (y - top) + 1) * 8 / size));
    }
}

void kg_draw_tint(const kg_picture *picture, const kg_tint *tint) {
    premultiply(picture, tint);
    tint_plane(picture, tint, 0, KG_CELL);
    tint_plane(picture, tint, 1, KG_CELL / 2);
    tint_plane(picture, tint, 2, KG_CELL / 2);
}

// Luma leaves out a tile's last row and column, which draws the grid.
static inline void tile_row(const kg_plane *plane, const kg_tint *tint, int row, int p, int size) {
    line tiles = line_at(tint, 0);
    int gap = p == 0;
    for (int x = 0; x < tint->columns; x++) {
        memset(tiles.colours + x * size, tint->inks[x].yuv[p], size);
        memset(tiles.opacities + x * size, 0, size);
        memset(tiles.opacities + x * size, tint->inks[x].alpha, size - gap);
    }
    for (int y = row * size; y < kg_min((row + 1) * size - gap, plane->height); y++)
        kg_blend_row(kg_plane_row(plane, y), tiles.colours, tiles.opacities, 255,
                     kg_min(plane->width, tint->columns * size));
}

void kg_draw_tiles(const kg_picture *picture, const kg_tint *tint) {
    for (int row = 0; row < tint->rows; row++) {
        for (int x = 0; x < tint->columns; x++)
            tint->inks[x] = kg_ink_for(picture, tint->cells[row * tint->columns + x]);
        tile_row(&picture->planes[0], tint, row, 0, KG_CELL);
        tile_row(&picture->planes[1], tint, row, 1, KG_CELL / 2);
        tile_row(&picture->planes[2], tint, row, 2, KG_CELL / 2);
    }
}
