// The cfgRBM as a generative model of binary images: rebuilding them, and contrastive divergence.
// The model must have `visible_biases`, and no `contrast_floor`.
#pragma once

#include "common/random.h"
#include "models/core/cfgrbm.h"

// How the negative phase draws its images, once it has drawn the hidden units.
typedef enum {
    KG_SYMMETRIC,   // Each from the other's data: Sorokin's Algorithm 1.
    KG_CONDITIONAL, // Only y: Memisevic and Hinton (2010).
    KG_JOINT,       // One, chosen at random, then the other from it: Susskind et al. (2011).
} kg_strategy;

// Room for `count` pairs. Fewer may be used, by lowering `batch.count`.
typedef struct {
    kg_cfgrbm_batch batch;
    float *hidden;       // [count][units]
    float *gains;        // [count][factors]: what the hidden units give each factor.
    float *x, *y;        // [count][inputs]
    float *label_scores; // [count][labels]
    int *labels;
} kg_chain;

// Check `arena->failed`.
kg_chain kg_chain_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes, int count);

// Adds `weight` times one step's estimate of the gradient of -log p(x, y, label), summed over the
// pairs. Gives the number of y's pixels that the negative phase drew wrong.
float kg_contrast(const kg_cfgrbm *model, const float *x, const float *y, const int *labels,
                  kg_strategy strategy, float weight, kg_random *random, const kg_chain *chain,
                  const kg_cfgrbm *gradient);

// After kg_cfgrbm_infer on `chain->batch`, fills `chain->y` with p(y | x, hidden).
void kg_rebuild(const kg_cfgrbm *model, const float *hidden, const kg_chain *chain);
