#include "models/velocity/pacing.h"

// After a repeat that stands in for a lost frame, things go twice as far. After padding they do
// not.
static const float CATCHING_UP = 1.5f;

static void note_repeat(kg_pacing *pacing, float distance) {
    bool pads = distance < CATCHING_UP * pacing->distance;
    if (!pads)
        pacing->cycle = 0;
    else if (pacing->counts_from_repeat)
        pacing->cycle = pacing->steps;
    pacing->counts_from_repeat = pads;
    pacing->steps = 0;
}

static void note_step(kg_pacing *pacing, const kg_motion *motion, bool moving) {
    if (motion->transition != KG_TRANSITION_MEASURED || !moving) {
        pacing->counts_from_repeat = false;
        pacing->steps = 0;
        return;
    }
    float distance = kg_field_distance(&motion->field);
    if (pacing->after_repeat)
        note_repeat(pacing, distance);
    pacing->distance = distance;
    pacing->steps = kg_min(pacing->steps + 1, 1 << 30);
    // A ratio such as 25 to 29.97 now and then makes a cycle one step longer.
    if (pacing->cycle && pacing->steps > pacing->cycle + 1) {
        pacing->cycle = 0;
        pacing->counts_from_repeat = false;
    }
}

double kg_pacing_interval(kg_pacing *pacing, const kg_motion *motion, bool moving, double time) {
    double since_last = time - pacing->time, since_original = time - pacing->original_time;
    bool repeats = motion->transition == KG_TRANSITION_DUPLICATE;
    if (!repeats) {
        note_step(pacing, motion, moving);
        pacing->original_time = time;
    }
    pacing->time = time;
    pacing->after_repeat = repeats;
    return pacing->cycle && moving ? since_last * (pacing->cycle + 1) / pacing->cycle
                                   : since_original;
}
