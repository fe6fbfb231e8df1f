// Adam with a step count, for the trainers that have a loop of their own.
#pragma once

#include "models/optimiser.h"

#include <cblas.h>
#include <math.h>

typedef struct {
    kg_optimiser optimiser;
    int count;
    long steps;
} kg_adam;

static inline kg_adam kg_adam_alloc(kg_arena *arena, int count) {
    kg_optimiser_settings settings = {.momentum = 0.9f};
    return (kg_adam){kg_optimiser_alloc(arena, settings, count), count, 0};
}

static inline bool kg_adam_step(kg_adam *adam, float *parameters, const float *gradient, float rate,
                                float longest) {
    kg_descent_step step = {(int)++adam->steps, rate, 1, cblas_snrm2(adam->count, gradient, 1)};
    adam->optimiser.settings.clip = longest;
    if (isfinite(step.length))
        kg_optimiser_step(&adam->optimiser, step, parameters, gradient, 0, adam->count);
    return isfinite(step.length);
}
