// Runs the tuned path over whole frames, on a pool's threads.
#pragma once

#include "models/prediction/model.h"

typedef struct kg_painter kg_painter;

// The model must outlive the painter. Check `arena->failed`.
kg_painter *kg_painter_alloc(kg_arena *arena, const kg_predictor_model *model, int width,
                             int height, bool colour, kg_compute compute);

// Call before each new observation is painted. None may be left out.
void kg_painter_advance(kg_painter *painter);
// What `seen` will look like after `steps` steps of `time_scale` intervals each. `chroma` is its
// two planes, with margins like its luma's. The picture's rows have room for a multiple of 16
// pixels.
void kg_painter_paint(kg_painter *painter, const kg_observation *seen, const kg_plane chroma[2],
                      int steps, float time_scale, const kg_picture *picture);

// The first layer's mapping of an active cell of the observation that was painted last.
const float *kg_painter_mapping(const kg_painter *painter, int cell);

// A plane for `chroma`, for frames of this size. Extend it by KG_OBSERVED_MARGIN once filled.
kg_plane kg_painter_chroma_alloc(kg_arena *arena, int width, int height);
