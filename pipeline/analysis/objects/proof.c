// Whether something travels. Its vectors must add up to a fairly straight way, or to growth, and
// its box must go with them: water has vectors and stays put. It must also hide what is behind it,
// which shadows and pools of light do not.
#include "pipeline/analysis/objects/track.h"

enum { SIDE_SAMPLES = 8, DETAIL_SAMPLES = 24 };

static const float PROOF_SECONDS = 8; // In which a step fades.

static const float STRAIGHT = 0.7f;  // The distance gone, over the length of the way.
static const float FOLLOWING = 0.3f; // The same for its box, over its vectors.
static const float LEFT_BEHIND = 0.25f;
static const float PACE = 0.7f; // Of its vectors, that its front must keep.
static const float GROWTH_WORTH = 4;
// In multiples of `min_travel`: before its box must follow, and when it is a stream if not.
static const float GRACE = 1.5f;
static const float STREAM = 4;
// How many more of those each doubt asks for.
static const float RESTLESS_DOUBT = 5;
static const float WAS_THERE_DOUBT = 1.5f;
static const float FAINT_DOUBT = 2;
static const float PLAIN_EVIDENCE = 0.65f;
// Shares of the time: of vectors against the usual way, and of any vectors.
static const float FULL_SWAY = 0.0067f;
static const float BUSY_ROAD = 0.3f;
// Fine detail. Compression leaves about half of what is under a shadow.
static const float CHANGED = 4; // Squared standard deviations.
static const float MOST_DETAIL = 0.05f;
static const float DETAIL_SECONDS = 0.5f;
static const float MOST_SHOWN = 0.3f;
static const float TEXTURE_NOISE = 0.005f;
static const float LEAST_DETAIL = 1.5e-4f;

// From 0 to 1, at an index of the raster.
static float sway_at(const kg_tracker *tracker, int pixel) {
    int stride = tracker->view.raster.stride;
    float sway = tracker->cues->sway[kg_cue_cell(tracker->cues, pixel % stride, pixel / stride)];
    return kg_smaller(sway / FULL_SWAY, 1);
}

// A lone branch can have nothing but calm around it.
static float restlessness_within(const kg_tracker *tracker, kg_box box) {
    kg_point quarter = kg_point_scaled(kg_box_size(box), 0.25f);
    float sum = 0;
    for (int y = 1; y <= 3; y++)
        for (int x = 1; x <= 3; x++)
            sum += sway_at(tracker,
                           kg_raster_index(&tracker->view.raster, box.left + quarter.x * (float)x,
                                           box.top + quarter.y * (float)y));
    return sum / 9;
}

// The most restless side is left out, since that may be where it came from.
static float restlessness_around(const kg_tracker *tracker, kg_box box) {
    const kg_raster *raster = &tracker->view.raster;
    const kg_scene_planes *known = &tracker->memory->recalled;
    float spill = 1.5f * KG_CELL / (float)raster->scale, sum = 0, most = 0;
    for (int side = 0; side < 4; side++) {
        float stir = 0;
        for (int s = 0; s < SIDE_SAMPLES; s++) {
            kg_box ring = kg_box_grown(box, s % 2 ? spill + 6 : spill);
            kg_point size = kg_box_size(ring);
            float along = ((float)s + 0.5f) / SIDE_SAMPLES, across = (float)(side & 1);
            int i = kg_raster_index(raster, ring.left + size.x * (side & 2 ? along : across),
                                    ring.top + size.y * (side & 2 ? across : along));
            float youth = kg_larger(1 - known->age[i] / KG_YOUNG_MEMORY, 0);
            stir += kg_smaller(sway_at(tracker, i) + 3 * kg_larger(known->stir[i] - BUSY_ROAD, 0) +
                                   2 * youth * known->stir[i],
                               1);
        }
        sum += stir;
        most = kg_larger(most, stir);
    }
    return kg_smaller(2 * (sum - most) / (3 * SIDE_SAMPLES), 1);
}

// A pixel against its neighbours, as a share of their brightness, which light does not change.
static float detail_at(const float *pixel, int stride) {
    float around = (pixel[-2] + pixel[2] + pixel[-2 * stride] + pixel[2 * stride]) / 4;
    return kg_clampf((*pixel - around) / (around + 8), -MOST_DETAIL, MOST_DETAIL);
}

// Regresses the frame's fine detail on the memory's.
static void look_through(const kg_tracker *tracker, kg_tracklet *track) {
    const kg_scene_pixels *scene = tracker->memory;
    kg_proof *proof = &track->proof;
    kg_box box =
        kg_box_common(track->sighting.box, kg_box_grown(kg_raster_box(&tracker->view.raster), -2));
    int label = kg_track_label(tracker, track);
    int gap = 1 + (int)sqrtf((float)track->sighting.area) / DETAIL_SAMPLES;
    float kept = 1 - kg_rate_for(tracker, DETAIL_SECONDS);
    // The small constants keep the sums from fading into denormals, which are slow.
    proof->pixels = proof->pixels * kept + 1e-9f;
    proof->own_detail = proof->own_detail * kept + 1e-9f;
    proof->texture = proof->texture * kept + 1e-9f;
    proof->shown_through = proof->shown_through * kept + 1e-9f;
    for (int y = (int)box.top; y < (int)box.bottom; y += gap)
        for (int x = (int)box.left; x < (int)box.right; x += gap) {
            int i = y * scene->stride + x;
            // Where a shadow is plain from one pixel, that is nobody's.
            int owner = tracker->view.labels[i];
            if ((owner && owner != label) || scene->recalled.age[i] == 0 ||
                scene->distance[i] < CHANGED)
                continue;
            float remembered = detail_at(scene->recalled.mean.y + i, scene->stride);
            proof->texture += remembered * remembered;
            float now = detail_at(scene->frame.y + i, scene->stride);
            proof->shown_through += remembered * now;
            proof->own_detail += (now - remembered) * (now - remembered);
            proof->pixels++;
        }
}

static void add_step(const kg_tracker *tracker, kg_tracklet *track) {
    kg_proof *proof = &track->proof;
    float rate = kg_rate_for(tracker, PROOF_SECONDS), kept = 1 - rate;
    float length = kg_point_length(track->step);
    if (track->has_vectors)
        length += 0.3f * (track->votes.length / track->votes.weight - length);
    proof->travel = kg_point_scaled(
        kg_point_plus(proof->travel, kg_point_plus(track->step, (kg_point){1e-9f, 1e-9f})), kept);
    proof->grown = (proof->grown + track->growth + 1e-9f) * kept;
    proof->wandered = (proof->wandered + length + 1e-9f) * kept;
    kg_box box = track->sighting.box;
    proof->start =
        kg_box_about(kg_point_towards(kg_box_centre(proof->start), kg_box_centre(box), rate),
                     kg_point_towards(kg_box_size(proof->start), kg_box_size(box), rate));
}

// How far a box has gone the way of its vectors.
typedef struct {
    float centre;
    float stretch; // How much of that one side alone could account for.
    bool is_entering;
} advance;

static advance advance_of(const kg_tracker *tracker, const kg_tracklet *track) {
    const kg_proof *proof = &track->proof;
    kg_point way = kg_point_scaled(proof->travel, 1 / (kg_point_length(proof->travel) + 1e-6f));
    kg_box box = track->sighting.box, frame = kg_raster_box(&tracker->view.raster);
    kg_point moved = kg_point_minus(kg_box_centre(box), kg_box_centre(proof->start)),
             grown = kg_point_minus(kg_box_size(box), kg_box_size(proof->start));
    kg_box behind = kg_box_moved(box, kg_point_scaled(way, -3));
    return (advance){moved.x * way.x + moved.y * way.y,
                     (fabsf(way.x * grown.x) + fabsf(way.y * grown.y)) / 2,
                     fabsf(way.x) > fabsf(way.y) ? behind.left < 0 || behind.right > frame.right
                                                 : behind.top < 0 || behind.bottom > frame.bottom};
}

// By both its vectors and its box.
static float distance_gone(const kg_tracker *tracker, kg_tracklet *track, advance box) {
    kg_proof *proof = &track->proof;
    float travel = kg_point_length(proof->travel), least = tracker->settings.min_travel;
    float stretch = kg_larger(box.stretch - fabsf(proof->grown), 0);
    // A patch of water can spread by chance, but seldom at just the speed of its vectors.
    float lead = box.centre + box.stretch;
    bool keeps_pace =
        proof->restlessness < KG_CALM && lead > PACE * travel && lead * PACE * PACE < travel;
    float doubt = kg_smaller(proof->restlessness + (float)proof->was_there, 1);
    bool is_emerging = keeps_pace || (box.is_entering && !proof->was_there);
    float along = box.centre + stretch * (is_emerging ? 0.3f : -0.7f * doubt);
    bool is_straight = travel > STRAIGHT * proof->wandered, follows = along > FOLLOWING * travel;
    bool swells = fabsf(proof->grown) > kg_larger(proof->wandered, 0.7f);
    proof->is_straight =
        swells || (is_straight && travel > 0.7f && (follows || travel < GRACE * least));
    float gone = is_straight && follows ? kg_smaller(travel, 1.5f * along) : 0;
    float swelled =
        (kg_box_longer_side(track->sighting.box) - kg_box_longer_side(proof->start)) / 2;
    if (swelled * proof->grown > 0)
        gone += GROWTH_WORTH * kg_clampf(fabsf(proof->grown) - travel / 3, 0, fabsf(swelled));
    return gone;
}

// Each reason for doubt asks for more, and counts for less as the track lasts.
static float distance_needed(const kg_tracker *tracker, const kg_tracklet *track) {
    const kg_proof *proof = &track->proof;
    float youth = kg_clampf(2 - track->age / 1.2f, 0, 1);
    float doubts =
        RESTLESS_DOUBT * proof->restlessness * kg_clampf(1.5f - track->age / 4, 0.3f, 1) +
        WAS_THERE_DOUBT * (float)proof->was_there * youth +
        FAINT_DOUBT * (1 - proof->strength) * kg_larger(youth, 0.3f);
    return tracker->settings.min_travel * (1 + doubts);
}

void kg_track_weigh_proof(const kg_tracker *tracker, kg_tracklet *track) {
    kg_proof *proof = &track->proof;
    float strength = track->sighting.strength / (float)track->sighting.area / PLAIN_EVIDENCE;
    proof->strength +=
        (kg_smaller(strength, 1) - proof->strength) / (float)kg_min(track->sightings + 1, 8);
    proof->restlessness = kg_larger(restlessness_around(tracker, track->sighting.box),
                                    restlessness_within(tracker, track->sighting.box));
    look_through(tracker, track);
    if (!track->sightings)
        return;
    // Specks that happen to touch prove nothing.
    if (!track->id && (float)track->sighting.largest < 0.7f * tracker->found->least_area) {
        kg_proof_restart(proof, track->sighting.box);
        return;
    }
    // At first it is found to reach further and further, which is not to have moved.
    if (track->is_setting_off &&
        proof->wandered + fabsf(proof->grown) < tracker->settings.min_travel / 3)
        proof->start = kg_box_moved(kg_box_grown(track->sighting.box, -proof->grown),
                                    kg_point_scaled(proof->travel, -1));
    add_step(tracker, track);
    advance box = advance_of(tracker, track);
    float travel = kg_point_length(proof->travel);
    proof->is_stream = travel > STREAM * tracker->settings.min_travel &&
                       box.centre + box.stretch < LEFT_BEHIND * travel;
    proof->outruns_vectors = box.centre + box.stretch > 3 * travel + tracker->settings.min_travel;
    float promise = distance_gone(tracker, track, box) / distance_needed(tracker, track);
    if (proof->is_heir && proof->restlessness < KG_CALM)
        promise = 1;
    proof->promise =
        kg_larger(kg_smaller(promise, KG_FULL_PROMISE), proof->promise - tracker->interval);
}

bool kg_proof_is_sheer(const kg_proof *proof) {
    return proof->shown_through > MOST_SHOWN * proof->texture + 10 * TEXTURE_NOISE;
}

bool kg_proof_is_solid(const kg_proof *proof) {
    float most = proof->outruns_vectors ? MOST_SHOWN / 3 : MOST_SHOWN;
    return proof->shown_through < most * proof->texture + TEXTURE_NOISE &&
           proof->own_detail >= LEAST_DETAIL * proof->pixels;
}

void kg_proof_restart(kg_proof *proof, kg_box box) {
    proof->start = box;
    proof->travel = (kg_point){0, 0};
    proof->grown = proof->wandered = proof->promise = 0;
    proof->is_straight = proof->is_stream = proof->is_heir = false;
}
