// The observer's state, shared with its kernels.
#pragma once

#include "models/prediction/observation.h"

// What travels with a cell's content. Each "fit" is a running cosine between two vectors.
enum {
    KG_KEPT_VELOCITY = 0,
    KG_KEPT_ACCELERATION = 2,
    KG_KEPT_OLDER_ACCELERATION = 4,
    KG_KEPT_SLOW_VELOCITY = 6,
    KG_KEPT_VECTOR_VALUES = 8,
    KG_KEPT_FIT_BEFORE = KG_KEPT_VECTOR_VALUES,
    KG_KEPT_FIT_OLDER,
    KG_KEPT_FIT_SLOW,
    KG_KEPT_FIT_VELOCITY,
    KG_KEPT_UNREST_U,
    KG_KEPT_UNREST_V,
    KG_KEPT_MISMATCH,
    KG_KEPT_DIFFERENCE,
    KG_KEPT,
};

enum { KG_FITS = 4, KG_RANGES = 4, KG_WIDEST_SPACING = 1 << (KG_RANGES - 2) };

// A vector and its weight for each cell. Reading KG_WIDEST_SPACING rows past either end gives
// zeros.
typedef struct {
    float *u, *v, *weight;
} kg_weighted_field;

// What is remembered of whole frames.
typedef struct {
    int age; // Frames observed since the scene began.
    float fits[KG_FITS], camera_fit, unrest, acceleration_u, acceleration_v, difference;
} kg_frame_memory;

// How far changes repeat themselves: their products at no lag, and their energy.
typedef struct {
    float product, energy;
} kg_recurrence;

struct kg_observer {
    float *column, *row, *inside; // Of each cell. `inside` is 0 for padding.
    // Mean squares: of the gradients across and down, about the mean, of what the vector leaves
    // unexplained, and of the plain difference from the frame before.
    float *across, *down, *variance, *mismatch, *difference;
    float *mean_change, *confidence;
    kg_weighted_field velocity[KG_RANGES], acceleration[KG_RANGES]; // Own, near, mid, wide.
    float *kept;    // [cells][KG_KEPT], on the latest frame's grid.
    float *carried; // The same brought along to this frame's, in groups like the features.
    kg_frame_memory frame;
    float *lag_sums; // Like the observation's products, but pooled only along rows.
    kg_recurrence *row_recurrences;
};

typedef struct {
    // Fills one row of the changes, and of the observer's own vectors and mean squares.
    void (*measure)(const kg_observer *observer, const kg_field *field,
                    const kg_observation *before, const kg_observation *now, int row);
    // Fills the rest of `now`. `time_scale` is this interval over the one before.
    void (*describe)(kg_observer *observer, kg_observation *now, float time_scale);
} kg_observing_kernels;

const kg_observing_kernels *kg_observing_kernels_for(kg_cpu cpu);

// These fill `lag_products` once the cells are described: the first for every row, then the second.
typedef struct {
    void (*correlate)(const kg_observer *observer, const kg_observation *before,
                      const kg_observation *now, int row);
    void (*pool)(const kg_observer *observer, const kg_observation *now, int row);
} kg_lag_kernels;

const kg_lag_kernels *kg_lag_kernels_for(kg_cpu cpu);
