#include "pipeline/analysis/background/least_squares.h"

// Gaussian elimination, which needs no pivoting for normal equations.
void kg_equations_solve(kg_equations *equations, float *values) {
    int count = equations->unknowns;
    double(*rows)[KG_MOST_UNKNOWNS + 1] = equations->rows;
    for (int pivot = 0; pivot < count; pivot++) {
        if (!(rows[pivot][pivot] > 1e-6))
            return;
        for (int k = count; k >= pivot; k--)
            rows[pivot][k] /= rows[pivot][pivot];
        for (int row = 0; row < count; row++)
            for (int k = count; row != pivot && k >= pivot; k--)
                rows[row][k] -= rows[row][pivot] * rows[pivot][k];
    }
    for (int row = 0; row < count; row++)
        values[row] += (float)rows[row][count];
}
