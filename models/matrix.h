// Products of packed row-major matrices. Each sets `out` to `keep * out` plus the product.
#pragma once

#include <cblas.h>

// out[rows][columns] from a[rows][depth] and b[depth][columns].
static inline void kg_multiply(float *out, float keep, const float *a, const float *b, int rows,
                               int depth, int columns) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, a, depth, b,
                columns, keep, out, columns);
}

// out[rows][columns] from a[rows][depth] and b[columns][depth].
static inline void kg_multiply_by_transpose(float *out, float keep, const float *a, const float *b,
                                            int rows, int depth, int columns) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, depth, 1, a, depth, b,
                depth, keep, out, columns);
}

// out[rows][columns] from a[depth][rows] and b[depth][columns].
static inline void kg_transpose_multiply(float *out, float keep, const float *a, const float *b,
                                         int rows, int depth, int columns) {
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, rows, columns, depth, 1, a, rows, b,
                columns, keep, out, columns);
}
