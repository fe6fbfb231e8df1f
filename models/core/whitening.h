// PCA whitening of patches.
#pragma once

#include "common/memory.h"
#include "common/status.h"

typedef struct {
    int size, components;
    float *basis;   // [components][size], strongest first. Each row sums to zero.
    float *inverse; // [components][size]: whitened values times this give the patch less its mean.
} kg_whitening;

// Fits `count` patches of `size` pixels, each taken less its own mean. Keeps the fewest components
// that hold `share` of the variance, and at most `most`. `noise` is added to each component's
// variance, so that faint ones are not blown up.
kg_status kg_whitening_fit(kg_whitening *whitening, kg_arena *arena, const float *patches,
                           int count, int size, float share, int most, float noise,
                           const kg_logger *log);

// whitened[count][components] from patches[count][size].
void kg_whiten(const kg_whitening *whitening, const float *patches, int count, float *whitened);

// matrix[size][size], which whitens a patch and turns the result back to the axes of its pixels.
void kg_whitening_in_place(const kg_whitening *whitening, float *matrix);
