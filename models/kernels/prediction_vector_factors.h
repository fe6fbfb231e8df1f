// The products of the vector factors for LANES cells at a time, and their gradients.
#pragma once

#include "models/kernels/prediction_lanes.h"
#include "models/prediction/observation.h"

// Squared pixels. Vectors are not known better than this.
static const float VECTOR_NOISE = 0.002f;
// These give the products about unit variance about zero.
static const float AGREEMENT_GAIN = 4, OCTAVE_GAIN = 0.25f, USUAL_OCTAVES = -4;

typedef struct {
    floats u[KG_VECTORS], v[KG_VECTORS];
} cell_vectors;

typedef struct {
    floats u[2 * KG_MOST_VECTOR_FACTORS], v[2 * KG_MOST_VECTOR_FACTORS];
} vector_responses;

KERNEL void filter_vectors(const kg_vector_factors *factors, const cell_vectors *in,
                           vector_responses *out) {
    layer_dense(factors->filters, 2 * factors->count, factors->vectors, in->u, out->u);
    layer_dense(factors->filters, 2 * factors->count, factors->vectors, in->v, out->v);
}

KERNEL floats energy_level(floats energy) {
    return (lanes_octaves(energy) - USUAL_OCTAVES) * OCTAVE_GAIN;
}

KERNEL void multiply_vectors(const kg_vector_factors *factors, const cell_vectors *in,
                             floats *products) {
    vector_responses r;
    if (factors->count)
        filter_vectors(factors, in, &r);
    for (int a = 0, b = factors->count; a < factors->count; a++, b++) {
        floats aa = r.u[a] * r.u[a] + r.v[a] * r.v[a] + VECTOR_NOISE;
        floats across = r.u[b] * r.u[b] + VECTOR_NOISE, down = r.v[b] * r.v[b] + VECTOR_NOISE;
        *products++ = (r.u[a] * r.u[b] + r.v[a] * r.v[b]) * AGREEMENT_GAIN / (aa + across + down);
        *products++ = energy_level(aa);
        *products++ = energy_level(across);
        *products++ = energy_level(down);
    }
}

// Adds to sums[2 * count][KG_VECTORS], whose lanes add up to the filters' gradient.
KERNEL void multiply_vectors_backward(const kg_vector_factors *factors, const cell_vectors *in,
                                      const floats *gradients, floats (*sums)[KG_VECTORS]) {
    vector_responses r;
    filter_vectors(factors, in, &r);
    for (int a = 0, b = factors->count; a < factors->count; a++, b++) {
        const floats *by = gradients + a * KG_VECTOR_PRODUCTS;
        floats aa = r.u[a] * r.u[a] + r.v[a] * r.v[a] + VECTOR_NOISE;
        floats across = r.u[b] * r.u[b] + VECTOR_NOISE, down = r.v[b] * r.v[b] + VECTOR_NOISE;
        floats scale = 1 / (aa + across + down), by_dot = by[0] * AGREEMENT_GAIN * scale;
        floats by_total = -by_dot * (r.u[a] * r.u[b] + r.v[a] * r.v[b]) * scale;
        floats by_aa = 2 * (by_total + by[1] * OCTAVE_GAIN * lanes_octaves_derivative(aa));
        floats by_across = 2 * (by_total + by[2] * OCTAVE_GAIN * lanes_octaves_derivative(across));
        floats by_down = 2 * (by_total + by[3] * OCTAVE_GAIN * lanes_octaves_derivative(down));
        floats au = by_dot * r.u[b] + by_aa * r.u[a], av = by_dot * r.v[b] + by_aa * r.v[a];
        floats bu = by_dot * r.u[a] + by_across * r.u[b], bv = by_dot * r.v[a] + by_down * r.v[b];
        for (int i = 0; i < factors->vectors; i++) {
            sums[a][i] += au * in->u[i] + av * in->v[i];
            sums[b][i] += bu * in->u[i] + bv * in->v[i];
        }
    }
}
