#include "models/core/optimiser.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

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

// Newton-Schulz: each round takes a singular value s to a s + b s^3 + c s^5.
void kg_orthogonalise(float *matrix, int rows, int columns, float *scratch) {
    enum { ROUNDS = 4 };
    const float a = 3.4445f, b = -4.775f, c = 2.0315f;
    int size = rows * columns, side = kg_min(rows, columns);
    bool wide = rows <= columns;
    float *gram = scratch, *factor = gram + size, *next = factor + size;
    float length = cblas_snrm2(size, matrix, 1);
    if (length < 1e-12f)
        return;
    cblas_sscal(size, 1 / length, matrix, 1);
    for (int round = 0; round < ROUNDS; round++) {
        kg_multiply_exactly(wide ? KG_A_BT : KG_AT_B, gram, 0, matrix, matrix, side, size / side,
                            side);
        kg_multiply(factor, 0, gram, gram, side, side, side);
        for (int i = 0; i < side * side; i++)
            factor[i] = b * gram[i] + c * factor[i];
        for (int i = 0; i < side; i++)
            factor[i * side + i] += a;
        kg_multiply(next, 0, wide ? factor : matrix, wide ? matrix : factor, rows, side, columns);
        memcpy(matrix, next, size * sizeof(float));
    }
    cblas_sscal(size, length / cblas_snrm2(size, matrix, 1), matrix, 1);
}

float kg_one_cycle(float progress) {
    if (progress < WARM_UP)
        return 0.04f + 0.96f * progress / WARM_UP;
    return 0.5f + 0.5f * cosf((float)M_PI * (progress - WARM_UP) / (1 - WARM_UP));
}
