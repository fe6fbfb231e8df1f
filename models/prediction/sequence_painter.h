// Predicts a video's frames with a `sequence` model, as its paper does: from pixels alone.
#pragma once

#include "common/plane.h"
#include "models/papers/sequence_model.h"

typedef struct {
    kg_sequence_model model;
    int shorter_side; // It learnt from whole frames scaled to this. 0 if from pixels as they are.
} kg_video_sequence_model;

typedef struct kg_sequence_painter kg_sequence_painter;

// The model must outlive the painter. Check `arena->failed`.
kg_sequence_painter *kg_sequence_painter_alloc(kg_arena *arena,
                                               const kg_video_sequence_model *model, int width,
                                               int height, int horizon);

// Takes the next frame. Unless it `continues` a scene, those before it are forgotten.
void kg_sequence_painter_add(kg_sequence_painter *painter, const kg_plane *luma, bool full_range,
                             bool continues);
// The frame that comes `horizon` after the latest, whose luma is `latest`. Gives false, and paints
// nothing, until the scene has enough frames.
bool kg_sequence_painter_paint(kg_sequence_painter *painter, const kg_plane *latest,
                               const kg_plane *predicted);
