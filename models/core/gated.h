// The three-way interaction that both models are built on: W (U x * V y) + bias.
#pragma once

#include "models/core/matrix.h"

// Sizes, and views into a model's parameters or into their gradient.
typedef struct {
    int inputs, factors, units;
    float *u, *v; // [factors][inputs]
    float *w;     // [units][factors]
    float *bias;  // [units]
    // Each response r is pooled as r (1 + s) / (1 + s |r|), so that a few strong edges cannot
    // drown faint texture. Zero, as in the papers, unless the caller changes it.
    float saturation;
    kg_multiplier *multiply; // Exact, unless the caller changes it.
} kg_gate;

// What a batch leaves for the backward pass. Each is [count][factors].
typedef struct {
    float *ux, *vy, *product;
} kg_gate_factors;

int kg_gate_parameter_count(int inputs, int factors, int units);
// A gate over the first kg_gate_parameter_count values of `parameters`.
kg_gate kg_gate_view(float *parameters, int inputs, int factors, int units);

// Fills `ux` and `vy` from x and y, each [count][inputs].
void kg_gate_filter(const kg_gate *gate, const float *x, const float *y, int count,
                    const kg_gate_factors *factors);
// Fills `product`, and drive[count][units]: the units' input before any non-linearity.
void kg_gate_pool(const kg_gate *gate, const kg_gate_factors *factors, int count, float *drive);

// The backward passes add to `gradient`. This one sets all of `gradients`.
void kg_gate_pool_backward(const kg_gate *gate, const kg_gate_factors *factors,
                           const float *drive_gradient, int count, const kg_gate *gradient,
                           const kg_gate_factors *gradients);
// Also adds to `x_gradient` and `y_gradient`, unless they are null.
void kg_gate_filter_backward(const kg_gate *gate, const float *x, const float *y,
                             const kg_gate_factors *gradients, int count, const kg_gate *gradient,
                             float *x_gradient, float *y_gradient);
