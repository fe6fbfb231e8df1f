// What a track is: an object, a candidate or a ghost, and so what the memory may learn from it.
#include "pipeline/analysis/objects/track.h"

// The remembered outline above which something still is a ghost.
static const float SURE_GHOST = 1.2f, LIKELY_GHOST = 0.8f;
static const float CANDIDATE_GHOST_SECONDS = 0.15f, OBJECT_GHOST_SECONDS = 1;
static const float ADVANCE_SECONDS = 0.3f; // Without a step, before a candidate has stopped.
static const float SUSPECT_SECONDS = 3, ARRIVAL_SECONDS = 8;
static const float PROMISING = 0.3f;
static const float BRIEF_SECONDS = 0.2f; // Anything younger needs the fullest proof.
static const float SWAYING_RANGE = 6;    // In multiples of `min_travel`.
static const float RESTLESS_AREAS = 8;
// With frames further apart than this, the memory would learn much of a passer before its proof.
static const float SLOW_INTERVAL = 0.15f;

// A ghost is the place that something has left. An object can end up on one, or on a shadow.
static bool is_ghost(const kg_tracker *tracker, kg_tracklet *track) {
    const kg_proof *proof = &track->proof;
    float outline = kg_remembered_outline(&track->sighting);
    float weight = outline > SURE_GHOST ? 1 : -INFINITY;
    if (track->id) {
        bool has_come_far = track->roamed > kg_box_longer_side(track->box);
        weight = kg_smaller(2.5f * (outline - (has_come_far ? SURE_GHOST : LIKELY_GHOST)), 1);
        weight = proof->shown_through > 0.5f * proof->texture + 0.05f ? 1 : weight;
    }
    // A plain thing before a busy scene has such an outline too, and may have no vectors.
    bool is_still =
        track->votes.movers < 0.2f * track->votes.pixels && (track->id || !track->has_shifted);
    track->ghostly = is_still ? kg_larger(track->ghostly + weight * tracker->interval, 0) : 0;
    bool is_advancing = !track->id && proof->is_straight && track->resting < ADVANCE_SECONDS;
    return !is_advancing &&
           track->ghostly > kg_larger(track->id ? OBJECT_GHOST_SECONDS : CANDIDATE_GHOST_SECONDS,
                                      1.5f * tracker->interval);
}

// Among leaves or waves, something small is likely to be one of them.
static float least_area_for(const kg_tracker *tracker, const kg_tracklet *track) {
    return tracker->found->least_area * (1 + RESTLESS_AREAS * track->proof.restlessness);
}

// A branch in a gust, or a patch of water, can pass for an object until it fails to get anywhere.
static void reconsider(const kg_tracker *tracker, kg_tracklet *track) {
    kg_proof *proof = &track->proof;
    kg_point gone = kg_point_minus(track->anchor, kg_box_centre(proof->start));
    track->roamed = kg_larger(track->roamed, kg_point_length(gone));
    bool swings_back = proof->restlessness > KG_CALM && !proof->is_straight &&
                       tracker->cues->age > 2 * KG_YOUNG_MEMORY;
    bool sways = (swings_back || (proof->restlessness > 0.5f && track->loitering > 1)) &&
                 (track->roamed < SWAYING_RANGE * tracker->settings.min_travel ||
                  track->area < least_area_for(tracker, track));
    // Where traffic never clears, the road is never learnt, and would stay a part of it for good.
    bool hides_road =
        kg_point_length(track->flowed) > SWAYING_RANGE * tracker->settings.min_travel &&
        track->sighting.trust < 0.3f * (float)track->sighting.area;
    if (!track->id || !(sways || hides_road || proof->is_stream))
        return;
    track->id = 0;
    track->roamed = proof->promise = 0;
    proof->is_heir = false;
    if (sways || hides_road)
        kg_proof_restart(proof, track->shown);
}

static bool has_proved_itself(const kg_tracker *tracker, const kg_tracklet *track) {
    bool is_due = track->sightings >= (tracker->interval > 2 * SLOW_INTERVAL ? 2 : 3) &&
                  track->age + 1e-3f >= tracker->settings.min_age;
    bool is_large =
        kg_smaller((float)track->sighting.largest, track->area) >= least_area_for(tracker, track);
    bool is_a_part = track->attached > 0 && track->alone <= KG_BRIEFLY_ALONE;
    bool may_be_ghost =
        track->ghostly > 0 ||
        (kg_remembered_outline(&track->sighting) > SURE_GHOST && !track->has_shifted);
    float needed = track->age + 1e-3f < BRIEF_SECONDS ? KG_FULL_PROMISE : 1;
    return track->proof.promise >= needed && is_due && is_large && !is_a_part && !may_be_ghost &&
           kg_proof_is_solid(&track->proof) && !tracker->is_mixed;
}

// Whether the memory has its picture at the place that it came from, as it has a parked car's.
static bool is_remembered(const kg_tracker *tracker, const kg_tracklet *track) {
    const kg_raster *raster = &tracker->view.raster;
    const float *now = tracker->view.frame.y, *remembered = tracker->memory->recalled.mean.y;
    kg_box box = track->sighting.box;
    kg_point travel = track->proof.travel;
    int label = kg_track_label(tracker, track);
    float here = 0, there = 0;
    for (int y = (int)box.top; y < (int)box.bottom; y += 2)
        for (int x = (int)box.left, i = y * raster->stride + x; x < (int)box.right; x++, i++) {
            if (tracker->view.labels[i] != label)
                continue;
            int from =
                kg_raster_index(raster, (float)x + 0.5f - travel.x, (float)y + 0.5f - travel.y);
            here += fabsf(now[i] - remembered[i]);
            there += fabsf(now[i] - remembered[from]);
        }
    return there < 0.5f * here && kg_remembered_outline(&track->sighting) > KG_CLEAN_OUTLINE / 2;
}

// The memory also holds whatever was there before a place had been seen without it.
static void find_false_memory(const kg_tracker *tracker, kg_tracklet *track, bool has_risen) {
    kg_proof *proof = &track->proof;
    bool is_suspect = track->age < SUSPECT_SECONDS && track->is_promising;
    track->false_memory = is_suspect && has_risen ? track->age + 2.5f * tracker->interval : 0;
    track->is_setting_off = false;
    if (!is_suspect || proof->restlessness >= KG_CALM)
        return;
    if (!proof->was_remembered && (proof->was_remembered = is_remembered(tracker, track)))
        track->false_memory = INFINITY;
    if (!(proof->was_there |= proof->was_remembered))
        return;
    float speed =
        kg_point_length(track->cruise) * tracker->interval * (float)tracker->view.raster.scale;
    track->is_setting_off =
        (speed < KG_CREEP_SPEED || proof->was_remembered) &&
        proof->wandered < 2 * tracker->settings.min_travel && tracker->memory->shake == 0 &&
        (proof->was_remembered || tracker->cues->age - track->age < KG_YOUNG_MEMORY);
    if (track->is_setting_off)
        track->false_memory = INFINITY;
}

// Something solid that has come to a quiet place is kept out of the memory for a while, in case it
// is only slow to prove itself.
static bool has_arrived(const kg_tracker *tracker, const kg_tracklet *track) {
    const kg_proof *proof = &track->proof;
    return tracker->cues->age > KG_YOUNG_MEMORY && track->age < ARRIVAL_SECONDS &&
           proof->restlessness < KG_CALM / 3 && proof->strength > 0.7f &&
           kg_proof_is_solid(proof) && kg_remembered_outline(&track->sighting) < KG_CLEAN_OUTLINE;
}

void kg_track_judge(kg_tracker *tracker, kg_tracklet *track) {
    const kg_proof *proof = &track->proof;
    reconsider(tracker, track);
    if (is_ghost(tracker, track) || track->resting > tracker->settings.settle) {
        track->verdict = KG_ABSORB;
        track->in_use = false;
        return;
    }
    if (!track->id && has_proved_itself(tracker, track))
        track->id = kg_track_identify(tracker, track);
    bool is_calm = proof->restlessness < KG_CALM;
    bool is_promising =
        track->id ||
        (!proof->is_stream && (proof->promise > PROMISING || (proof->is_straight && is_calm)));
    bool has_risen = is_promising && !track->is_promising;
    track->is_promising = is_promising;
    find_false_memory(tracker, track, has_risen);
    bool may_pass = track->sightings == 1 && tracker->interval > SLOW_INTERVAL && is_calm;
    track->verdict =
        is_promising || may_pass || has_arrived(tracker, track) ? KG_COVERED : KG_LEARN;
    if (is_promising && !track->id && tracker->cues->age < KG_YOUNG_MEMORY &&
        kg_proof_is_sheer(proof))
        track->verdict = KG_SHADED;
}
