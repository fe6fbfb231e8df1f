#include "models/core/gae.h"

#include <string.h>

int kg_gae_parameter_count(kg_gae_shape shape) {
    return kg_gate_parameter_count(shape.inputs, shape.factors, shape.units) +
           shape.units * (shape.context + shape.factors);
}

kg_gae kg_gae_view(float *parameters, kg_gae_shape shape) {
    kg_gate gate = kg_gate_view(parameters, shape.inputs, shape.factors, shape.units);
    float *conditioning = gate.bias + shape.units;
    return (kg_gae){gate, shape.context, conditioning, conditioning + shape.units * shape.context};
}

static float *rows_of(kg_arena *arena, int capacity, int width) {
    return kg_arena_floats(arena, (size_t)capacity * width);
}

static kg_gate_factors factors_alloc(kg_arena *arena, int capacity, int factors) {
    return (kg_gate_factors){rows_of(arena, capacity, factors), rows_of(arena, capacity, factors),
                             rows_of(arena, capacity, factors)};
}

kg_encoding kg_encoding_alloc(kg_arena *arena, kg_gae_shape shape, int capacity) {
    return (kg_encoding){.x = rows_of(arena, capacity, shape.inputs),
                         .y = rows_of(arena, capacity, shape.inputs),
                         .context = rows_of(arena, capacity, shape.context),
                         .drive = rows_of(arena, capacity, shape.units),
                         .mapping = rows_of(arena, capacity, shape.units),
                         .factors = factors_alloc(arena, capacity, shape.factors),
                         .gradients = factors_alloc(arena, capacity, shape.factors)};
}

void kg_gae_encode(const kg_gae *gae, const kg_encoding *encoding, int count) {
    int units = gae->gate.units;
    kg_gate_filter(&gae->gate, encoding->x, encoding->y, count, &encoding->factors);
    kg_gate_pool(&gae->gate, &encoding->factors, count, encoding->drive);
    if (gae->context)
        gae->gate.multiply(KG_A_BT, encoding->drive, 1, encoding->context, gae->conditioning, count,
                           gae->context, units);
    for (int i = 0; i < count * units; i++)
        encoding->mapping[i] = kg_squash(encoding->drive[i]);
}

void kg_gae_encode_backward(const kg_gae *gae, const kg_encoding *encoding, int count,
                            const float *drive_gradient, const kg_gae *gradient, float *x_gradient,
                            float *y_gradient) {
    if (gae->context)
        gae->gate.multiply(KG_AT_B, gradient->conditioning, 1, drive_gradient, encoding->context,
                           gae->gate.units, count, gae->context);
    kg_gate_pool_backward(&gae->gate, &encoding->factors, drive_gradient, count, &gradient->gate,
                          &encoding->gradients);
    kg_gate_filter_backward(&gae->gate, encoding->x, encoding->y, &encoding->gradients, count,
                            &gradient->gate, x_gradient, y_gradient);
}

kg_decoding kg_decoding_alloc(kg_arena *arena, kg_gae_shape shape, int capacity) {
    kg_gate_factors rows = factors_alloc(arena, capacity, shape.factors);
    return (kg_decoding){.ux = rows.ux, .gates = rows.vy, .gated = rows.product};
}

void kg_gae_decode(const kg_gae *gae, kg_decoding *decoding, const float *x, const float *mapping,
                   int count, float *y) {
    const kg_gate *gate = &gae->gate;
    decoding->x = x;
    decoding->mapping = mapping;
    gate->multiply(KG_A_BT, decoding->ux, 0, x, gate->u, count, gate->inputs, gate->factors);
    gate->multiply(KG_A_B, decoding->gates, 0, mapping, gae->gating, count, gate->units,
                   gate->factors);
    for (int i = 0; i < count * gate->factors; i++)
        decoding->gated[i] = decoding->ux[i] * decoding->gates[i];
    gate->multiply(KG_A_B, y, 0, decoding->gated, gate->v, count, gate->factors, gate->inputs);
}

void kg_gae_decode_backward(const kg_gae *gae, const kg_decoding *decoding, int count,
                            const float *y_gradient, const kg_gae *gradient, float *x_gradient,
                            float *mapping_gradient) {
    const kg_gate *gate = &gae->gate;
    int inputs = gate->inputs, factors = gate->factors;
    gate->multiply(KG_AT_B, gradient->gate.v, 1, decoding->gated, y_gradient, factors, count,
                   inputs);
    // Each side of the product, times the product's gradient, is the other side's gradient.
    float *gated_gradient = decoding->gated, *gates_gradient = decoding->ux,
          *ux_gradient = decoding->gates;
    gate->multiply(KG_A_BT, gated_gradient, 0, y_gradient, gate->v, count, inputs, factors);
    for (int i = 0; i < count * factors; i++) {
        gates_gradient[i] *= gated_gradient[i];
        ux_gradient[i] *= gated_gradient[i];
    }
    gate->multiply(KG_AT_B, gradient->gate.u, 1, ux_gradient, decoding->x, factors, count, inputs);
    gate->multiply(KG_AT_B, gradient->gating, 1, decoding->mapping, gates_gradient, gate->units,
                   count, factors);
    gate->multiply(KG_A_BT, mapping_gradient, 1, gates_gradient, gae->gating, count, factors,
                   gate->units);
    if (x_gradient)
        gate->multiply(KG_A_B, x_gradient, 1, ux_gradient, gate->u, count, factors, inputs);
}

kg_reconstruction kg_reconstruction_alloc(kg_arena *arena, kg_gae_shape shape, int capacity) {
    return (kg_reconstruction){.decoding = kg_decoding_alloc(arena, shape, capacity),
                               .error = rows_of(arena, capacity, shape.inputs),
                               .drive_gradient = rows_of(arena, capacity, shape.units)};
}

// The same model with its inputs exchanged.
static kg_gae reversed(const kg_gae *gae) {
    kg_gae other = *gae;
    other.gate.u = gae->gate.v;
    other.gate.v = gae->gate.u;
    return other;
}

static float rebuild(const kg_gae *gae, const float *from, const float *mapping, const float *to,
                     int count, kg_reconstruction *scratch, const kg_gae *gradient) {
    int size = count * gae->gate.inputs;
    kg_gae_decode(gae, &scratch->decoding, from, mapping, count, scratch->error);
    cblas_saxpy(size, -1, to, 1, scratch->error, 1);
    float loss = cblas_sdot(size, scratch->error, 1, scratch->error, 1) / (2.0f * size);
    cblas_sscal(size, 1.0f / size, scratch->error, 1);
    kg_gae_decode_backward(gae, &scratch->decoding, count, scratch->error, gradient, NULL,
                           scratch->drive_gradient);
    return loss;
}

float kg_gae_reconstruct(const kg_gae *gae, const kg_encoding *encoding, int count,
                         kg_reconstruction *scratch, const kg_gae *gradient) {
    int size = count * gae->gate.units;
    kg_gae backwards = reversed(gae), backwards_gradient = reversed(gradient);
    kg_gae_encode(gae, encoding, count);
    memset(scratch->drive_gradient, 0, size * sizeof(float));
    const float *x = scratch->x ? scratch->x : encoding->x,
                *y = scratch->y ? scratch->y : encoding->y;
    float loss = rebuild(gae, encoding->x, encoding->mapping, y, count, scratch, gradient);
    loss +=
        rebuild(&backwards, encoding->y, encoding->mapping, x, count, scratch, &backwards_gradient);
    for (int i = 0; i < size; i++)
        scratch->drive_gradient[i] *= kg_squash_derivative(encoding->mapping[i]);
    kg_gae_encode_backward(gae, encoding, count, scratch->drive_gradient, gradient, NULL, NULL);
    return loss;
}
