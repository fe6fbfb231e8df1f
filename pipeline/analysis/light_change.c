#include "pipeline/analysis/light_change.h"

#include <math.h>

enum { ACROSS = 16, DOWN = 12, PARTS = 4, BINS = 2 * 255 * PARTS + 1 };

static int cell_sum(const kg_plane *plane, int x, int y) {
    int sum = 0;
    for (int row = 0; row < KG_CELL; row += 2)
        for (int i = 0; i < KG_CELL; i++)
            sum += kg_plane_row(plane, y + row)[x + i];
    return sum;
}

static int source_of(int place, float moved, int size) {
    return (int)kg_clampf((float)place - moved + 0.5f, 0, (float)(size - KG_CELL));
}

float kg_light_change(const kg_field *field, const kg_plane *now, const kg_plane *before) {
    if (now->width < KG_CELL || now->height < KG_CELL)
        return 0;
    uint8_t counts[BINS] = {0};
    for (int sample = 0; sample < ACROSS * DOWN; sample++) {
        int column = (2 * (sample % ACROSS) + 1) * (now->width / KG_CELL) / (2 * ACROSS);
        int row = (2 * (sample / ACROSS) + 1) * (now->height / KG_CELL) / (2 * DOWN);
        int cell = row * field->columns + column, x = column * KG_CELL, y = row * KG_CELL;
        int change =
            cell_sum(now, x, y) - cell_sum(before, source_of(x, field->u[cell], now->width),
                                           source_of(y, field->v[cell], now->height));
        counts[BINS / 2 + lrintf((float)change * PARTS * 2 / (KG_CELL * KG_CELL))]++;
    }
    int bin = 0;
    for (int passed = counts[0]; 2 * passed < ACROSS * DOWN;)
        passed += counts[++bin];
    return (float)bin / PARTS - 255;
}
