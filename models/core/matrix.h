// Products of packed row-major matrices. Each sets `out` to `keep * out` plus the product.
#pragma once

#include <cblas.h>
#include <stdbool.h>
#include <string.h>

typedef enum {
    KG_A_B,  // a[rows][depth] and b[depth][columns].
    KG_A_BT, // a[rows][depth] and b[columns][depth].
    KG_AT_B, // a[depth][rows] and b[depth][columns].
} kg_operands;

// Gives out[rows][columns]. `keep` is 0 or 1.
typedef void kg_multiplier(kg_operands operands, float *out, float keep, const float *a,
                           const float *b, int rows, int depth, int columns);

static inline void kg_multiply_exactly(kg_operands operands, float *out, float keep, const float *a,
                                       const float *b, int rows, int depth, int columns) {
    cblas_sgemm(CblasRowMajor, operands == KG_AT_B ? CblasTrans : CblasNoTrans,
                operands == KG_A_BT ? CblasTrans : CblasNoTrans, rows, columns, depth, 1, a,
                operands == KG_AT_B ? rows : depth, b, operands == KG_A_BT ? depth : columns, keep,
                out, columns);
}

static inline void kg_multiply(float *out, float keep, const float *a, const float *b, int rows,
                               int depth, int columns) {
    kg_multiply_exactly(KG_A_B, out, keep, a, b, rows, depth, columns);
}

// For the few small products that opening a run needs, and with a `keep` of 0. sgemm would map a
// buffer of 128 MB, and where a memory limit refuses that, OpenBLAS tries again for ever.
static inline void kg_multiply_small(float *out, const float *a, const float *b, int rows,
                                     int depth, int columns) {
    for (int i = 0; i < rows; i++, out += columns) {
        memset(out, 0, columns * sizeof *out);
        for (int k = 0; k < depth; k++)
            cblas_saxpy(columns, a[i * depth + k], b + k * columns, 1, out, 1);
    }
}

// For a run that does need sgemm: maps that buffer now, or gives false if there is no room for it.
bool kg_multiply_reserve(void);

static inline void kg_multiply_by_transpose(float *out, float keep, const float *a, const float *b,
                                            int rows, int depth, int columns) {
    kg_multiply_exactly(KG_A_BT, out, keep, a, b, rows, depth, columns);
}

static inline void kg_transpose_multiply(float *out, float keep, const float *a, const float *b,
                                         int rows, int depth, int columns) {
    kg_multiply_exactly(KG_AT_B, out, keep, a, b, rows, depth, columns);
}
