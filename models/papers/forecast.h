// The next frame's pixels. A frame larger than the model's is covered with overlapping windows.
#pragma once

#include "models/papers/unrolled.h"

typedef struct {
    kg_unrolled batch;
    int size, across, capacity; // The frames' side, the windows along it, and the most frames.
    float *windows, *inputs, *contrasts, *taper, *weights;
} kg_forecaster;

// For square frames of side `size`. Check `arena->failed`.
kg_forecaster kg_forecaster_alloc(kg_arena *arena, const kg_sequence_model *model, int size);

// Each of `count` sequences, up to `capacity`, is [length][size * size] with pixels from 0 to 1.
// Replaces its frames from `first` on with predictions, each from the ones before it.
void kg_forecast(kg_forecaster *forecaster, float *sequences, int count, int length, int first);
