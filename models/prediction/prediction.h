// A frame's prediction, and how it fared against the real frame.
#pragma once

#include "common/plane.h"
#include "models/velocity/field.h"

enum { KG_LONGEST_HORIZON = 10 };

// A frame whose surprise reaches this is worth an event. Steady scenes stay near or below 1.
#define KG_SURPRISING 2.5f

// The first layer's mapping units for the content of each cell, as of the latest frame that the
// prediction used.
typedef struct {
    int units;     // 0 unless they were asked for, and the model has them.
    float *values; // [cells][units]
    bool *known;   // Not where the content was at rest.
} kg_cell_mappings;

static inline const float *kg_mapping_of(const kg_cell_mappings *mappings, int cell) {
    return mappings->units && mappings->known[cell]
               ? mappings->values + (size_t)cell * mappings->units
               : NULL;
}

typedef struct {
    // From earlier frames only. With too little history it is the latest frame allowed (mid-grey
    // if there is none) and `scored` is false. Chroma is null unless colour was asked for.
    kg_picture picture;
    bool scored;             // If false, all below is zero, and outputs show null.
    float psnr, psnr_repeat; // Luma, in dB: of the prediction, and of the latest frame allowed.
    float surprise;          // Of the frame's most surprising region. 0 at a cut.

    // One entry for each cell of 8x8 pixels, row by row with no padding. Always finite.
    int columns, rows;
    float *cell_error;    // Root mean square, in grey levels.
    float *cell_surprise; // The error over what is usual for that place and that much texture.
    // The change in the velocity of the cell's content, in pixels a frame a frame.
    float *acceleration_u, *acceleration_v;
    kg_cell_mappings mappings;
} kg_prediction;

// Without the picture. Check `arena->failed`.
static inline kg_prediction kg_prediction_alloc(kg_arena *arena, int width, int height, int units) {
    kg_prediction prediction = {.columns = kg_divide_up(width, KG_CELL),
                                .rows = kg_divide_up(height, KG_CELL)};
    float **arrays[] = {&prediction.cell_error, &prediction.cell_surprise,
                        &prediction.acceleration_u, &prediction.acceleration_v};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, (size_t)prediction.columns * prediction.rows);
    size_t cells = units ? (size_t)prediction.columns * prediction.rows : 0;
    prediction.mappings = (kg_cell_mappings){units, kg_arena_floats(arena, cells * units),
                                             kg_arena_alloc(arena, cells, sizeof(bool))};
    return prediction;
}
