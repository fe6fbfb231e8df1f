#include "models/velocity/loss.h"

#include "common/numbers.h"
#include "models/velocity/model.h"

#include <math.h>

// Rounds off the error's corner at zero, in pixels.
static const float SOFTNESS = 0.01f;

static float label_u(int label) {
    return (float)(label % KG_SHIFTS - KG_LARGEST_SHIFT);
}

static float label_v(int label) {
    int row = label / KG_SHIFTS;
    return (float)(row - KG_LARGEST_SHIFT);
}

static float label_share(int label, const kg_shift *truth) {
    if (!truth->related)
        return 1.0f / KG_LABELS;
    float u = kg_clampf(truth->u, -KG_LARGEST_SHIFT, KG_LARGEST_SHIFT);
    float v = kg_clampf(truth->v, -KG_LARGEST_SHIFT, KG_LARGEST_SHIFT);
    return kg_clampf(1 - fabsf(u - label_u(label)), 0, 1) *
           kg_clampf(1 - fabsf(v - label_v(label)), 0, 1);
}

kg_shift_score kg_shift_loss(const float *posterior, const kg_shift *truth, int count,
                             float error_weight, float *score_gradient) {
    kg_shift_score score = {0};
    for (int n = 0; n < count; n++, truth++, posterior += KG_LABELS, score_gradient += KG_LABELS) {
        float u = 0, v = 0;
        for (int l = 0; l < KG_LABELS; l++) {
            u += posterior[l] * label_u(l);
            v += posterior[l] * label_v(l);
        }
        float du = u - truth->u, dv = v - truth->v, pull = 0;
        if (truth->related) {
            float error = sqrtf(du * du + dv * dv + SOFTNESS * SOFTNESS);
            score.error += error;
            score.loss += error_weight * error;
            pull = error_weight / error;
        }
        for (int l = 0; l < KG_LABELS; l++) {
            float share = label_share(l, truth);
            if (share > 0)
                score.loss -= share * logf(posterior[l]);
            float lever = du * (label_u(l) - u) + dv * (label_v(l) - v);
            score_gradient[l] = posterior[l] * (1 + pull * lever) - share;
        }
    }
    return score;
}
