// The higher-order gated autoencoder: a second GAE relates the first one's last two mappings, and
// so says which mappings come next.
#pragma once

#include "common/random.h"
#include "models/core/gae.h"

#include <stdbool.h>

// The second layer's `inputs` are the first one's `units`. With all its sizes zero the model is a
// plain GAE, whose mapping stays as it is.
typedef struct {
    kg_gae_shape first, second;
} kg_hgae_shape;

// What a layer relates, and so what it predicts.
typedef enum {
    KG_PAIR_FRAMES,  // An input and the next, as in the paper.
    KG_PAIR_CHANGES, // An input and how it has just changed. Zero weights then predict no change.
} kg_pairing;

typedef struct {
    kg_gae first, second;
    kg_pairing pairs; // Of the second layer: changes, unless the caller says otherwise.
} kg_hgae;

int kg_hgae_parameter_count(kg_hgae_shape shape);
kg_hgae kg_hgae_view(float *parameters, kg_hgae_shape shape);
// For inputs and context of about unit variance.
void kg_hgae_randomise(const kg_hgae *hgae, kg_random *random);

static inline bool kg_hgae_has_second_layer(const kg_hgae *hgae) {
    return hgae->second.gate.units > 0;
}

typedef struct {
    float *mapping;          // The first layer's, as expected for this step.
    float *mapping_gradient; // The caller fills it for the backward pass, which uses it up.
    kg_decoding decoding;
} kg_hgae_step;

// Mappings followed through time. The caller encodes each example's latest two pairs of inputs
// with the first layer, and fills `second.context`.
typedef struct {
    kg_encoding earlier, latest, second;
    kg_hgae_step *steps;
    float *drive, *change, *drive_gradient, *latest_gradient, *earlier_gradient, *second_gradient;
} kg_rollout;

// For up to `capacity` examples and `horizon` steps. Check `arena->failed`.
kg_rollout kg_rollout_alloc(kg_arena *arena, kg_hgae_shape shape, int capacity, int horizon);
// Fills an encoding's first `size` values of `x` and `y` from two inputs that follow each other.
void kg_pair(kg_pairing pairs, const float *before, const float *after, int size,
             const kg_encoding *encoding);
// Fills the second layer's `x` and `y` from the first layer's mappings.
void kg_hgae_pair_mappings(const kg_hgae *hgae, const kg_rollout *rollout, int count);
// Fills the mappings of `horizon` steps, holding the second layer's mapping constant.
void kg_hgae_roll(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon);
// Back-propagation through time, down to the first layer's drives. Adds to the second layer's
// `gradient`, and leaves the gradients in `drive_gradient` for the latest and `earlier_gradient`
// for the earlier.
void kg_hgae_roll_gradients(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon,
                            const kg_hgae *gradient);
// The same, and on through both encodings. An earlier mapping counts as a constant where its
// example's `has_earlier` is false.
void kg_hgae_roll_backward(const kg_hgae *hgae, const kg_rollout *rollout, int count, int horizon,
                           const bool *has_earlier, const kg_hgae *gradient);
