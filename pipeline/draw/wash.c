#include "pipeline/draw/wash.h"

#include "models/field.h"

#include <string.h>

// A row of cells, stretched to a plane's width.
typedef struct {
    uint8_t *colours, *opacities;
} line;

static size_t line_length(const kg_wash *wash) {
    return (size_t)(wash->columns + 1) * KG_CELL;
}

static line line_at(const kg_wash *wash, int index) {
    uint8_t *start = wash->lines + line_length(wash) * 2 * index;
    return (line){start, start + line_length(wash)};
}

kg_wash kg_wash_alloc(kg_arena *arena, int columns, int rows) {
    kg_wash wash = {.columns = columns, .rows = rows};
    wash.cells = kg_arena_alloc(arena, (size_t)columns * rows, sizeof *wash.cells);
    wash.inks = kg_arena_alloc(arena, (size_t)columns * rows, sizeof *wash.inks);
    wash.lines = kg_arena_alloc(arena, 4, line_length(&wash));
    return wash;
}

// Colours are multiplied by their opacity, so that a clear cell lends none to its neighbours.
static void premultiply(const kg_picture *picture, const kg_wash *wash) {
    for (int i = 0; i < wash->columns * wash->rows; i++) {
        kg_ink ink = wash->cells[i].alpha ? kg_ink_for(picture, wash->cells[i]) : (kg_ink){0};
        for (int p = 0; p < 3; p++)
            ink.yuv[p] = (uint8_t)((ink.yuv[p] * ink.alpha + 127) / 255);
        wash->inks[i] = ink;
    }
}

// `part` is in sixteenths.
static inline uint8_t between(uint8_t from, uint8_t to, uint16_t part) {
    return (uint16_t)(from * (uint16_t)(16 - part) + to * part + 8) >> 4;
}

// The line starts half a cell to the left of the picture.
static inline void stretch(const kg_wash *wash, int row, int plane, int size, line out) {
    const kg_ink *inks = wash->inks + (size_t)kg_clamp(row, 0, wash->rows - 1) * wash->columns;
    for (int x = 0; x <= wash->columns; x++) {
        const kg_ink *left = &inks[kg_max(x - 1, 0)], *right = &inks[kg_min(x, wash->columns - 1)];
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

static inline void wash_plane(const kg_picture *picture, const kg_wash *wash, int p, int size) {
    const kg_plane *plane = &picture->planes[p];
    stretch(wash, 0, p, size, line_at(wash, 1));
    for (int row = 0; row <= wash->rows; row++) {
        line above = line_at(wash, (row + 1) % 2), below = line_at(wash, row % 2);
        stretch(wash, row, p, size, below);
        int top = row * size - size / 2;
        for (int y = kg_max(top, 0); y < kg_min(top + size, plane->height); y++)
            blend_between(kg_plane_row(plane, y), above, below, size / 2,
                          kg_min(plane->width, wash->columns * size),
                          (uint16_t)((2 * (y - top) + 1) * 8 / size));
    }
}

void kg_draw_wash(const kg_picture *picture, const kg_wash *wash) {
    premultiply(picture, wash);
    wash_plane(picture, wash, 0, KG_CELL);
    wash_plane(picture, wash, 1, KG_CELL / 2);
    wash_plane(picture, wash, 2, KG_CELL / 2);
}

// Luma leaves out a tile's last row and column, which draws the grid.
static inline void tile_row(const kg_plane *plane, const kg_wash *wash, int row, int p, int size) {
    line tiles = line_at(wash, 0);
    int gap = p == 0;
    for (int x = 0; x < wash->columns; x++) {
        memset(tiles.colours + x * size, wash->inks[x].yuv[p], size);
        memset(tiles.opacities + x * size, 0, size);
        memset(tiles.opacities + x * size, wash->inks[x].alpha, size - gap);
    }
    for (int y = row * size; y < kg_min((row + 1) * size - gap, plane->height); y++)
        kg_blend_row(kg_plane_row(plane, y), tiles.colours, tiles.opacities, 255,
                     kg_min(plane->width, wash->columns * size));
}

void kg_draw_tiles(const kg_picture *picture, const kg_wash *wash) {
    for (int row = 0; row < wash->rows; row++) {
        for (int x = 0; x < wash->columns; x++)
            wash->inks[x] = kg_ink_for(picture, wash->cells[row * wash->columns + x]);
        tile_row(&picture->planes[0], wash, row, 0, KG_CELL);
        tile_row(&picture->planes[1], wash, row, 1, KG_CELL / 2);
        tile_row(&picture->planes[2], wash, row, 2, KG_CELL / 2);
    }
}
