// What the velocity model is trained to make small.
#pragma once

#include <stdbool.h>

// The true shift between two patches. Unrelated ones have none, and every label is as likely.
typedef struct {
    float u, v;
    bool related;
} kg_shift;

typedef struct {
    double loss;
    double error; // The distance from the posterior's mean to the truth, summed over related pairs.
} kg_shift_score;

// The cross-entropy against labels shared bilinearly around the truth, plus `error_weight` times
// the error, summed over posterior[count][KG_LABELS]. Fills the slope for kg_cfgrbm_backward.
kg_shift_score kg_shift_loss(const float *posterior, const kg_shift *truth, int count,
                             float error_weight, float *score_gradient);
