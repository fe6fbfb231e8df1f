#include "models/core/logistic.h"

#include "common/numbers.h"
#include "common/random.h"
#include "models/core/matrix.h"
#include "models/core/optimiser.h"

#include <string.h>

// LAPACK's Cholesky factorisation.
void spotrf_(const char *triangle, const int *size, float *matrix, const int *stride, int *info,
             size_t triangle_length);

enum { BATCH = 250, EPOCHS = 12, FEWEST_STEPS = 100, COVARIANCE_ROWS = 20000 };
// Added to each feature's variance, as a share of their mean, so that faint ones are not blown up.
static const float RIDGE = 1e-3f;
static const float RATE = 0.1f;

// So that a run of rows is a fair sample.
static void shuffle(float *features, uint8_t *labels, int count, int size) {
    kg_random random = {1};
    for (int n = count - 1; n > 0; n--) {
        int other = kg_random_below(&random, n + 1);
        cblas_sswap(size, features + (size_t)n * size, 1, features + (size_t)other * size, 1);
        uint8_t label = labels[n];
        labels[n] = labels[other];
        labels[other] = label;
    }
}

// Descent on whitened features converges in a few epochs. Leaves the covariance's lower factor.
static void whiten(float *features, int count, int size, float *mean, float *factor) {
    int rows = kg_min(count, COVARIANCE_ROWS), info = 0;
    for (int n = 0; n < rows; n++)
        cblas_saxpy(size, 1.0f / (float)rows, features + (size_t)n * size, 1, mean, 1);
    for (int n = 0; n < count; n++)
        cblas_saxpy(size, -1, mean, 1, features + (size_t)n * size, 1);
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, size, rows, 1.0f / (float)rows, features,
                size, 0, factor, size);
    float ridge = RIDGE * cblas_sasum(size, factor, size + 1) / (float)size + 1e-12f;
    for (int i = 0; i < size; i++)
        factor[i * size + i] += ridge;
    spotrf_("U", &size, factor, &size, &info, 1);
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count, size, 1,
                factor, size, features, size);
}

static int best_of(const float *scores, const float *bias, int classes) {
    int best = 0;
    for (int k = 1; k < classes; k++)
        if (scores[k] + bias[k] > scores[best] + bias[best])
            best = k;
    return best;
}

// Turns one example's scores into the cross-entropy's gradients in them.
static void to_gradients(float *scores, const float *bias, int classes, int label) {
    int best = best_of(scores, bias, classes);
    float top = scores[best] + bias[best], sum = 0;
    for (int k = 0; k < classes; k++)
        sum += scores[k] = expf(fmaxf(scores[k] + bias[k] - top, -30));
    for (int k = 0; k < classes; k++)
        scores[k] = scores[k] / sum - (float)(k == label);
}

kg_logistic kg_logistic_fit(kg_arena *arena, float *features, const uint8_t *labels, int count,
                            int size, int classes) {
    int weights = classes * size, parameters = weights + classes;
    kg_logistic model = {size, classes, kg_arena_floats(arena, parameters), {0}};
    float *mean = kg_arena_floats(arena, size), *factor = kg_arena_floats(arena, size * size);
    float *gradient = kg_arena_floats(arena, parameters);
    uint8_t *shuffled = kg_arena_alloc(arena, count, 1);
    kg_optimiser adam =
        kg_optimiser_alloc(arena, (kg_optimiser_settings){.momentum = 0.9f}, parameters);
    if (arena->failed || !count)
        return model;
    shuffle(features, memcpy(shuffled, labels, count), count, size);
    whiten(features, count, size, mean, factor);
    float *bias = model.weights + weights, scores[BATCH * KG_MOST_CLASSES];
    int batch = kg_min(BATCH, count), batches = count / batch;
    int steps = kg_max(EPOCHS * batches, FEWEST_STEPS);
    for (int step = 0; step < steps; step++) {
        int first = step % batches * batch;
        const float *rows = features + (size_t)first * size;
        kg_multiply_by_transpose(scores, 0, rows, model.weights, batch, size, classes);
        memset(gradient + weights, 0, classes * sizeof(float));
        for (int n = 0; n < batch; n++) {
            to_gradients(scores + n * classes, bias, classes, shuffled[first + n]);
            for (int k = 0; k < classes; k++)
                gradient[weights + k] += scores[n * classes + k];
        }
        kg_transpose_multiply(gradient, 0, scores, rows, classes, batch, size);
        kg_descent_step move = {step + 1, RATE * kg_one_cycle((float)step / (float)steps), 1, 0};
        kg_optimiser_step(&adam, move, model.weights, gradient, 0, parameters);
    }
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, classes, size, 1,
                factor, size, model.weights, size);
    for (int k = 0; k < classes; k++)
        model.bias[k] = bias[k] - cblas_sdot(size, model.weights + k * size, 1, mean, 1);
    return model;
}

void kg_logistic_log_odds(const kg_logistic *model, int constant, float *weights) {
    for (int i = 0; i < model->size; i++)
        weights[i] = model->weights[model->size + i] - model->weights[i];
    weights[constant] += model->bias[1] - model->bias[0];
}

int kg_logistic_hits(const kg_logistic *model, const float *features, const uint8_t *labels,
                     int count) {
    int hits = 0, classes = model->classes;
    float scores[BATCH * KG_MOST_CLASSES];
    for (int first = 0; first < count; first += BATCH) {
        int rows = kg_min(BATCH, count - first);
        kg_multiply_by_transpose(scores, 0, features + (size_t)first * model->size, model->weights,
                                 rows, model->size, classes);
        for (int n = 0; n < rows; n++)
            hits += best_of(scores + n * classes, model->bias, classes) == labels[first + n];
    }
    return hits;
}
