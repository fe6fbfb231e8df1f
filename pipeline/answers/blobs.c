#include "pipeline/answers/blobs.h"

#include <string.h>

void kg_blobs_alloc(kg_blobs *found, kg_arena *arena, int cells) {
    found->queue = kg_arena_alloc(arena, cells, sizeof *found->queue);
    found->taken = kg_arena_alloc(arena, cells, sizeof *found->taken);
}

void kg_blob_absorb(kg_blob *blob, const kg_blob *other) {
    blob->box = kg_box_around(blob->box, other->box);
    blob->weight += other->weight;
    blob->cells += other->cells;
    blob->step.x += (other->step.x - blob->step.x) * other->weight / blob->weight;
    blob->step.y += (other->step.y - blob->step.y) * other->weight / blob->weight;
}

static kg_blob cell_blob(const kg_field *movers, int column, int row) {
    int cell = row * movers->columns + column;
    float left = (float)(column * KG_CELL) - 0.5f, top = (float)(row * KG_CELL) - 0.5f;
    return (kg_blob){{left, top, left + KG_CELL, top + KG_CELL},
                     {movers->u[cell], movers->v[cell]},
                     movers->confidence[cell],
                     1};
}

static kg_blob flood(kg_blobs *found, const kg_field *movers, int seed) {
    int columns = movers->columns, queued = 1;
    kg_blob blob = cell_blob(movers, seed % columns, seed / columns);
    found->queue[0] = seed;
    found->taken[seed] = true;
    for (int next = 0; next < queued; next++) {
        int from = found->queue[next], column = from % columns, row = from / columns;
        kg_point step = {movers->u[from], movers->v[from]};
        for (int y = kg_max(row - 1, 0); y <= kg_min(row + 1, movers->rows - 1); y++)
            for (int x = kg_max(column - 1, 0); x <= kg_min(column + 1, columns - 1); x++) {
                int cell = y * columns + x;
                if (found->taken[cell])
                    continue;
                kg_blob part = cell_blob(movers, x, y);
                if (!kg_moves_alike(step, part.step, 0.5f, 0.5f))
                    continue;
                kg_blob_absorb(&blob, &part);
                found->taken[cell] = true;
                found->queue[queued++] = cell;
            }
    }
    return blob;
}

// The list stays in order, heaviest first.
static void keep(kg_blobs *found, kg_blob blob) {
    int place = found->count;
    while (place > 0 && found->blobs[place - 1].weight < blob.weight)
        place--;
    if (place == KG_MOST_BLOBS)
        return;
    found->count = kg_min(found->count + 1, KG_MOST_BLOBS);
    memmove(&found->blobs[place + 1], &found->blobs[place],
            sizeof blob * (found->count - 1 - place));
    found->blobs[place] = blob;
}

void kg_blobs_find(kg_blobs *found, const kg_field *movers, const bool *ignored) {
    int cells = movers->columns * movers->rows;
    bool *taken = found->taken;
#pragma omp simd
    for (int i = 0; i < cells; i++)
        taken[i] = (movers->confidence[i] == 0) | ignored[i];
    found->count = 0;
    for (bool *seed = found->taken; (seed = memchr(seed, false, found->taken + cells - seed));)
        keep(found, flood(found, movers, (int)(seed - found->taken)));
}
