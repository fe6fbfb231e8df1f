#include "models/core/gated.h"

#include <math.h>
#include <string.h>

int kg_gate_parameter_count(int inputs, int factors, int units) {
    return 2 * factors * inputs + units * factors + units;
}

kg_gate kg_gate_view(float *parameters, int inputs, int factors, int units) {
    float *v = parameters + factors * inputs, *w = v + factors * inputs;
    return (kg_gate){
        inputs, factors, units, parameters, v, w, w + units * factors, 0, kg_multiply_exactly};
}

void kg_gate_filter(const kg_gate *gate, const float *x, const float *y, int count,
                    const kg_gate_factors *factors) {
    gate->multiply(KG_A_BT, factors->ux, 0, x, gate->u, count, gate->inputs, gate->factors);
    gate->multiply(KG_A_BT, factors->vy, 0, y, gate->v, count, gate->inputs, gate->factors);
}

void kg_gate_pool(const kg_gate *gate, const kg_gate_factors *factors, int count, float *drive) {
    const float *ux = factors->ux, *vy = factors->vy;
    int size = count * gate->factors;
    float s = gate->saturation, gain = (1 + s) * (1 + s);
    if (s > 0)
        for (int i = 0; i < size; i++)
            factors->product[i] =
                gain * ux[i] * vy[i] / ((1 + s * fabsf(ux[i])) * (1 + s * fabsf(vy[i])));
    else
        for (int i = 0; i < size; i++)
            factors->product[i] = ux[i] * vy[i];
    for (int n = 0; n < count; n++)
        memcpy(drive + n * gate->units, gate->bias, gate->units * sizeof(float));
    gate->multiply(KG_A_BT, drive, 1, factors->product, gate->w, count, gate->factors, gate->units);
}

static void saturate_backward(float s, const kg_gate_factors *factors,
                              const kg_gate_factors *gradients, int size) {
    for (int i = 0; i < size; i++) {
        float ux = factors->ux[i], vy = factors->vy[i], x_damping = 1 + s * fabsf(ux),
              y_damping = 1 + s * fabsf(vy);
        float scale = (1 + s) / (x_damping * y_damping),
              derivative = gradients->product[i] * scale * scale;
        gradients->ux[i] = derivative * vy * y_damping;
        gradients->vy[i] = derivative * ux * x_damping;
    }
}

void kg_gate_pool_backward(const kg_gate *gate, const kg_gate_factors *factors,
                           const float *drive_gradient, int count, const kg_gate *gradient,
                           const kg_gate_factors *gradients) {
    int units = gate->units;
    for (int n = 0; n < count; n++)
        for (int k = 0; k < units; k++)
            gradient->bias[k] += drive_gradient[n * units + k];
    gate->multiply(KG_AT_B, gradient->w, 1, drive_gradient, factors->product, units, count,
                   gate->factors);
    gate->multiply(KG_A_B, gradients->product, 0, drive_gradient, gate->w, count, units,
                   gate->factors);
    if (gate->saturation > 0) {
        saturate_backward(gate->saturation, factors, gradients, count * gate->factors);
        return;
    }
    for (int i = 0; i < count * gate->factors; i++) {
        gradients->ux[i] = gradients->product[i] * factors->vy[i];
        gradients->vy[i] = gradients->product[i] * factors->ux[i];
    }
}

void kg_gate_filter_backward(const kg_gate *gate, const float *x, const float *y,
                             const kg_gate_factors *gradients, int count, const kg_gate *gradient,
                             float *x_gradient, float *y_gradient) {
    gate->multiply(KG_AT_B, gradient->u, 1, gradients->ux, x, gate->factors, count, gate->inputs);
    gate->multiply(KG_AT_B, gradient->v, 1, gradients->vy, y, gate->factors, count, gate->inputs);
    if (x_gradient)
        gate->multiply(KG_A_B, x_gradient, 1, gradients->ux, gate->u, count, gate->factors,
                       gate->inputs);
    if (y_gradient)
        gate->multiply(KG_A_B, y_gradient, 1, gradients->vy, gate->v, count, gate->factors,
                       gate->inputs);
}
