#include "models/velocity/wipes.h"

#include <stdlib.h>
#include <string.h>

enum { TONES = 256, FEWEST_STEPS = 3, FEWEST_LINES = 8 };

// In shares of the picture: where a wipe is first seen, and how far it may stray from an even pace.
static const float LATEST_START = 0.2f, UNEVENNESS = 0.08f;
static const float ROUGH_WAKE = 0.35f; // Of the novelty at the seam.

// The picture's samples as lines that lie across an axis.
typedef struct {
    int first, count, step; // Of the lines.
    int length, stride;     // Within each.
} lines;

static lines lines_across(const kg_sketch *sketch, int axis) {
    kg_bounds p = sketch->picture;
    int first = p.top * sketch->columns + p.left, width = p.right - p.left,
        height = p.bottom - p.top;
    return axis ? (lines){first, height, sketch->columns, width, 1}
                : (lines){first, width, 1, height, sketch->columns};
}

// The least value that `share` of them do not exceed.
static int quantile(const uint8_t *values, int count, float share) {
    int low = 0, high = TONES - 1;
    while (low < high) {
        int middle = (low + high) / 2, below = 0;
        for (int i = 0; i < count; i++)
            below += values[i] <= middle;
        if ((float)below < share * (float)count)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A seam is a line that changed along most of its length, and far more than most lines did.
static float find_seam(lines across, const kg_sketch *now, const kg_sketch *before) {
    uint8_t changes[KG_SKETCH_SIDE], line[KG_SKETCH_SIDE];
    int most = 0;
    for (int i = 0; i < across.count; i++) {
        int changed = 0;
        for (int k = 0, at = across.first + i * across.step; k < across.length;
             k++, at += across.stride) {
            line[k] = (uint8_t)abs(now->tones[at] - before->tones[at]);
            changed += line[k] > 0;
        }
        changes[i] =
            4 * changed < 3 * across.length ? 0 : (uint8_t)quantile(line, across.length, 0.25f);
        most = changes[i] > changes[most] ? i : most;
    }
    bool stands_out = across.count >= FEWEST_LINES &&
                      changes[most] > 1 + 3 * quantile(changes, across.count, 0.6f);
    return stands_out ? ((float)most + 0.5f) / (float)across.count : 0;
}

// The edge of a lorry is a seam too, but one side of it moves at its pace.
static bool is_carried(lines across, const float *flow, float seam, float pace) {
    int sure[2] = {0}, alike[2] = {0};
    for (int i = 0; i < across.count; i++) {
        float offset = (float)i + 0.5f - seam * (float)across.count;
        for (int k = 0; k < across.length && fabsf(offset) > 1.5f; k++) {
            float along =
                flow[across.first + i * across.step + k * across.stride] / (float)across.count;
            sure[offset > 0] += !isnan(along);
            alike[offset > 0] += fabsf(along - pace) < 0.35f * fabsf(pace);
        }
    }
    return 4 * alike[0] > sure[0] + 8 || 4 * alike[1] > sure[1] + 8;
}

// A wipe leaves a shot behind it, which its vectors explain. What sweeps past too fast to be
// followed does not.
static bool has_rough_wake(lines across, const int8_t *novelty, float seam, float pace) {
    const float blur = 2.5f; // Samples over which the seam's own novelty spreads.
    float at_seam = 0, wake = 0, wake_lines = 0;
    for (int i = 0; i < across.count; i++) {
        float behind = (seam * (float)across.count - (float)i - 0.5f) * copysignf(1, pace);
        int sum = 0;
        for (int k = 0; k < across.length; k++)
            sum += abs(novelty[across.first + i * across.step + k * across.stride]);
        if (fabsf(behind) < 1.5f)
            at_seam = kg_larger(at_seam, (float)sum);
        if (behind > fabsf(pace) * (float)across.count + blur) {
            wake += (float)sum;
            wake_lines++;
        }
    }
    return wake > ROUGH_WAKE * at_seam * wake_lines;
}

// Whether most seams since the one so many steps ago lie on the way from it to the newest.
static bool is_steady(const float *seams, int steps) {
    int on_the_way = 0;
    for (int i = 0; i <= steps; i++) {
        float expected = seams[0] + (seams[steps] - seams[0]) * (float)i / (float)steps;
        on_the_way += seams[i] > 0 && fabsf(seams[i] - expected) < UNEVENNESS;
    }
    return on_the_way >= FEWEST_STEPS && 3 * on_the_way > 2 * (steps + 1);
}

static kg_wipe wipe_along(float *seams, lines across, const float *flow, const int8_t *novelty) {
    for (int steps = KG_LONGEST_TRANSITION - 1; seams[0] > 0 && steps >= FEWEST_STEPS - 1;
         steps--) {
        float pace = (seams[0] - seams[steps]) / (float)steps;
        float start = pace > 0 ? seams[steps] : 1 - seams[steps];
        if (seams[steps] == 0 || start > LATEST_START ||
            fabsf(pace) * KG_LONGEST_TRANSITION < 0.6f || !is_steady(seams, steps) ||
            has_rough_wake(across, novelty, seams[0], pace))
            continue;
        if (!is_carried(across, flow, seams[0], pace))
            return (kg_wipe){steps + 1, pace > 0 ? seams[0] : 1 - seams[0]};
        memset(seams, 0, sizeof *seams * KG_LONGEST_TRANSITION);
    }
    return (kg_wipe){0};
}

kg_wipe kg_follow_wipe(kg_seams *history, const kg_sketch *now, const kg_sketch *before,
                       const kg_sketch_flow *flow) {
    kg_wipe longest = {0};
    for (int axis = 0; axis < 2; axis++) {
        float *seams = history->seams[axis];
        memmove(seams + 1, seams, sizeof *seams * (KG_LONGEST_TRANSITION - 1));
        lines across = lines_across(now, axis);
        seams[0] = find_seam(across, now, before);
        kg_wipe wipe = wipe_along(seams, across, flow->along[axis], now->novelty);
        longest = wipe.steps > longest.steps ? wipe : longest;
    }
    return longest;
}
