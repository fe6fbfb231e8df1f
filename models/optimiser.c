#include "models/optimiser.h"

#include <cblas.h>
#include <math.h>

static const float MEAN_DECAY = 0.9f, VARIANCE_DECAY = 0.999f, WARM_UP = 0.05f;

kg_adam kg_adam_alloc(kg_arena *arena, size_t count) {
    return (kg_adam){count, kg_arena_floats(arena, count), kg_arena_floats(arena, count), 0};
}

bool kg_adam_step(kg_adam *adam, float *parameters, const float *gradient, float rate,
                  float longest) {
    float length = sqrtf(cblas_sdot((int)adam->count, gradient, 1, gradient, 1));
    if (!isfinite(length))
        return false;
    float scale = length > longest ? longest / length : 1;
    float steps = (float)++adam->steps;
    rate *= sqrtf(1 - powf(VARIANCE_DECAY, steps)) / (1 - powf(MEAN_DECAY, steps));
    float *restrict mean = adam->mean, *restrict variance = adam->variance;
    for (size_t i = 0; i < adam->count; i++) {
        // The tiny term keeps an unused parameter's moments from decaying into slow denormals.
        float slope = gradient[i] * scale + 1e-17f;
        mean[i] += (1 - MEAN_DECAY) * (slope - mean[i]);
        variance[i] += (1 - VARIANCE_DECAY) * (slope * slope - variance[i]);
        parameters[i] -= rate * mean[i] / (sqrtf(variance[i]) + 1e-8f);
    }
    return true;
}

float kg_one_cycle(float progress) {
    if (progress < WARM_UP)
        return 0.04f + 0.96f * progress / WARM_UP;
    return 0.5f + 0.5f * cosf((float)M_PI * (progress - WARM_UP) / (1 - WARM_UP));
}
