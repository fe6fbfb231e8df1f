#include "models/velocity/cuts.h"

#include <stdlib.h>

// At a hard cut the vectors fit badly and are in doubt, and one of the two to a high degree.
static const float SOME_MISFIT = 0.2f, HIGH_MISFIT = 0.52f, SOME_DOUBT = 0.68f, HIGH_DOUBT = 0.9f;
static const float LEAST_RISE = 0.11f; // Of the misfit, over what is usual in the shot.
static const float CALM_MISFIT = 0.06f;
// Sketches that correlate more than the first show one view, and less than the second, two.
static const float ALIKE = 0.65f, UNLIKE = 0.38f;
// Of a picture's area: less than the first with structure is blank, and the second shows a scene.
static const float BLANK = 0.1f, SCENE = 0.35f;
// The evidence that a blend needs: if it has looked like a dissolve all along; if nothing is left
// of the old view, as a passer-by would have left something; and otherwise.
static const float LIKELY_BLEND = 0.31f, WHOLE_BLEND = 0.36f, SURE_BLEND = 0.62f;
static const float STILL_BLENDING = 0.5f; // What is unexplained over its later half.
// A dissolve may have as little persistence as the first. Large movers give less than the second.
static const float SOME_PERSISTENCE = 0.15f, HIGH_PERSISTENCE = 0.27f;
static const float FLASH_LEVELS = 40; // No dissolve changes the light so much in a step.
// A wipe is a cut once it has got so far, with so much unexplained and so small a detour.
static const float WIPED = 0.6f, LEAST_WIPING = 0.2f, MOST_DETOUR = 0.2f, WIPING_MISFIT = 0.24f;
enum { RING = KG_LONGEST_TRANSITION + 1, LONGEST_FLASH = 4 };

static const kg_sketch *sketch_ago(const kg_cut_history *history, int steps) {
    return kg_sketch_ago(&history->sketches, steps);
}

// How the tones have changed in their places, in grey levels over the whole picture.
typedef struct {
    float brighter, darker;
    float same; // The share that have not.
} tone_change;

static tone_change tones_since(const kg_cut_history *history, int steps) {
    const kg_sketch *now = sketch_ago(history, 0), *then = sketch_ago(history, steps);
    int brighter = 0, darker = 0, same = 0, samples = now->columns * now->rows;
    for (int i = 0; i < samples; i++) {
        int change = now->tones[i] - then->tones[i];
        brighter += change > 1 ? change : 0;
        darker -= change < -1 ? change : 0;
        same += abs(change) <= 1;
    }
    float each = 1 / (float)samples;
    return (tone_change){(float)brighter * each, (float)darker * each, (float)same * each};
}

static bool is_light_steady(tone_change change, float levels) {
    return fabsf(change.brighter - change.darker) < levels;
}

// A new slide leaves the light, and much of the picture, as they were. Unlike a further line of the
// same slide, or a lamp, it takes away as well as adding.
static bool is_like_new_slide(tone_change change) {
    return change.same > 0.3f && is_light_steady(change, 12) &&
           kg_smaller(change.brighter, change.darker) >
               0.1f * kg_larger(change.brighter, change.darker);
}

static float best_likeness(const kg_cut_history *history, int steps) {
    return fmaxf(kg_sketches_likeness(&history->sketches, steps),
                 kg_sketches_likeness_in_place(&history->sketches, steps));
}

// To the picture of so many steps ago and the few before it. A pan or a shake is undone only to the
// nearest sample, which makes any one likeness waver. NaN if that picture has left the view.
static float mean_likeness(const kg_cut_history *history, int steps) {
    float mean = kg_sketches_likeness(&history->sketches, steps);
    for (int more = 1; more < 4 && steps + more < history->in_shot; more++) {
        float likeness = kg_sketches_likeness(&history->sketches, steps + more);
        mean += isnan(likeness) ? 0 : (likeness - mean) / (float)(more + 1);
    }
    return mean;
}

// Whether the view is that from just before the one so many steps ago, which was then a flash.
static bool has_returned(const kg_cut_history *history, int steps) {
    for (int i = steps + 1; i <= steps + LONGEST_FLASH && i < history->in_shot; i++)
        if (best_likeness(history, i) > ALIKE)
            return true;
    return false;
}

static bool is_hard_cut(const kg_cut_history *history) {
    const kg_sketch *now = sketch_ago(history, 0), *last = sketch_ago(history, 1);
    float rise = now->misfit - history->usual_misfit;
    if (rise < CALM_MISFIT || kg_smaller(now->coverage, last->coverage) < BLANK / 3)
        return false;
    tone_change change = tones_since(history, 1);
    bool is_doubtful = now->doubt > SOME_DOUBT, is_steady = is_light_steady(change, 25);
    bool was_held = history->in_shot > 2 && last->unchanged > 0.5f; // A first frame tells nothing.
    if (is_doubtful && rise > LEAST_RISE && was_held && is_like_new_slide(change))
        return true;
    if (has_returned(history, 1))
        return false;
    float likeness = best_likeness(history, 1);
    // Smooth pictures fit each other fairly well, and so does a close-up. There it counts that a
    // calm view is gone.
    if (history->usual_misfit < kg_larger(CALM_MISFIT, rise / 4) && is_steady &&
        likeness < UNLIKE * (is_doubtful || rise > LEAST_RISE ? 0.6f : 0.25f))
        return true;
    // A jolt defeats the vectors too, but leaves the view alike. So does a flash, though less.
    return is_doubtful && rise > LEAST_RISE && now->misfit > SOME_MISFIT &&
           (now->misfit > HIGH_MISFIT || now->doubt > HIGH_DOUBT) &&
           likeness < (is_steady ? ALIKE : UNLIKE);
}

// The steps back to the faintest picture of so many, if that is far fainter than at either end.
static int steps_to_faintest(const kg_cut_history *history, int steps) {
    int faintest = 0;
    for (int i = 1; i <= steps; i++)
        faintest = sketch_ago(history, i)->contrast < sketch_ago(history, faintest)->contrast
                       ? i
                       : faintest;
    float ends = kg_larger(sketch_ago(history, 0)->contrast, sketch_ago(history, steps)->contrast);
    return sketch_ago(history, faintest)->contrast < 0.3f * ends ? faintest : 0;
}

// Whether the view of so many steps ago has been replaced, other than by motion. Things that pass
// close by replace it too, but their tones come and go, and their vectors fit badly.
static kg_cut_kind blend_over(const kg_cut_history *history, int steps) {
    bool expected = history->persisting > kg_max(4, steps / 3);
    // Two slides are laid out alike.
    bool is_slide = expected && sketch_ago(history, 0)->unchanged > 0.8f &&
                    is_like_new_slide(tones_since(history, steps));
    float likeness = kg_sketches_likeness(&history->sketches, steps);
    if (!(likeness < (is_slide ? 0.8f : UNLIKE)) || has_returned(history, steps))
        return KG_NO_CUT;
    bool fades = steps_to_faintest(history, steps) > 0;
    if (!fades && !is_light_steady(tones_since(history, 1), FLASH_LEVELS))
        return KG_NO_CUT;
    // What hid the view and has left is long over.
    if (!fades &&
        !(kg_sketches_unexplained(&history->sketches, kg_divide_up(steps, 2)) > STILL_BLENDING))
        return KG_NO_CUT;
    float misfit = 0;
    for (int i = 0; i < steps; i++)
        misfit += sketch_ago(history, i)->misfit / (float)steps;
    float blending = kg_sketches_unexplained(&history->sketches, steps) - misfit -
                     (fades ? 0 : 3 * kg_sketches_detour(&history->sketches, steps));
    blending -=
        3 / sqrtf((float)kg_sketches_shared(&history->sketches, steps)); // What chance can give.
    float needed = expected                         ? LIKELY_BLEND
                   : fades || likeness < UNLIKE / 2 ? WHOLE_BLEND
                                                    : SURE_BLEND;
    return blending < needed ? KG_NO_CUT : fades ? KG_FADE : KG_DISSOLVE;
}

// A blank picture is passed over, so that a flash or a spell of darkness is no cut if the same
// scene returns. It is the reference only if no scene is remembered.
static kg_cut_kind find_blend(const kg_cut_history *history, int *steps) {
    static const int spans[] = {4, 8, 12, 16, 24, 32, KG_LONGEST_TRANSITION};
    int longest = history->in_shot - 1;
    if (longest < 1 || sketch_ago(history, 0)->coverage < SCENE)
        return KG_NO_CUT;
    for (int i = 0; i < KG_COUNT(spans) && (!i || spans[i - 1] < longest); i++) {
        *steps = kg_min(spans[i], longest);
        bool is_scene = sketch_ago(history, *steps)->coverage >= SCENE;
        kg_cut_kind kind = is_scene && *steps >= 3 ? blend_over(history, *steps) : KG_NO_CUT;
        if (kind)
            return kind;
    }
    for (*steps = 1; *steps <= longest && sketch_ago(history, *steps)->coverage < SCENE;)
        ++*steps;
    if (*steps <= longest)
        return KG_NO_CUT;
    for (*steps = 1; *steps <= longest; ++*steps)
        if (sketch_ago(history, *steps)->coverage < BLANK)
            return kg_sketches_unexplained(&history->sketches, *steps) > 0.8f ? KG_FADE : KG_NO_CUT;
    return KG_NO_CUT;
}

static bool is_fading(const kg_cut_history *history) {
    return history->in_shot > 3 &&
           sketch_ago(history, 1)->contrast < 0.8f * sketch_ago(history, 2)->contrast &&
           sketch_ago(history, 2)->contrast < 0.9f * sketch_ago(history, 3)->contrast;
}

// A fade began where the contrast began to fall.
static int length_of_fade(const kg_cut_history *history, int steps) {
    steps = kg_max(steps_to_faintest(history, steps), 1);
    while (steps + 1 < history->in_shot && (sketch_ago(history, steps + 1)->contrast >
                                                1.02f * sketch_ago(history, steps)->contrast ||
                                            sketch_ago(history, steps)->coverage < BLANK))
        steps++;
    return steps;
}

// A dissolve began where the pictures, going back, cease to grow less like this one.
static int length_of_dissolve(const kg_cut_history *history, int most) {
    float least = mean_likeness(history, most);
    int steps = 1;
    while (steps < most && kg_sketches_likeness(&history->sketches, steps) > least + 0.04f)
        steps++;
    return steps;
}

// Legs that cross a narrow picture have a seam too, but their vectors fit badly. So do those of a
// very quick wipe, which then explain little.
static bool has_wiped(const kg_cut_history *history, int steps) {
    const kg_sketches *sketches = &history->sketches;
    float least = sketch_ago(history, 0)->misfit < WIPING_MISFIT ? LEAST_WIPING : SURE_BLEND;
    return steps < history->in_shot && kg_sketches_likeness(sketches, steps) < ALIKE &&
           kg_sketches_unexplained(sketches, steps) > least &&
           kg_sketches_detour(sketches, steps) < MOST_DETOUR;
}

static kg_edit find_cut(const kg_cut_history *history, kg_wipe wipe) {
    if (history->under_way)
        return (kg_edit){0};
    if (wipe.progress > WIPED && has_wiped(history, wipe.steps))
        return (kg_edit){KG_WIPE, .steps = wipe.steps};
    if (wipe.steps && wipe.progress <= WIPED)
        return (kg_edit){0};
    if (!wipe.steps && is_hard_cut(history))
        return is_fading(history) ? (kg_edit){KG_FADE, .steps = length_of_fade(history, 1)}
                                  : (kg_edit){KG_HARD_CUT, .steps = 1};
    int steps = 0;
    kg_cut_kind kind = find_blend(history, &steps);
    if (kind == KG_FADE)
        return (kg_edit){kind, .steps = length_of_fade(history, steps)};
    if (kind && wipe.steps)
        return (kg_edit){KG_WIPE, .steps = wipe.steps};
    return kind ? (kg_edit){kind, .steps = length_of_dissolve(history, steps)} : (kg_edit){0};
}

static void note_change(kg_cut_history *history, kg_wipe wipe) {
    bool fades_in = history->under_way == KG_FADE &&
                    sketch_ago(history, 0)->contrast > 1.02f * sketch_ago(history, 1)->contrast;
    float persistence = kg_sketches_persistence(&history->sketches);
    history->persisting = persistence > SOME_PERSISTENCE ? kg_min(history->persisting + 1, RING)
                                                         : history->persisting * 2 / 3;
    bool shows = wipe.steps || fades_in ||
                 persistence > (history->under_way ? SOME_PERSISTENCE : HIGH_PERSISTENCE);
    history->steady = shows ? 0 : kg_min(history->steady + 1, RING);
    bool goes_on = shows || ((history->changing || history->under_way) &&
                             history->steady <= KG_LINGERING_STEPS);
    history->changing = goes_on ? kg_min(history->changing + 1, RING) : 0;
    history->is_wiping = goes_on && (wipe.steps || history->is_wiping);
    if (history->under_way && (!goes_on || history->in_shot > KG_LONGEST_TRANSITION / 2)) {
        history->under_way = KG_NO_CUT;
        history->in_shot =
            kg_min(history->in_shot, 1 + KG_LINGERING_STEPS); // Those before were mixed.
    }
}

static void report_progress(const kg_cut_history *history, kg_edit *edit) {
    edit->is_ending = history->under_way;
    edit->in_progress = history->changing > 0;
    edit->is_certain = edit->is_ending || history->is_wiping;
}

bool kg_is_cut(kg_cut_history *history, kg_motion *motion, const kg_pyramid *now,
               const kg_pyramid *before) {
    history->in_shot = kg_min(history->in_shot + 1, RING);
    kg_sketch_flow flow;
    const kg_sketch *sketch =
        kg_sketches_add(&history->sketches, &flow, &motion->field, now, before ? before : now);
    motion->light = sketch->light;
    motion->edit = (kg_edit){0};
    if (!before)
        return false;
    kg_wipe wipe = kg_follow_wipe(&history->seams, sketch, sketch_ago(history, 1), &flow);
    note_change(history, wipe);
    motion->edit = find_cut(history, wipe);
    kg_cut_kind kind = motion->edit.kind;
    // A shot may be one frame long, but chaos that lasts is no run of cuts.
    history->usual_misfit +=
        (kind == KG_HARD_CUT ? 0.4f : 1) * (sketch->misfit - history->usual_misfit);
    if (kind) {
        history->in_shot = 1;
        history->under_way = kind == KG_HARD_CUT ? KG_NO_CUT : kind;
        history->steady = 0;
    }
    report_progress(history, &motion->edit);
    return kind != KG_NO_CUT;
}

void kg_cut_history_repeat(kg_cut_history *history, kg_motion *motion) {
    history->usual_misfit *= 0.8f; // A picture that is held for long is a calm shot.
    motion->light = 0;
    motion->edit = (kg_edit){0};
    report_progress(history, &motion->edit);
}
