// The eigen-decomposition of a symmetric matrix, by LAPACK.
#pragma once

#include <stdbool.h>

// Replaces matrix[order][order], of which it reads the lower triangle, by its eigenvectors, one a
// row. The values ascend. False if that fails, or memory runs out.
bool kg_eigen_decompose(float *matrix, int order, float *values);
