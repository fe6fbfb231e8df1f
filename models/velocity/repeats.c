#include "models/velocity/repeats.h"

#include "common/numbers.h"

#include <math.h>
#include <string.h>

// An encoder goes on refining a held picture, which can pass for movement, but not of a pixel. With
// less change than this, such movement is no step at all.
static const float REFINING_DISTANCE = 1, REFINING_CHANGE = 0.1f;
// A step that changes this many times more than those before it shows that they were noise.
static const float SUDDEN = 50;
// The most that a repeat changes, as a share of what the steps do: by whether it seems to move, and
// by whether the rhythm calls for a repeat.
static const float REPEAT_SHARES[2][2] = {{0.08f, 0.3f}, {0.06f, 0.15f}};

bool kg_is_encoder_noise(float distance, float change) {
    return distance < REFINING_DISTANCE && change < REFINING_CHANGE;
}

static int longest_hold(const kg_repeats *repeats) {
    int longest = 0;
    for (int i = 0; i < KG_COUNT(repeats->holds); i++)
        longest = kg_max(longest, repeats->holds[i]);
    return longest;
}

// Holds vary: 24 pictures shown as 60 frames last for two and three in turn.
static int most_repeats(const kg_repeats *repeats) {
    int longest = longest_hold(repeats);
    if (longest)
        return longest + longest / 3;
    // In a still scene each key frame flickers, which is not a picture being held until the next.
    return repeats->distance < REFINING_DISTANCE ? 1 : kg_max(repeats->first_limit, 1);
}

void kg_repeats_forget(kg_repeats *repeats) {
    *repeats = (kg_repeats){.first_limit = repeats->first_limit};
}

static void note_step(kg_repeats *repeats, float distance, float change) {
    int *holds = repeats->holds;
    bool was_refining = repeats->distance < REFINING_DISTANCE && SUDDEN * repeats->change < change;
    repeats->follows_freeze =
        repeats->change > 0 && (was_refining || repeats->unchanged > most_repeats(repeats));
    memmove(holds + 1, holds, sizeof repeats->holds - sizeof *holds);
    holds[0] = repeats->unchanged + 1;
    if (repeats->change == 0 || repeats->follows_freeze) // What follows may have another rhythm.
        memset(holds, 0, sizeof repeats->holds);
    repeats->distance = distance;
    repeats->change = holds[0] ? sqrtf(repeats->change * change) : change;
    repeats->unchanged = 0;
}

static float share_allowed(const kg_repeats *repeats, float distance) {
    bool is_expected = repeats->unchanged + 1 < longest_hold(repeats) &&
                       kg_max(repeats->holds[0], repeats->holds[1]) > 1;
    return distance < REFINING_DISTANCE ? REPEAT_SHARES[distance > 0][is_expected] : -1;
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
