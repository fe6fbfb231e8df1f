// Small weighted least-squares problems.
#pragma once

#include <stdbool.h>

enum { KG_MOST_UNKNOWNS = 8 };

// The normal equations. Set `unknowns`, and zero the rest.
typedef struct {
    int unknowns;
    double rows[KG_MOST_UNKNOWNS]
               [KG_MOST_UNKNOWNS + 1]; // Each has its right side after `unknowns`.
} kg_equations;

// Asks that the unknowns, each times its term, add up to `value`.
static inline void kg_equations_add(kg_equations *equations, const float *terms, float value,
                                    float weight) {
    int count = equations->unknowns;
    for (int row = 0; row < count; row++) {
        float scaled = weight * terms[row];
        for (int k = 0; k < count; k++)
            equations->rows[row][k] += scaled * terms[k];
        equations->rows[row][count] += scaled * value;
    }
}

// Adds the solution to `values`, and spoils the equations. If they have none, nothing is added.
void kg_equations_solve(kg_equations *equations, float *values);

// Tukey's weight: 1 for no residual, and 0 from `tolerance` on.
static inline float kg_agreement(float off_x, float off_y, float tolerance) {
    float inside = 1 - (off_x * off_x + off_y * off_y) * (1 / (tolerance * tolerance));
    return inside > 0 ? inside * inside : 0;
}
