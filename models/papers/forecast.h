// The next frame's pixels. A frame larger than the model's is covered with overlapping windows.
#pragma once

#include "models/papers/unrolled.h"

typedef struct {
    kg_unrolled batch;
    int width, height, across, down; // The frames' size, and the windows along each side.
    int rows, capacity;              // The windows in a batch, and the frames that fill one.
    float *windows, *inputs, *contrasts, *taper, *weights;
} kg_forecaster;

// For frames no smaller than the model's. Check `arena->failed`.
kg_forecaster kg_forecaster_alloc(kg_arena *arena, const kg_sequence_model *model, int width,
                                  int height);

// Each of `count` sequences is [length][height * width] with pixels from 0 to 1.
// Replaces its frames from `first` on with predictions, each from the ones before it.
void kg_forecast(kg_forecaster *forecaster, float *sequences, int count, int length, int first);
