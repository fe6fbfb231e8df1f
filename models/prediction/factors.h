// The two kinds of factor that the predictor has beside those of its gates.
#pragma once

#include "models/core/cpu.h"

// A vector factor has two filters, each a weighted sum of a cell's vectors, giving a and b. Its
// products are a.b over the mean of a.a and b.b, and the logarithms of a.a, b.u b.u and b.v b.v.
// So they mean the same at a tenth of a pixel as at fifty.
enum { KG_VECTOR_PRODUCTS = 4, KG_MOST_VECTOR_FACTORS = 32 };

typedef struct {
    int count, vectors; // It sees the observation's first `vectors`.
    float *filters;     // [2][count][vectors]: those for a, then those for b.
} kg_vector_factors;

// A lag factor multiplies the latest change, shifted by its lag, with the change before, and sums
// that over the pixels around a cell. Any pair of small filters that is applied at every pixel
// gives a weighted sum of these, so the weights that pool them stand for the filters too.
enum {
    KG_LAGS = 29,
    KG_LONGEST_LAG = 4,
    KG_LAG_GROWTH = KG_LAGS, // The latest change's share of the two changes' energy.
    KG_LAG_OWN,              // The product at no lag, over the cell alone,
    KG_LAG_FRAME,            // and over the whole frame.
    KG_LAG_PRODUCTS,
};
