// The gated autoencoder (Michalski, Memisevic and Konda 2014), in its plain form on OpenBLAS.
//
//     mapping = squash(W (U x * V y) + C context + bias)    says how x and y are related
//     y       ~ V' (U x * G' mapping)                       applies that relation
//
// Every array holds one example a row. The backward passes add to `gradient` and to the gradients
// that they are given.
#pragma once

#include "common/memory.h"
#include "models/core/gated.h"

#include <math.h>

typedef struct {
    int inputs, factors, units;
    int context; // Further inputs that bias the mapping units. The paper has none.
} kg_gae_shape;

// Views into a model's parameters, or into their gradient.
typedef struct {
    kg_gate gate;
    int context;
    float *conditioning; // C: [units][context]
    float *gating;       // G: [units][factors]
} kg_gae;

int kg_gae_parameter_count(kg_gae_shape shape);
kg_gae kg_gae_view(float *parameters, kg_gae_shape shape);

// A sigmoid from -1 to 1 that needs no exponential.
static inline float kg_squash(float drive) {
    return drive / (1 + fabsf(drive));
}

static inline float kg_squash_derivative(float mapping) {
    return (1 - fabsf(mapping)) * (1 - fabsf(mapping));
}

// The caller fills `x`, `y` and `context`.
typedef struct {
    float *x, *y, *context;
    float *drive, *mapping; // Before and after the sigmoid.
    kg_gate_factors factors, gradients;
} kg_encoding;

// For up to `capacity` examples. Check `arena->failed`.
kg_encoding kg_encoding_alloc(kg_arena *arena, kg_gae_shape shape, int capacity);
void kg_gae_encode(const kg_gae *gae, const kg_encoding *encoding, int count);
// `x_gradient` and `y_gradient` may be null.
void kg_gae_encode_backward(const kg_gae *gae, const kg_encoding *encoding, int count,
                            const float *drive_gradient, const kg_gae *gradient, float *x_gradient,
                            float *y_gradient);

// What applying a mapping leaves for the backward pass, which uses it up.
typedef struct {
    const float *x, *mapping;
    float *ux, *gates, *gated;
} kg_decoding;

kg_decoding kg_decoding_alloc(kg_arena *arena, kg_gae_shape shape, int capacity);
void kg_gae_decode(const kg_gae *gae, kg_decoding *decoding, const float *x, const float *mapping,
                   int count, float *y);
// `x_gradient` may be null.
void kg_gae_decode_backward(const kg_gae *gae, const kg_decoding *decoding, int count,
                            const float *y_gradient, const kg_gae *gradient, float *x_gradient,
                            float *mapping_gradient);

typedef struct {
    kg_decoding decoding;
    float *error, *drive_gradient;
    const float *x, *y; // What to rebuild, where the encoding holds noisy copies. Otherwise null.
} kg_reconstruction;

kg_reconstruction kg_reconstruction_alloc(kg_arena *arena, kg_gae_shape shape, int capacity);
// The pre-training objective: the mean squared error of rebuilding each of the encoding's inputs
// from the other.
float kg_gae_reconstruct(const kg_gae *gae, const kg_encoding *encoding, int count,
                         kg_reconstruction *scratch, const kg_gae *gradient);
