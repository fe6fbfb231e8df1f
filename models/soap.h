// SOAP (Vyas et al., 2024): Adam along the principal axes of each weight matrix's gradient.
//
// The units of a gated model are strongly correlated, and Adam alone crawls along the faint axes.
#pragma once

#include "models/matrix.h"
#include "models/optimiser.h"

// A matrix among a model's parameters.
typedef struct {
    int first, rows, columns;
} kg_weight_matrix;

// The floats of state, which start at zero, and of scratch that a matrix needs.
size_t kg_soap_state_size(kg_weight_matrix matrix);
size_t kg_soap_scratch_size(kg_weight_matrix matrix);

typedef struct {
    kg_weight_matrix matrix;
    kg_multiplier *multiply;
    float *state, *scratch;
} kg_soap;

// Moves this matrix, and spoils its part of the gradient. Adam's moments are along its axes.
void kg_soap_step(const kg_soap *soap, const kg_optimiser *adam, kg_descent_step step,
                  float *parameters, float *gradient);
