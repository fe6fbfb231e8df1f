#include "models/core/hgae.h"

#include <cblas.h>
#include <string.h>

int kg_hgae_parameter_count(kg_hgae_shape shape) {
    return kg_gae_parameter_count(shape.first) + kg_gae_parameter_count(shape.second);
}

kg_hgae kg_hgae_view(float *parameters, kg_hgae_shape shape) {
    return (kg_hgae){kg_gae_view(parameters, shape.first),
                     kg_gae_view(parameters + kg_gae_parameter_count(shape.first), shape.second),
                     KG_PAIR_CHANGES};
}

static void randomise_matrix(float *values, int rows, int columns, float gain, kg_random *random) {
    for (int i = 0; i < rows * columns; i++)
        values[i] = gain * kg_random_normal(random) / sqrtf((float)columns);
}

static void randomise_layer(const kg_gae *gae, kg_random *random) {
    const kg_gate *gate = &gae->gate;
    randomise_matrix(gate->u, gate->factors, gate->inputs, 1, random);
    randomise_matrix(gate->v, gate->factors, gate->inputs, 1, random);
    randomise_matrix(gate->w, gate->units, gate->factors, 0.3f, random);
    randomise_matrix(gae->conditioning, gate->units, gae->context, 1, random);
    randomise_matrix(gae->gating, gate->units, gate->factors, 0.1f, random);
}

void kg_hgae_randomise(const kg_hgae *hgae, kg_random *random) {
    randomise_layer(&hgae->first, random);
    randomise_layer(&hgae->second, random);
}

kg_rollout kg_rollout_alloc(kg_arena *arena, kg_hgae_shape shape, int capacity, int horizon) {
    size_t size = (size_t)capacity * shape.first.units;
    kg_rollout rollout = {.earlier = kg_encoding_alloc(arena, shape.first, capacity),
                          .latest = kg_encoding_alloc(arena, shape.first, capacity),
                          .second = kg_encoding_alloc(arena, shape.second, capacity),
                          .steps = kg_arena_alloc(arena, horizon, sizeof(kg_hgae_step)),
                          .drive = kg_arena_floats(arena, size),
                          .change = kg_arena_floats(arena, size),
                          .drive_gradient = kg_arena_floats(arena, size),
                          .latest_gradient = kg_arena_floats(arena, size),
                          .earlier_gradient = kg_arena_floats(arena, size),
                          .second_gradient =
                              kg_arena_floats(arena, (size_t)capacity * shape.second.units)};
    for (int k = 0; rollout.steps && k < horizon; k++)
        rollout.steps[k] =
            (kg_hgae_step){kg_arena_floats(arena, size), kg_arena_floats(arena, size),
                           kg_decoding_alloc(arena, shape.second, capacity)};
    return rollout;
}

void kg_pair(kg_pairing pairs, const float *before, const float *after, int size,
             const kg_encoding *encoding) {
    memcpy(encoding->x, pairs == KG_PAIR_CHANGES ? after : before, size * sizeof(float));
    memcpy(encoding->y, after, size * sizeof(float));
    if (pairs == KG_PAIR_CHANGES)
        cblas_saxpy(size, -1, before, 1, encoding->y, 1);
}

void kg_hgae_pair_mappings(const kg_hgae *hgae, const kg_rollout *rollout, int count) {
    kg_pair(hgae->pairs, rollout->earlier.mapping, rollout->latest.mapping,
            count * hgae->first.gate.units, &rollout->second);
}

void kg_hgae_roll(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon) {
    int size = count * hgae->first.gate.units;
    const float *mapping = rollout->latest.mapping;
    if (!kg_hgae_has_second_layer(hgae)) {
        for (int k = 0; k < horizon; k++)
            memcpy(rollout->steps[k].mapping, mapping, size * sizeof(float));
        return;
    }
    kg_hgae_pair_mappings(hgae, rollout, count);
    kg_gae_encode(&hgae->second, &rollout->second, count);
    memcpy(rollout->drive, rollout->latest.drive, size * sizeof(float));
    for (int k = 0; k < horizon; k++) {
        kg_hgae_step *step = &rollout->steps[k];
        kg_gae_decode(&hgae->second, &step->decoding, mapping, rollout->second.mapping, count,
                      rollout->change);
        if (hgae->pairs == KG_PAIR_FRAMES)
            memset(rollout->drive, 0, size * sizeof(float));
        // The change is made before the sigmoid, so no horizon can take a mapping out of range.
        for (int i = 0; i < size; i++) {
            rollout->drive[i] += rollout->change[i];
            step->mapping[i] = kg_squash(rollout->drive[i]);
        }
        mapping = step->mapping;
    }
}

static void add_drive_gradient(float *drive_gradient, const float *mapping_gradient,
                               const float *mapping, int size) {
    for (int i = 0; i < size; i++)
        drive_gradient[i] += mapping_gradient[i] * kg_squash_derivative(mapping[i]);
}

// Leaves the gradients of the latest mapping and of the earlier drive.
static void second_layer_backward(const kg_hgae *hgae, const kg_rollout *rollout, int count,
                                  const kg_hgae *gradient) {
    for (int i = 0; i < count * hgae->second.gate.units; i++)
        rollout->second_gradient[i] *= kg_squash_derivative(rollout->second.mapping[i]);
    int size = count * hgae->first.gate.units;
    memset(rollout->earlier_gradient, 0, size * sizeof(float));
    bool changes = hgae->pairs == KG_PAIR_CHANGES;
    float *latest = rollout->latest_gradient, *earlier = rollout->earlier_gradient;
    kg_gae_encode_backward(&hgae->second, &rollout->second, count, rollout->second_gradient,
                           &gradient->second, changes ? latest : earlier,
                           changes ? earlier : latest);
    if (changes)
        cblas_saxpy(size, 1, earlier, 1, latest, 1);
    float sign = changes ? -1 : 1;
    for (int i = 0; i < size; i++)
        earlier[i] *= sign * kg_squash_derivative(rollout->earlier.mapping[i]);
}

void kg_hgae_roll_gradients(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon,
                            const kg_hgae *gradient) {
    int size = count * hgae->first.gate.units;
    bool deep = kg_hgae_has_second_layer(hgae);
    memset(rollout->drive_gradient, 0, size * sizeof(float));
    memset(rollout->latest_gradient, 0, size * sizeof(float));
    memset(rollout->second_gradient, 0, (size_t)count * hgae->second.gate.units * sizeof(float));
    for (int k = horizon - 1; k >= 0; k--) {
        const kg_hgae_step *step = &rollout->steps[k];
        add_drive_gradient(rollout->drive_gradient, step->mapping_gradient, step->mapping, size);
        if (deep)
            kg_gae_decode_backward(
                &hgae->second, &step->decoding, count, rollout->drive_gradient, &gradient->second,
                k ? step[-1].mapping_gradient : rollout->latest_gradient, rollout->second_gradient);
        if (deep && hgae->pairs == KG_PAIR_FRAMES)
            memset(rollout->drive_gradient, 0, size * sizeof(float));
    }
    if (deep)
        second_layer_backward(hgae, rollout, count, gradient);
    add_drive_gradient(rollout->drive_gradient, rollout->latest_gradient, rollout->latest.mapping,
                       size);
}

void kg_hgae_roll_backward(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon,
                           const bool *has_earlier, const kg_hgae *gradient) {
    kg_hgae_roll_gradients(hgae, rollout, count, horizon, gradient);
    if (kg_hgae_has_second_layer(hgae)) {
        int units = hgae->first.gate.units;
        for (int n = 0; n < count; n++)
            if (!has_earlier[n])
                memset(rollout->earlier_gradient + n * units, 0, units * sizeof(float));
        kg_gae_encode_backward(&hgae->first, &rollout->earlier, count, rollout->earlier_gradient,
                               &gradient->first, NULL, NULL);
    }
    kg_gae_encode_backward(&hgae->first, &rollout->latest, count, rollout->drive_gradient,
                           &gradient->first, NULL, NULL);
}
