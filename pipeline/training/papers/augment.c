#include "pipeline/training/papers/augment.h"

#include <string.h>

enum { KNOTS = 3, BLUR_PASSES = 4 };
// The most of each fault, for pixels from 0 to 1. A blur above a quarter would ring.
static const float FADE = 0.7f, GLARE = 0.2f, BLUR = 0.2f, GRAIN = 0.25f, GHOST = 0.2f;

// Smooth, so that one object can fade while another does not.
static void fill_field(float *field, int side, kg_random *random, float low, float high) {
    float knots[KNOTS][KNOTS];
    for (int i = 0; i < KNOTS * KNOTS; i++)
        knots[i / KNOTS][i % KNOTS] = kg_random_between(random, low, high);
    float step = (KNOTS - 1) / (float)side;
    for (int y = 0; y < side; y++) {
        int top = (int)((float)y * step);
        float down = (float)y * step - (float)top, row[KNOTS];
        for (int i = 0; i < KNOTS; i++)
            row[i] = knots[top][i] + down * (knots[top + 1][i] - knots[top][i]);
        for (int x = 0; x < side; x++) {
            int left = (int)((float)x * step);
            *field++ = row[left] + ((float)x * step - (float)left) * (row[left + 1] - row[left]);
        }
    }
}

static void diffuse(float *frame, const float *rates, int side, float *before) {
    memcpy(before, frame, sizeof(float) * side * side);
    for (int y = 1; y < side - 1; y++)
        for (int i = y * side + 1; i < (y + 1) * side - 1; i++)
            frame[i] += rates[i] * (before[i - 1] + before[i + 1] + before[i - side] +
                                    before[i + side] - 4 * before[i]);
}

void kg_augment(float *frames, const float *others, int count, int side, kg_random *random,
                float *scratch) {
    int area = side * side;
    float *gains = scratch, *rates = gains + area, *grain = rates + area, *spare = grain + area;
    float severity = kg_random_between(random, 0, 1);
    fill_field(gains, side, random, 1 - FADE * severity, 1 + GLARE * severity);
    fill_field(rates, side, random, 0, BLUR * severity);
    float coarseness = kg_random_between(random, 0, GRAIN);
    for (int i = 0; i < area; i++)
        grain[i] = kg_random_between(random, -coarseness, coarseness);
    float ghost = kg_random_between(random, -GHOST / 2, GHOST);
    for (int t = 0; t < count; t++, frames += area, others += area) {
        for (int pass = 0; pass < BLUR_PASSES; pass++)
            diffuse(frames, rates, side, spare);
        for (int i = 0; i < area; i++)
            frames[i] = frames[i] * gains[i] + grain[i] + ghost * others[i];
    }
}
