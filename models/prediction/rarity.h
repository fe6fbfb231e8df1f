// Learns what motion is usual at each place of a scene, and says how rare the present motion is.
#pragma once

#include "common/plane.h"
#include "models/prediction/prediction.h"

// A large frame is sampled more sparsely, so that the same scene scores alike at any size.
typedef struct {
    int columns, rows;
    int spacing; // Cells from one sample to the next.
    float *bits; // 0 where motion is usual or absent. Each bit more is about half as likely.
} kg_rarity_map;

typedef struct kg_rarity kg_rarity;

// `units` is that of the mappings. Check `arena->failed`.
kg_rarity *kg_rarity_alloc(kg_arena *arena, int width, int height, int units);
// As of the latest frame. Its shape is known from the start.
const kg_rarity_map *kg_rarity_latest(const kg_rarity *rarity);

// In place of a frame whose vectors cannot be trusted. Scores fade, and nothing is learnt.
void kg_rarity_interrupt(kg_rarity *rarity);
// At a first frame or a cut: takes up what was learnt of this view, if it has been seen lately.
void kg_rarity_cut(kg_rarity *rarity, const kg_plane *luma);
// Scores a frame, and then learns from it. `movers` has confidence only in the cells that move.
void kg_rarity_add(kg_rarity *rarity, const kg_plane *luma, const kg_field *movers,
                   const kg_cell_mappings *mappings, double interval);
