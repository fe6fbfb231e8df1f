#include "pipeline/analysis/blobs.h"

#include "pipeline/analysis/camera.h"

#include <string.h>

void kg_blobs_alloc(kg_blobs *found, kg_arena *arena, int cells) {
    found->queue = kg_arena_alloc(arena, cells, sizeof *found->queue);
    found->taken = kg_arena_alloc(arena, cells, sizeof *found->taken);
    found->labels = kg_arena_alloc(arena, cells, sizeof *found->labels);
}

static inline float towards(float from, float to, float share) {
    return from + (to - from) * share;
}

static inline void absorb(kg_blob *blob, const kg_blob *other) {
    blob->box = kg_box_around(blob->box, other->box);
    blob->weight += other->weight;
    blob->cells += other->cells;
    float share = other->weight / blob->weight, between = share * (1 - share);
    float dx = other->centre.x - blob->centre.x, dy = other->centre.y - blob->centre.y;
    blob->centre = (kg_point){blob->centre.x + dx * share, blob->centre.y + dy * share};
    blob->variance =
        (kg_point){towards(blob->variance.x, other->variance.x, share) + between * dx * dx,
                   towards(blob->variance.y, other->variance.y, share) + between * dy * dy};
    blob->step = (kg_point){towards(blob->step.x, other->step.x, share),
                            towards(blob->step.y, other->step.y, share)};
    blob->stir = towards(blob->stir, other->stir, share);
    blob->label = blob->label ? blob->label : other->label;
    blob->labelled += other->labelled;
}

void kg_blob_absorb(kg_blob *blob, const kg_blob *other) {
    absorb(blob, other);
}

// A filled box reaches 1.7 standard deviations from its centre, and a disc 2.
kg_box kg_blob_outline(const kg_blob *blob) {
    float x = 2.1f * sqrtf(blob->variance.x), y = 2.1f * sqrtf(blob->variance.y);
    kg_box bulk = kg_box_moved((kg_box){-x, -y, x, y}, blob->centre);
    return kg_box_common(bulk, kg_box_grown(blob->box, -KG_CELL / 4.0f));
}

static inline kg_blob cell_blob(const kg_blobs *found, const kg_field *movers, int column,
                                int row) {
    int cell = row * movers->columns + column;
    kg_point centre = kg_cell_centre(column, row);
    return (kg_blob){
        .box = kg_box_grown((kg_box){centre.x, centre.y, centre.x, centre.y}, KG_CELL / 2.0f),
        .centre = centre,
        .variance = {KG_CELL * KG_CELL / 12.0f, KG_CELL * KG_CELL / 12.0f},
        .step = {movers->u[cell], movers->v[cell]},
        .stir = kg_length(movers->u[cell], movers->v[cell]),
        .weight = movers->confidence[cell],
        .cells = 1,
        .label = found->labels[cell],
        .labelled = found->labels[cell] != 0};
}

static kg_blob flood(kg_blobs *found, const kg_field *movers, int seed) {
    int columns = movers->columns, queued = 1;
    kg_blob blob = cell_blob(found, movers, seed % columns, seed / columns);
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
                kg_blob part = cell_blob(found, movers, x, y);
                if ((part.label && blob.label && part.label != blob.label) ||
                    !kg_moves_alike(step, part.step, 0.5f, 0.5f))
                    continue;
                absorb(&blob, &part);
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
