#include "models/core/logistic.h"

#include <cblas.h>
#include <math.h>
#include <stddef.h>

// LAPACK's solver for a positive definite system.
void dposv_(const char *triangle, const int *size, const int *columns, double *matrix,
            const int *stride, double *sides, const int *side_stride, int *info,
            size_t triangle_length);

enum { ROUNDS = 12 };
static const double DECAY = 1;

void kg_logistic_fit(const float *features, const bool *outcomes, int count, int size,
                     float *weights) {
    double fit[KG_MOST_FEATURES] = {0};
    for (int round = 0, info = 0, one = 1; round < ROUNDS && !info; round++) {
        double curvature[KG_MOST_FEATURES * KG_MOST_FEATURES] = {0}, step[KG_MOST_FEATURES];
        for (int i = 0; i < size; i++) {
            step[i] = -DECAY * fit[i];
            curvature[i * size + i] = DECAY;
        }
        for (int n = 0; n < count; n++) {
            double x[KG_MOST_FEATURES];
            for (int i = 0; i < size; i++)
                x[i] = features[(size_t)n * size + i];
            double chance = 1 / (1 + exp(-cblas_ddot(size, x, 1, fit, 1)));
            cblas_daxpy(size, outcomes[n] - chance, x, 1, step, 1);
            cblas_dsyr(CblasColMajor, CblasUpper, size, chance * (1 - chance), x, 1, curvature,
                       size);
        }
        dposv_("U", &size, &one, curvature, &size, step, &size, &info, 1);
        if (!info)
            cblas_daxpy(size, 1, step, 1, fit, 1);
    }
    for (int i = 0; i < size; i++)
        weights[i] = (float)fit[i];
}
