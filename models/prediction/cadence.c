#include "models/prediction/cadence.h"

#include "common/numbers.h"

// One stray duplicate must not outweigh many frames of modest gains.
static const float LARGEST_ADVANTAGE = 8;
// Unbroken motion starts with this many dB in hand.
static const float HEAD_START = 3;
enum { MEMORY = 32 };

bool kg_cadence_expects_repeat(const kg_cadence *cadence, unsigned pattern) {
    // Wrongly expecting motion after a pause costs far more than wrongly expecting none.
    if (!cadence->seen[pattern])
        return (pattern & 6) == 6;
    return cadence->advantage[pattern] + (pattern ? 0 : HEAD_START / cadence->seen[0]) < 0;
}

void kg_cadence_learn(kg_cadence *cadence, unsigned pattern, float advantage) {
    int seen = cadence->seen[pattern] = kg_min(cadence->seen[pattern] + 1, MEMORY);
    advantage = kg_clampf(advantage, -LARGEST_ADVANTAGE, LARGEST_ADVANTAGE);
    cadence->advantage[pattern] += (advantage - cadence->advantage[pattern]) / (float)seen;
}
