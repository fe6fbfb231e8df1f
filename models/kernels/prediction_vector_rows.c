// The vector factors for training, where each chosen cell is a row of a matrix.
#include "models/kernels/prediction_vector_factors.h"
#include "models/prediction/learner.h"

enum { MOST_PRODUCTS = KG_VECTOR_PRODUCTS * KG_MOST_VECTOR_FACTORS };

KERNEL void gather_vectors(const kg_cell_rows *rows, int first, int vectors, cell_vectors *out) {
    ints offsets;
    const float *base = kg_observed(rows->seen, KG_FEATURE_VECTORS, 0);
    for (int lane = 0; lane < LANES; lane++) {
        int cell = rows->cells[kg_min(first + lane, rows->count - 1)];
        offsets[lane] = (int)(kg_observed(rows->seen, KG_FEATURE_VECTORS, cell) - base) * 4;
    }
    for (int i = 0; i < vectors; i++, base += 2 * KG_CELL_GROUP) {
        out->u[i] = (floats)lanes_gather(base, offsets);
        out->v[i] = (floats)lanes_gather(base + KG_CELL_GROUP, offsets);
    }
}

// The products are a multiple of 16, so they transpose in whole squares.
static void multiply(const kg_vector_factors *factors, const kg_cell_rows *rows) {
    for (int first = 0; factors->count && first < rows->count; first += LANES) {
        cell_vectors vectors;
        floats products[MOST_PRODUCTS];
        gather_vectors(rows, first, factors->vectors, &vectors);
        multiply_vectors(factors, &vectors, products);
        for (int i = 0; i < KG_VECTOR_PRODUCTS * factors->count; i += LANES) {
            ints square[LANES];
            memcpy(square, products + i, sizeof square);
            lanes_transpose(square);
            for (int lane = 0; lane < kg_min(LANES, rows->count - first); lane++)
                lanes_store(rows->values + (first + lane) * rows->pitch + i, (floats)square[lane]);
        }
    }
}

static void backward(const kg_vector_factors *factors, const kg_cell_rows *rows, float *gradient) {
    floats sums[2 * KG_MOST_VECTOR_FACTORS][KG_VECTORS];
    memset(sums, 0, 2 * sizeof sums[0] * factors->count);
    for (int first = 0; factors->count && first < rows->count; first += LANES) {
        cell_vectors vectors;
        floats gradients[MOST_PRODUCTS];
        gather_vectors(rows, first, factors->vectors, &vectors);
        for (int i = 0; i < KG_VECTOR_PRODUCTS * factors->count; i += LANES) {
            ints square[LANES] = {{0}};
            for (int lane = 0; lane < kg_min(LANES, rows->count - first); lane++)
                square[lane] = (ints)lanes_load(rows->values + (first + lane) * rows->pitch + i);
            lanes_transpose(square);
            memcpy(gradients + i, square, sizeof square);
        }
        multiply_vectors_backward(factors, &vectors, gradients, sums);
    }
    for (int filter = 0; filter < 2 * factors->count; filter++)
        for (int i = 0; i < factors->vectors; i++)
            *gradient++ += lanes_total(sums[filter][i]);
}

const kg_vector_row_kernels KG_KERNEL_TABLE(kg_vector_row_kernels_for) = {multiply, backward};
