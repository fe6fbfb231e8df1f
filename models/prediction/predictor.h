// Predicts each frame of a stream from earlier ones, and scores the prediction.
#pragma once

#include "models/prediction/model.h"
#include "models/prediction/prediction.h"
#include "models/prediction/sequence_painter.h"

typedef struct {
    // One of these is null, and the other must outlive the predictor.
    const kg_predictor_model *model;
    const kg_video_sequence_model *sequence;
    int width, height;
    int horizon; // Frame n is predicted from frames up to n - horizon.
    bool colour;
    bool only_errors; // Surprise, acceleration and mappings are left out.
    kg_compute compute;
} kg_predictor_settings;

typedef struct kg_predictor kg_predictor;

// Check `arena->failed`.
kg_predictor *kg_predictor_alloc(kg_arena *arena, const kg_predictor_settings *settings);

// Takes the next frame with its motion and its time in seconds, which must advance. Fills
// `prediction`, whose picture has planes from kg_plane_alloc: all three with `colour`.
void kg_predictor_push(kg_predictor *predictor, const kg_picture *frame, const kg_motion *motion,
                       double time, kg_prediction *prediction);
