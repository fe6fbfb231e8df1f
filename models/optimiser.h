// Adam over a model's parameters, held as one array.
#pragma once

#include "common/memory.h"

typedef struct {
    size_t count;
    float *mean, *variance;
    long steps;
} kg_adam;

// Check `arena->failed`.
kg_adam kg_adam_alloc(kg_arena *arena, size_t count);

// Shortens the gradient to `longest` if it is longer. Gives false, and changes nothing, if the
// gradient is not finite.
bool kg_adam_step(kg_adam *adam, float *parameters, const float *gradient, float rate,
                  float longest);

// The share of the peak learning rate to use when `progress` (0 to 1) of a run is done.
float kg_one_cycle(float progress);
