// Vectors at scattered places, and the drift that fits them.
#pragma once

#include "pipeline/analysis/camera.h"

// Places and vectors are in square pixels, from the frame's centre.
typedef struct {
    int count, room;
    float *x, *y, *u, *v, *weight;
} kg_samples;

// Check `arena->failed`.
kg_samples kg_samples_alloc(kg_arena *arena, int room);

// Takes the frame's own pixels. A sample with no weight, or with no room, is left out.
static inline void kg_samples_add(kg_samples *set, const kg_lens *lens, kg_point at, kg_point moved,
                                  float weight) {
    int i = set->count;
    set->x[i] = (at.x - lens->centre.x) * lens->aspect;
    set->y[i] = at.y - lens->centre.y;
    set->u[i] = moved.x * lens->aspect;
    set->v[i] = moved.y;
    set->weight[i] = weight;
    set->count += weight > 0 && i < set->room;
}

static inline kg_point kg_sample_residual(const kg_samples *set, int i, kg_drift drift,
                                          float curvature) {
    kg_point expected = kg_drift_centred(drift, curvature, set->x[i], set->y[i]);
    return (kg_point){set->u[i] - expected.x, set->v[i] - expected.y};
}

// The weight of the samples that agree with a drift, and how they lie.
typedef struct {
    float weight;
    float spread;  // The geometric mean of their standard deviations in x and y.
    float scatter; // Their mean residual.
} kg_consensus;

// In these, a sample counts less the further it is from the drift, and not at all from `tolerance`.
kg_consensus kg_consensus_for(const kg_samples *set, kg_drift drift, float curvature,
                              float tolerance);
// One step of reweighted least squares.
kg_drift kg_drift_refined(const kg_samples *set, kg_drift drift, float curvature, float tolerance);
// Several, while `tolerance` narrows to what the samples that agree need.
kg_drift kg_drift_settled(const kg_samples *set, kg_drift drift, float curvature, float *tolerance);
