// What is fixed to the frame, such as clocks, captions, scoreboards and black bars. It shows by
// staying exactly where it is while the background moves, and is remembered when the camera stops.
#pragma once

#include "models/velocity/bars.h"
#include "pipeline/analysis/camera.h"

typedef struct {
    kg_lens lens;
    int columns, rows;
    bool *fixed; // For each cell.

    uint8_t *evidence, *state;
    int *group;
    kg_bounds picture;
} kg_captions;

// Check `arena->failed`.
kg_captions kg_captions_alloc(kg_arena *arena, const kg_lens *lens, int columns, int rows);
void kg_captions_forget(kg_captions *captions);
// Learns from a step in which the camera moved. `against` is as kg_find_movers leaves it.
void kg_captions_learn(kg_captions *captions, const kg_field *field, const kg_field *against,
                       kg_bounds picture);
