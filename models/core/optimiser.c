#include "models/core/optimiser.h"

#include <math.h>

static const float VARIANCE_DECAY = 0.999f, WARM_UP = 0.05f;
// Keeps an unused parameter's moments from decaying into slow denormals.
static const float TINY_GRADIENT = 1e-17f;

kg_optimiser kg_optimiser_alloc(kg_arena *arena, kg_optimiser_settings settings, int count) {
    return (kg_optimiser){settings, kg_arena_floats(arena, count), kg_arena_floats(arena, count)};
}

void kg_optimiser_step(const kg_optimiser *optimiser, kg_descent_step step, float *parameters,
                       const float *gradient, int first, int end) {
    const kg_optimiser_settings settings = optimiser->settings;
    float *restrict mean = optimiser->mean, *restrict variance = optimiser->variance;
    float scale = step.scale, rate = step.rate, kept = 1 - rate * settings.decay;
    if (settings.clip > 0 && step.length > settings.clip)
        scale *= settings.clip / step.length;
    if (settings.optimiser == KG_SGD) {
        for (int i = first; i < end; i++) {
            mean[i] = settings.momentum * mean[i] + gradient[i] * scale + TINY_GRADIENT;
            parameters[i] = kept * parameters[i] - rate * mean[i];
        }
        return;
    }
    float number = (float)step.number;
    rate *= sqrtf(1 - powf(VARIANCE_DECAY, number)) / (1 - powf(settings.momentum, number));
    for (int i = first; i < end; i++) {
        float derivative = gradient[i] * scale + TINY_GRADIENT;
        mean[i] += (1 - settings.momentum) * (derivative - mean[i]);
        variance[i] += (1 - VARIANCE_DECAY) * (derivative * derivative - variance[i]);
        parameters[i] = kept * parameters[i] - rate * mean[i] / (sqrtf(variance[i]) + 1e-8f);
    }
}

float kg_one_cycle(float progress) {
    if (progress < WARM_UP)
        return 0.04f + 0.96f * progress / WARM_UP;
    return 0.5f + 0.5f * cosf((float)M_PI * (progress - WARM_UP) / (1 - WARM_UP));
}
