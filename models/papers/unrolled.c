#include "models/papers/unrolled.h"

#include "common/numbers.h"

#include <cblas.h>
#include <string.h>

static void set_emphasis(const kg_whitening *whitening, float power, float *emphasis) {
    int components = whitening->components;
    for (int c = 0; c < components; c++)
        emphasis[c] =
            powf(cblas_snrm2(whitening->size, whitening->inverse + (size_t)c * whitening->size, 1),
                 2 * power);
    cblas_sscal(components, 1 / cblas_sasum(components, emphasis, 1), emphasis, 1);
}

kg_unrolled kg_unrolled_alloc(kg_arena *arena, const kg_sequence_model *model, int capacity,
                              int horizon, float emphasis) {
    kg_hgae_shape shape = model->shape;
    size_t size = (size_t)capacity * shape.first.inputs;
    size_t widest = (size_t)capacity * kg_max(shape.first.inputs, shape.second.inputs);
    int length = kg_sequence_seeds(model) + horizon;
    kg_unrolled batch = {
        .model = model,
        .count = capacity,
        .frames = kg_arena_alloc(arena, length, sizeof(float *)),
        .links = kg_arena_alloc(arena, horizon, sizeof(kg_link)),
        .emphasis = kg_arena_floats(arena, shape.first.inputs),
        .reconstructions = {kg_reconstruction_alloc(arena, shape.first, capacity),
                            kg_reconstruction_alloc(arena, shape.second, capacity)},
        .clean = {kg_arena_floats(arena, widest), kg_arena_floats(arena, widest)},
        .x_gradient = kg_arena_floats(arena, size),
        .y_gradient = kg_arena_floats(arena, size)};
    if (arena->failed)
        return batch;
    set_emphasis(&model->whitening, emphasis, batch.emphasis);
    for (int t = 0; t < length; t++)
        batch.frames[t] = kg_arena_floats(arena, size);
    for (int k = 0; k < horizon; k++) {
        batch.links[k] = (kg_link){kg_rollout_alloc(arena, shape, capacity, k ? 1 : horizon),
                                   kg_decoding_alloc(arena, shape.first, capacity),
                                   kg_arena_floats(arena, size), kg_arena_floats(arena, size)};
        if (k)
            batch.links[k].rollout.earlier = batch.links[k - 1].rollout.latest;
    }
    return batch;
}

void kg_unrolled_load(const kg_unrolled *batch, int row, const float *inputs, int length) {
    size_t width = batch->model->shape.first.inputs;
    for (int t = 0; t < length; t++)
        memcpy(batch->frames[t] + row * width, inputs + t * width, width * sizeof(float));
}

static int frame_size(const kg_unrolled *batch) {
    return batch->count * batch->model->shape.first.inputs;
}

// The frame that link `k` predicts. Before the first link, those are the seeds.
static const float *frame_of(const kg_unrolled *batch, int k) {
    return k < 0 ? batch->frames[kg_sequence_seeds(batch->model) + k] : batch->links[k].predicted;
}

static void set_constant(const kg_unrolled *batch, float *frames, float value) {
    int width = batch->model->shape.first.inputs;
    for (int n = 1; n <= batch->count; n++)
        frames[n * width - 1] = value;
}

static void pair(const kg_unrolled *batch, const float *before, const float *after,
                 const kg_encoding *encoding) {
    kg_pair(batch->model->pairs, before, after, frame_size(batch), encoding);
    set_constant(batch, encoding->y, 1);
}

// Encodes the pair that ends with the frame of link `k`.
static void encode(const kg_unrolled *batch, int k, const kg_encoding *encoding) {
    pair(batch, frame_of(batch, k - 1), frame_of(batch, k), encoding);
    kg_gae_encode(&batch->model->hgae.first, encoding, batch->count);
}

static void decode(const kg_unrolled *batch, int k, const float *latest, const float *mapping) {
    kg_link *link = &batch->links[k];
    kg_gae_decode(&batch->model->hgae.first, &link->decoding, latest, mapping, batch->count,
                  link->predicted);
    if (batch->model->pairs == KG_PAIR_CHANGES)
        cblas_saxpy(frame_size(batch), 1, latest, 1, link->predicted, 1);
    set_constant(batch, link->predicted, 1);
}

// Each of `inferences` links infers its mappings, and rolls them on for `reach` steps.
static void predict(const kg_unrolled *batch, int inferences, int reach) {
    const kg_hgae *hgae = &batch->model->hgae;
    float *const *truth = batch->frames + kg_sequence_seeds(batch->model);
    if (kg_hgae_has_second_layer(hgae))
        encode(batch, -2, &batch->links[0].rollout.earlier);
    for (int k = 0; k < inferences; k++) {
        const kg_rollout *rollout = &batch->links[k].rollout;
        encode(batch, k - 1, &rollout->latest);
        kg_hgae_roll(hgae, rollout, batch->count, reach);
        for (int step = 0; step < reach; step++)
            decode(batch, k + step, step ? truth[step - 1] : frame_of(batch, k - 1),
                   rollout->steps[step].mapping);
    }
}

void kg_unrolled_predict(const kg_unrolled *batch) {
    predict(batch, 1, 1);
}

// Sets the link's gradient, and gives its share of the loss.
static float compare(const kg_unrolled *batch, int k, float weight, float tolerance) {
    const kg_link *link = &batch->links[k];
    const float *truth = batch->frames[kg_sequence_seeds(batch->model) + k];
    int width = batch->model->shape.first.inputs;
    float share = weight / (float)batch->count, *error = batch->x_gradient, loss = 0;
    for (int first = 0; first < frame_size(batch); first += width) {
        float *gradient = link->gradient + first;
        for (int i = 0; i < width; i++) {
            error[i] = link->predicted[first + i] - truth[first + i];
            gradient[i] = batch->emphasis[i] * error[i];
        }
        float square = cblas_sdot(width, error, 1, gradient, 1);
        loss += tolerance > 0 ? tolerance * log1pf(square / tolerance) : square;
        cblas_sscal(width, 2 * share / (tolerance > 0 ? 1 + square / tolerance : 1), gradient, 1);
    }
    return share * loss;
}

static void add_frame_gradient(const kg_unrolled *batch, int k, float sign, const float *gradient) {
    if (k >= 0)
        cblas_saxpy(frame_size(batch), sign, gradient, 1, batch->links[k].gradient, 1);
}

static void encode_backward(const kg_unrolled *batch, int k, const kg_encoding *encoding,
                            const float *drive_gradient, const kg_hgae *gradient) {
    bool changes = batch->model->pairs == KG_PAIR_CHANGES;
    size_t bytes = frame_size(batch) * sizeof(float);
    float *x_gradient = k >= (changes ? 0 : 1) ? memset(batch->x_gradient, 0, bytes) : NULL;
    float *y_gradient = k >= 0 ? memset(batch->y_gradient, 0, bytes) : NULL;
    kg_gae_encode_backward(&batch->model->hgae.first, encoding, batch->count, drive_gradient,
                           &gradient->first, x_gradient, y_gradient);
    add_frame_gradient(batch, changes ? k : k - 1, 1, x_gradient);
    add_frame_gradient(batch, k, 1, y_gradient);
    if (changes)
        add_frame_gradient(batch, k - 1, -1, y_gradient);
}

float kg_unrolled_learn_prediction(const kg_unrolled *batch, int horizon, kg_prediction_loss kind,
                                   const kg_hgae *gradient) {
    const kg_hgae *hgae = &batch->model->hgae;
    int mapping_size = batch->count * hgae->first.gate.units;
    bool deep = kg_hgae_has_second_layer(hgae);
    float loss = 0, weights = 0;
    int inferences = kind.hold ? 1 : horizon, reach = kind.hold ? horizon : 1;
    predict(batch, inferences, reach);
    for (int k = 0; k < horizon; k++)
        weights += powf(kind.discount, (float)k);
    for (int k = 0; k < horizon; k++)
        loss += compare(batch, k, powf(kind.discount, (float)k) / weights, kind.tolerance);
    for (int k = inferences - 1; k >= 0; k--) {
        const kg_link *link = &batch->links[k];
        const kg_rollout *rollout = &link->rollout;
        for (int step = 0; step < reach; step++) {
            set_constant(batch, link[step].gradient, 0);
            kg_gae_decode_backward(
                &hgae->first, &link[step].decoding, batch->count, link[step].gradient,
                &gradient->first, k ? link[-1].gradient : NULL,
                memset(rollout->steps[step].mapping_gradient, 0, mapping_size * sizeof(float)));
        }
        if (batch->model->pairs == KG_PAIR_CHANGES)
            add_frame_gradient(batch, k - 1, 1, link->gradient);
        kg_hgae_roll_gradients(hgae, rollout, batch->count, reach, gradient);
        // This link's latest pair is the next one's earlier.
        if (deep && k + 1 < inferences)
            cblas_saxpy(mapping_size, 1, link[1].rollout.earlier_gradient, 1,
                        rollout->drive_gradient, 1);
        encode_backward(batch, k - 1, &rollout->latest, rollout->drive_gradient, gradient);
    }
    const kg_rollout *start = &batch->links[0].rollout;
    if (deep)
        encode_backward(batch, -2, &start->earlier, start->earlier_gradient, gradient);
    return loss;
}

// What is left is made stronger, so that the mappings see the same sums as without noise.
static const float *mask(float *values, float *clean, int size, float noise, kg_random *random) {
    memcpy(clean, values, size * sizeof(float));
    unsigned threshold = (unsigned)(noise * 256);
    const float gains[] = {0, 256.0f / (float)(256 - threshold)};
    uint64_t bits = 0;
    for (int i = 0; i < size; i++, bits >>= 8) {
        if (i % 8 == 0)
            bits = kg_random_bits(random);
        values[i] *= gains[(bits & 255) >= threshold];
    }
    return clean;
}

float kg_unrolled_learn_reconstruction(kg_unrolled *batch, int layer, float noise,
                                       kg_random *random, const kg_gae *gradient) {
    const kg_hgae *hgae = &batch->model->hgae;
    const kg_rollout *rollout = &batch->links[0].rollout;
    const kg_gae *gae = layer ? &hgae->second : &hgae->first;
    const kg_encoding *encoding = layer ? &rollout->second : &rollout->latest;
    if (layer) {
        encode(batch, -2, &rollout->earlier);
        encode(batch, -1, &rollout->latest);
        kg_hgae_pair_mappings(hgae, rollout, batch->count);
    } else {
        pair(batch, frame_of(batch, -2), frame_of(batch, -1), encoding);
    }
    kg_reconstruction *scratch = &batch->reconstructions[layer];
    int size = batch->count * gae->gate.inputs;
    scratch->x = noise > 0 ? mask(encoding->x, batch->clean[0], size, noise, random) : NULL;
    scratch->y = noise > 0 ? mask(encoding->y, batch->clean[1], size, noise, random) : NULL;
    return kg_gae_reconstruct(gae, encoding, batch->count, scratch, gradient);
}
