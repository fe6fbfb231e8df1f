// The classification factored gated RBM (Sorokin, 2015), in its plain form and at any size.
#pragma once

#include "common/memory.h"
#include "models/core/gated.h"
#include "models/core/model_file.h"

// The running products of the posterior stay in range for label weights within this bound.
#define KG_CFGRBM_LARGEST_LABEL_WEIGHT 4.0f

typedef struct {
    int inputs, factors, units, labels;
    bool visible_biases; // Only drawing images needs them.
} kg_cfgrbm_sizes;

// Views into one array of parameters, or of their gradient.
typedef struct {
    kg_cfgrbm_sizes sizes;
    int parameter_count;
    float *parameters;
    kg_gate gate;
    float *label_weights;   // [labels][units]
    float *label_bias;      // [labels]
    float *x_bias, *y_bias; // [inputs], or null.
    // Each side's factor responses are divided by sqrt(their mean square + this), which takes out
    // the patch's contrast. Zero leaves them as they are.
    float contrast_floor;
} kg_cfgrbm;

// A model over `parameters`, which may be null to learn only their count.
kg_cfgrbm kg_cfgrbm_view(float *parameters, kg_cfgrbm_sizes sizes);
// All zero. Check `arena->failed`.
kg_cfgrbm kg_cfgrbm_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes);

// Gives their number.
enum { KG_CFGRBM_MOST_TENSORS = 9 };
int kg_cfgrbm_tensors(kg_cfgrbm *model, kg_tensor tensors[KG_CFGRBM_MOST_TENSORS]);

// Keeps the labels' weights and biases within what the posterior can take.
void kg_cfgrbm_bound_labels(const kg_cfgrbm *model);
// The norm constraint: shortens each filter that is longer than `longest`.
void kg_cfgrbm_bound_filters(const kg_cfgrbm *model, float longest);

// Room for `count` pairs on their way through the model.
typedef struct {
    int count;
    kg_gate_factors factors, factor_gradients;
    float *x_scale, *y_scale; // [count]
    float *on, *off;          // [count][units]: each unit's state, before any label is known.
    float *drive_gradient;    // [count][units]
    float *odds;              // [labels][units]
    double *unit_odds;        // [units][labels]
    double *products;         // [labels]
    float *posterior;         // [count][labels]
} kg_cfgrbm_batch;

kg_cfgrbm_batch kg_cfgrbm_batch_alloc(kg_arena *arena, kg_cfgrbm_sizes sizes, int count);

// Fills `batch->posterior` with the exact p(label | x, y). x and y are [count][inputs].
void kg_cfgrbm_infer(const kg_cfgrbm *model, const float *x, const float *y,
                     const kg_cfgrbm_batch *batch);

// After kg_cfgrbm_infer, fills hidden[count][units] with p(h | x, y), for which no label is given.
void kg_cfgrbm_hidden(const kg_cfgrbm *model, const kg_cfgrbm_batch *batch, float *hidden);

// After kg_cfgrbm_infer, adds to `gradient`. score_gradient[count][labels] is the loss's gradient
// in the logarithms of the posterior before it is normalised, so each row sums to zero.
void kg_cfgrbm_backward(const kg_cfgrbm *model, const float *x, const float *y,
                        const kg_cfgrbm_batch *batch, const float *score_gradient,
                        const kg_cfgrbm *gradient);
