#include "models/prediction/cadence.h"

#include "common/numbers.h"

#include <math.h>

// One stray duplicate must not outweigh many frames of modest gains.
static const float LARGEST_ADVANTAGE = 8;
// The dB that the model has in hand in unbroken motion, and owes after a pause, where wrongly
// expecting motion costs far more than wrongly expecting none.
static const float HEAD_START = 3;
// In unbroken motion it may also trail by this many standard errors, as it does after a few jolts.
static const float BAD_LUCK = 2;
// A frame that changes this many times more than the last makes all before it look still.
static const float SUDDEN = 100;
static const float LEAST_CHANGE = 0.1f;
enum { MEMORY = 32, PAUSE = 6 };

unsigned kg_cadence_append(unsigned pattern, float change, float change_before) {
    if (change < LEAST_CHANGE)
        return (pattern << 1 | 1) % KG_CADENCE_PATTERNS;
    return change > SUDDEN * change_before && change_before >= LEAST_CHANGE
               ? KG_CADENCE_PATTERNS - 2
               : (pattern << 1) % KG_CADENCE_PATTERNS;
}

bool kg_cadence_expects_repeat(const kg_cadence *cadence, unsigned pattern) {
    float seen = (float)cadence->seen[pattern];
    float head_start = (pattern & PAUSE) == PAUSE ? -HEAD_START : 0;
    if (!pattern)
        head_start = HEAD_START + BAD_LUCK * sqrtf(cadence->squares[pattern] * seen);
    return cadence->advantage[pattern] * seen + head_start < 0;
}

void kg_cadence_learn(kg_cadence *cadence, unsigned pattern, float advantage) {
    int seen = cadence->seen[pattern] = kg_min(cadence->seen[pattern] + 1, MEMORY);
    advantage = kg_clampf(advantage, -LARGEST_ADVANTAGE, LARGEST_ADVANTAGE);
    cadence->advantage[pattern] += (advantage - cadence->advantage[pattern]) / (float)seen;
    cadence->squares[pattern] += (advantage * advantage - cadence->squares[pattern]) / (float)seen;
}
