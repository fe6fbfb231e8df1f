#include "pipeline/draw/tint.h"

#include "common/numbers.h"

#include <string.h>

enum { OPACITY = 3 };

// A row of squares, stretched to a plane's width.
typedef struct {
    uint8_t *colours, *opacities;
} line;

static size_t line_length(const kg_tint *tint) {
    return (size_t)(tint->columns + 1) * tint->step;
}

static line line_at(const kg_tint *tint, int index) {
    uint8_t *start = tint->lines + line_length(tint) * 2 * index;
    return (line){start, start + line_length(tint)};
}

kg_tint kg_tint_alloc(kg_arena *arena, int columns, int rows, int step) {
    kg_tint tint = {.columns = columns, .rows = rows, .step = step};
    for (int p = 0; p < KG_COUNT(tint.planes); p++)
        tint.planes[p] = kg_arena_alloc(arena, columns, rows);
    tint.lines = kg_arena_alloc(arena, 4, line_length(&tint));
    return tint;
}

// `part` is in sixteenths.
static inline uint8_t between(uint8_t from, uint8_t to, uint16_t part) {
    return (uint16_t)(from * (uint16_t)(16 - part) + to * part + 8) >> 4;
}

// How far sample `i` is from one square's centre to the next, if squares have `size` samples.
static inline uint16_t part_at(int i, int size) {
    return (uint16_t)((2 * i + 1 + size % 2) * 8 / size);
}

// The line starts half a square to the left of the picture.
static inline void stretch_by(uint8_t *restrict out, const uint8_t *restrict row, int count,
                              int size) {
    memset(out, row[0], size);
    for (int x = 1; x < count; x++)
        for (int i = 0; i < size; i++)
            out[x * size + i] = between(row[x - 1], row[x], part_at(i, size));
    memset(out + count * size, row[count - 1], size);
}

// With a constant size, each loop vectorises.
static void stretch(uint8_t *out, const uint8_t *row, int count, int size) {
    if (size == 8)
        stretch_by(out, row, count, 8);
    else if (size == 4)
        stretch_by(out, row, count, 4);
    else if (size == 2)
        stretch_by(out, row, count, 2);
    else
        stretch_by(out, row, count, 1);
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

// The squares from `first` to before `end`.
typedef struct {
    int first, end;
} span;

// Holds all that is not clear, in whole words. `first` is `count` if nothing is.
static span coloured_span(const uint8_t *opacities, int count) {
    static const uint8_t clear[16];
    const int word = sizeof clear;
    span found = {0, count};
    while (found.first + word <= count && memcmp(opacities + found.first, clear, sizeof clear) == 0)
        found.first += word;
    while (found.end - word >= found.first &&
           memcmp(opacities + found.end - word, clear, sizeof clear) == 0)
        found.end -= word;
    return found.first < found.end ? found : (span){count, 0};
}

static void tint_plane(const kg_plane *plane, const kg_tint *tint, int p, int size) {
    int columns = tint->columns;
    span before = {columns, 0};
    for (int row = -1; row <= tint->rows; row++) {
        line above = line_at(tint, (row + 1) % 2), below = line_at(tint, (row + 2) % 2);
        size_t start = (size_t)kg_clamp(row, 0, tint->rows - 1) * columns;
        span own = coloured_span(tint->planes[OPACITY] + start, columns);
        if (own.end) {
            stretch(below.colours, tint->planes[p] + start, columns, size);
            stretch(below.opacities, tint->planes[OPACITY] + start, columns, size);
        } else {
            memset(below.colours, 0, 2 * line_length(tint));
        }
        int left = kg_max(kg_min(own.first, before.first) - 1, 0) * size,
            top = row * size - size / 2;
        int right = kg_min(kg_min(kg_max(own.end, before.end) + 1, columns) * size, plane->width);
        for (int y = kg_max(top, 0); left < right && y < kg_min(top + size, plane->height); y++)
            blend_between(kg_plane_row(plane, y) + left, above, below, left + size / 2,
                          right - left, part_at(y - top, size));
        before = own;
    }
}

void kg_draw_tint(const kg_picture *picture, const kg_tint *tint) {
    for (int p = 0; p < 3; p++)
        tint_plane(&picture->planes[p], tint, p, tint->step >> (p > 0));
}

// Luma leaves out a tile's last row and column, which draws the grid.
static void tile_row(const kg_plane *plane, const kg_tint *tint, int row, int p, int size) {
    line tiles = line_at(tint, 0);
    int gap = p == 0;
    for (int x = 0, at = row * tint->columns; x < tint->columns; x++, at++)
        for (int i = 0; i < size; i++) {
            tiles.colours[x * size + i] = i < size - gap ? tint->planes[p][at] : 0;
            tiles.opacities[x * size + i] = i < size - gap ? tint->planes[OPACITY][at] : 0;
        }
    for (int y = row * size; y < kg_min((row + 1) * size - gap, plane->height); y++)
        blend_between(kg_plane_row(plane, y), tiles, tiles, 0,
                      kg_min(plane->width, tint->columns * size), 0);
}

void kg_draw_tiles(const kg_picture *picture, const kg_tint *tint) {
    for (int row = 0; row < tint->rows; row++)
        for (int p = 0; p < 3; p++)
            tile_row(&picture->planes[p], tint, row, p, tint->step >> (p > 0));
}
