#include "models/velocity/network.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <math.h>
#include <string.h>

enum { BATCH = KG_MLP_BATCH, LAYERS = 3 };

// The filler's loss is this power of its error, so that hopeless cells do not outweigh the rest.
static const float FILL_POWER = 0.7f, FILL_SOFTNESS = 0.3f;

static int width_of(kg_mlp_role role, int layer) {
    const int widths[LAYERS + 1] = {kg_mlp_inputs(role), KG_FIRST_UNITS, KG_SECOND_UNITS,
                                    kg_mlp_outputs(role)};
    return widths[layer];
}

void kg_mlp_tensors(kg_mlp *network, kg_mlp_role role, kg_tensor *tensors) {
    static const char *const names[KG_MLPS][KG_MLP_TENSORS] = {
        {"chooser.first", "chooser.first_bias", "chooser.second", "chooser.second_bias",
         "chooser.last", "chooser.last_bias"},
        {"judge.first", "judge.first_bias", "judge.second", "judge.second_bias", "judge.last",
         "judge.last_bias"},
        {"filler.first", "filler.first_bias", "filler.second", "filler.second_bias", "filler.last",
         "filler.last_bias"}};
    float *values[] = {network->first,       network->first_bias, network->second,
                       network->second_bias, network->last,       network->last_bias};
    for (int i = 0; i < KG_MLP_TENSORS; i++) {
        int inputs = width_of(role, i / 2), outputs = width_of(role, i / 2 + 1);
        tensors[i] =
            (kg_tensor){names[role][i], i % 2 ? 1 : outputs, i % 2 ? outputs : inputs, values[i]};
    }
}

void kg_mlp_randomise(kg_mlp *network, kg_mlp_role role, kg_random *random) {
    *network = (kg_mlp){0};
    kg_random_fill(random, network->first, KG_FIRST_UNITS * kg_mlp_inputs(role), 0.25f);
    kg_random_fill(random, network->second, KG_SECOND_UNITS * KG_FIRST_UNITS, 0.25f);
    for (int unit = 0; unit < KG_SECOND_UNITS; unit++)
        network->second_bias[unit] = 0.3f; // So that none of so few starts dead.
}

// Each loss turns the outputs into its derivatives.
static float cross_entropy(float *odds, int outputs, const kg_mlp_batch *batch) {
    float loss = 0;
    for (int n = 0; n < BATCH; n++) {
        float product = 1;
        for (int i = 0; i < outputs; i++, odds++) {
            float chance = batch->targets[n][i], smaller = expf(-kg_smaller(fabsf(*odds), 30));
            if (isnan(chance)) {
                *odds = 0;
                continue;
            }
            product *= 1 + smaller;
            loss += kg_larger(*odds, 0) - chance * *odds;
            *odds = ((*odds > 0 ? 1 : smaller) / (1 + smaller) - chance) / BATCH;
        }
        loss += logf(product);
    }
    return loss / BATCH;
}

static float mixture_error(float *logs, const kg_mlp_batch *batch) {
    const float share = (float)KG_FILL_OFFERS / BATCH;
    float loss = 0;
    for (int first = 0; first < BATCH; first += KG_FILL_OFFERS) {
        float top = logs[first], total = 0, u = 0, v = 0;
        for (int n = first; n < first + KG_FILL_OFFERS; n++)
            top = kg_larger(top, logs[n]);
        for (int n = first; n < first + KG_FILL_OFFERS; n++)
            total += logs[n] = expf(kg_larger(logs[n] - top, -30));
        for (int n = first; n < first + KG_FILL_OFFERS; n++) {
            logs[n] /= total;
            u += logs[n] * batch->targets[n][0];
            v += logs[n] * batch->targets[n][1];
        }
        float squared = u * u + v * v + FILL_SOFTNESS * FILL_SOFTNESS;
        float own = share * powf(squared, FILL_POWER / 2);
        for (int n = first; n < first + KG_FILL_OFFERS; n++)
            logs[n] *= FILL_POWER * own / squared *
                       (u * (batch->targets[n][0] - u) + v * (batch->targets[n][1] - v));
        loss += own;
    }
    return loss;
}

float kg_mlp_gradient(const kg_mlp *network, kg_mlp_role role, const kg_mlp_batch *batch,
                      kg_mlp *gradient) {
    const float *weights[] = {network->first, network->second, network->last};
    const float *biases[] = {network->first_bias, network->second_bias, network->last_bias};
    float *to_weights[] = {gradient->first, gradient->second, gradient->last};
    float *to_biases[] = {gradient->first_bias, gradient->second_bias, gradient->last_bias};
    float values[LAYERS][BATCH * KG_FIRST_UNITS], earlier[BATCH * KG_FIRST_UNITS];
    const float *inputs[] = {batch->features, values[0], values[1]};
    for (int layer = 0; layer < LAYERS; layer++) {
        int width = width_of(role, layer + 1);
        for (int n = 0; n < BATCH; n++)
            memcpy(values[layer] + n * width, biases[layer], width * sizeof(float));
        kg_multiply_by_transpose(values[layer], 1, inputs[layer], weights[layer], BATCH,
                                 width_of(role, layer), width);
        for (int i = 0; layer < LAYERS - 1 && i < BATCH * width; i++)
            values[layer][i] = kg_larger(values[layer][i], 0);
    }
    float loss = role == KG_FILLER ? mixture_error(values[LAYERS - 1], batch)
                                   : cross_entropy(values[LAYERS - 1], kg_mlp_outputs(role), batch);
    // Going back, each layer's values give way to their derivatives.
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
        int width = width_of(role, layer + 1);
        kg_transpose_multiply(to_weights[layer], 1, values[layer], inputs[layer], width, BATCH,
                              width_of(role, layer));
        for (int n = 0; n < BATCH; n++)
            for (int i = 0; i < width; i++)
                to_biases[layer][i] += values[layer][n * width + i];
        if (!layer)
            break;
        kg_multiply(earlier, 0, values[layer], weights[layer], BATCH, width, width_of(role, layer));
        for (int i = 0; i < BATCH * width_of(role, layer); i++)
            values[layer - 1][i] = values[layer - 1][i] > 0 ? earlier[i] : 0;
    }
    return loss;
}
