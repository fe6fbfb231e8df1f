#include "models/velocity/repeats.h"

#include "common/numbers.h"

#include <string.h>

// A repeat that was compressed again differs by up to this share of the step before it, and by
// more where a key frame falls on it. That is believed once the rhythm is known.
static const float REPEAT_SHARE = 0.05f, EXPECTED_REPEAT_SHARE = 0.3f;
// An encoder goes on refining a held picture, which can pass for movement in a few cells: but not
// of a pixel, or with more than this share of a real step's change.
static const float REFINING_DISTANCE = 1, REFINING_SHARE = 0.02f;

static int longest_hold(const kg_repeats *repeats) {
    int longest = 0;
    for (int i = 0; i < KG_COUNT(repeats->holds); i++)
        longest = kg_max(longest, repeats->holds[i]);
    return longest;
}

// Holds vary: 24 pictures shown as 60 frames last for two and three in turn.
static int most_repeats(const kg_repeats *repeats) {
    int longest = longest_hold(repeats);
    return longest ? longest + longest / 3 : kg_max(repeats->first_limit, 1);
}

void kg_repeats_forget(kg_repeats *repeats) {
    *repeats = (kg_repeats){.first_limit = repeats->first_limit};
}

static void note_step(kg_repeats *repeats, float distance, float change) {
    int *holds = repeats->holds;
    bool was_refining =
        repeats->distance < REFINING_DISTANCE && repeats->change < REFINING_SHARE * change;
    repeats->follows_freeze =
        repeats->change > 0 && (was_refining || repeats->unchanged > most_repeats(repeats));
    memmove(holds + 1, holds, sizeof repeats->holds - sizeof *holds);
    holds[0] = repeats->unchanged + 1;
    if (repeats->change == 0 || repeats->follows_freeze) // What follows may have another rhythm.
        memset(holds, 0, sizeof repeats->holds);
    repeats->distance = distance;
    repeats->change = change;
    repeats->unchanged = 0;
}

static float share_allowed(const kg_repeats *repeats, float distance) {
    bool is_expected = repeats->unchanged + 1 < kg_min(repeats->holds[0], repeats->holds[1]);
    if (distance >= REFINING_DISTANCE)
        return -1;
    if (distance > 0)
        return is_expected ? 2 * REPEAT_SHARE : REFINING_SHARE;
    return is_expected ? EXPECTED_REPEAT_SHARE : REPEAT_SHARE;
}

bool kg_is_repeat(kg_repeats *repeats, float distance, float change) {
    repeats->follows_freeze = false;
    bool is_unchanged =
        repeats->change > 0 && change <= share_allowed(repeats, distance) * repeats->change;
    if (is_unchanged && repeats->unchanged < most_repeats(repeats)) {
        repeats->unchanged++;
        return true;
    }
    if (is_unchanged && (distance == 0 || repeats->unchanged < repeats->first_limit))
        repeats->unchanged = kg_min(repeats->unchanged + 1, 1 << 20);
    else if (distance > 0)
        note_step(repeats, distance, change);
    else
        kg_repeats_forget(repeats);
    return false;
}
