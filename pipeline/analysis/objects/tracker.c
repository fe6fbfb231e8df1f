#include "pipeline/analysis/objects/tracker.h"

#include <string.h>

static const float TRAIL_SECONDS = 0.1f; // Between a trail's points.

// The seconds in which its box, velocity and appearance follow what is seen.
static const float AT_ONCE = 0.05f;
static const float GROWING = 0.08f;
static const float SHRINKING = 0.2f;
static const float IN_VIEW = 0.3f;
static const float IN_A_CROWD = 0.6f;
static const float SHRINKING_UNSEEN = 1.2f;
static const float LOOKS_UNSEEN = 2;
// Shares of its usual area.
static const float UNOBSCURED = 0.75f;
static const float MOST_SHED = 0.12f;
static const float GLIMPSE = 0.2f;
static const float LONGEST_GLIMPSE = 0.5f; // Seconds.
// Shares of `min_travel` that count as moving.
static const float STRIDE = 0.125f;
static const float FIRST_STRIDE = 0.4f;
static const float LONGEST_LOITER = 6; // Seconds.
// An heir has this share of its parent's area, or so many least areas, and is no sliver.
static const float HEIR_SHARE = 0.3f;
static const float HEIR_AREA = 25;
static const float HEIR_FILL = 0.15f;
static const float HEIR_SECONDS = 0.7f;

static const float FIRST_SECONDS = 0.15f;
static const float OLD_OUTLINE = 0.7f;

void kg_tracker_alloc(kg_tracker *tracker, kg_arena *arena, const kg_raster *raster,
                      const kg_object_settings *settings) {
    tracker->settings = *settings;
    tracker->settings.min_travel /= (float)raster->scale;
    tracker->view.raster = *raster;
    tracker->view.claims = kg_raster_plane(arena, raster, sizeof(uint16_t));
    tracker->view.labels = kg_raster_plane(arena, raster, sizeof(uint16_t));
    tracker->past_labels = kg_raster_plane(arena, raster, sizeof(uint16_t));
}

void kg_tracker_clear(kg_tracker *tracker) {
    const kg_raster *raster = &tracker->view.raster;
    memset(tracker->tracks, 0, tracker->slots * sizeof(kg_tracklet));
    memset(tracker->view.labels, 0, sizeof *tracker->view.labels * raster->stride * raster->height);
    tracker->slots = 0;
}

// One that has come away from an object was with it for a while, and has crossed what that did.
static void inherit(const kg_tracker *tracker, kg_tracklet *track, const kg_tracklet *parent) {
    float side = kg_box_longer_side(track->box);
    kg_proof_restart(&track->proof, track->box);
    track->proof.is_heir = track->area > kg_smaller(HEIR_SHARE * parent->area,
                                                    HEIR_AREA * tracker->found->least_area) &&
                           track->area > HEIR_FILL * side * side &&
                           kg_remembered_outline(&track->sighting) < KG_CLEAN_OUTLINE;
    if (!track->proof.is_heir)
        return;
    track->cruise = parent->cruise;
    track->roamed = parent->roamed;
    track->origin = kg_point_minus(
        track->origin, kg_point_scaled(track->cruise, kg_smaller(parent->age, HEIR_SECONDS)));
}

static void begin(const kg_tracker *tracker, kg_tracklet *track) {
    const kg_detection *sighting = &track->sighting;
    kg_box box = track->box = track->expected = sighting->box;
    track->origin = track->anchor = track->camp = kg_box_centre(box);
    track->area = (float)sighting->area;
    // One side of a candidate that is split keeps the proof of the whole.
    track->proof.start = kg_box_moved(box, kg_point_scaled(track->proof.travel, -1));
    track->proof.promise = 0;
    bool seems_old =
        tracker->cues->age < KG_YOUNG_MEMORY || kg_remembered_outline(sighting) > OLD_OUTLINE;
    track->proof.was_there =
        tracker->cues->age < FIRST_SECONDS || (seems_old && !kg_is_at_edge(tracker, box));
    if (2 * sighting->inherited >= sighting->area)
        inherit(tracker, track, &tracker->tracks[sighting->parent - 1]);
}

// One axis of the box. Its size follows slowly, so a part that is hidden for a while still counts.
static void follow_axis(float *low, float *high, float seen_low, float seen_high, float grow,
                        float shrink) {
    float size = *high - *low, seen = seen_high - seen_low;
    float centre = (*low + *high) / 2, middle = (seen_low + seen_high) / 2;
    size += (seen - size) * (seen > size ? grow : shrink);
    float play = fabsf(size - seen) / 2;
    centre = kg_clampf(centre + (middle - centre) * shrink, middle - play, middle + play);
    *low = centre - size / 2;
    *high = centre + size / 2;
}

static bool is_obscured(const kg_tracker *tracker, const kg_tracklet *track) {
    bool is_smaller = (float)track->sighting.area < UNOBSCURED * track->area;
    return track->sighting.is_crowded ||
           (is_smaller && !kg_is_at_edge(tracker, track->sighting.box));
}

static void follow_box(const kg_tracker *tracker, kg_tracklet *track, bool is_clear) {
    kg_box box = track->expected, seen = track->sighting.box;
    bool is_crowded = track->sighting.is_crowded;
    float grow = kg_rate_for(tracker, is_crowded ? IN_A_CROWD : GROWING),
          shrink = kg_rate_for(tracker, is_clear ? SHRINKING : SHRINKING_UNSEEN);
    if (!track->id)
        shrink = kg_rate_for(tracker, AT_ONCE);
    // It may be coming into the frame.
    if (!track->id || (!is_crowded && kg_is_at_edge(tracker, seen)))
        grow = 1;
    follow_axis(&box.left, &box.right, seen.left, seen.right, grow, shrink);
    follow_axis(&box.top, &box.bottom, seen.top, seen.bottom, grow, shrink);
    track->box = box;
    float more = (float)track->sighting.area - track->area;
    track->area += more * (more > 0 ? grow : shrink);
}

// The vectors give its step, if they can.
static void follow_velocity(const kg_tracker *tracker, kg_tracklet *track, kg_box before) {
    float time = tracker->interval + track->unseen;
    kg_point moved = kg_point_scaled(
        kg_point_minus(kg_box_centre(track->box), kg_box_centre(before)), tracker->interval / time);
    // A candidate's box has gone somewhere only if it has kept its looks and its size.
    float resized = kg_point_length(kg_point_minus(kg_box_size(track->box), kg_box_size(before)));
    bool is_same = track->id || (track->match > 0.5f && resized < kg_point_length(moved));
    if (!track->has_vectors && !track->has_leapt)
        track->step = is_same ? moved : (kg_point){0, 0};
    kg_point velocity = kg_point_scaled(track->step, 1 / tracker->interval);
    // Averaging across a sharp turn would give a speed and a direction that it never had.
    bool turned =
        !track->sighting.is_crowded && !kg_moves_alike(track->velocity, velocity, 0, 0.99f);
    float first = 1 / (float)track->sightings;
    track->velocity = kg_point_towards(
        track->velocity, velocity, turned ? 1 : kg_larger(kg_rate_for(tracker, AT_ONCE), first));
    float zoom = 2 * track->growth / kg_box_longer_side(track->box) / tracker->interval;
    track->swelling += (zoom - track->swelling) * kg_larger(kg_rate_for(tracker, IN_VIEW), first);
    float rate = kg_rate_for(tracker, track->sighting.is_crowded ? IN_A_CROWD : IN_VIEW);
    track->cruise = kg_point_towards(track->cruise, velocity, kg_larger(rate, first));
}

// What keeps to one spot is at rest, however much it stirs there.
static void follow_rest(const kg_tracker *tracker, kg_tracklet *track) {
    float least = tracker->settings.min_travel;
    kg_point step = {track->step.x, track->step.y + track->growth};
    track->stride =
        kg_point_plus(kg_point_scaled(track->stride, 1 - kg_rate_for(tracker, 1)), step);
    track->flowed = kg_point_plus(track->flowed, track->step);
    track->loitering += tracker->interval;
    track->resting += tracker->interval;
    if (kg_point_length(kg_point_minus(track->anchor, track->camp)) > 2 * least) {
        track->camp = track->anchor;
        track->loitering = 0;
        track->flowed = (kg_point){0, 0};
    }
    // It takes more to get going than to keep going.
    if (kg_point_length(track->stride) > least * (track->resting > 1 ? FIRST_STRIDE : STRIDE)) {
        track->stride = (kg_point){0, 0};
        track->resting = track->loitering < LONGEST_LOITER ? 0 : track->resting;
    }
}

static void extend_trail(kg_tracklet *track) {
    if (track->age < track->trail_due)
        return;
    if (track->trail_count == KG_TRAIL_POINTS)
        memmove(track->trail, track->trail + 1, --track->trail_count * sizeof(kg_point));
    track->trail[track->trail_count++] = track->anchor;
    track->trail_due = track->age + TRAIL_SECONDS;
}

// What came in from outside has crossed any line between the edge and its first place.
static void trace_entry(const kg_tracker *tracker, kg_tracklet *track) {
    for (int back = 0; back < 2; back++)
        if (kg_is_at_edge(tracker, kg_box_moved(track->proof.start,
                                                kg_point_scaled(track->step, (float)-back))))
            track->origin = kg_point_minus(track->origin, track->step);
}

static bool has_shifted(kg_box was, kg_box is) {
    return (is.left - was.left) * (is.right - was.right) > 0.5f ||
           (is.top - was.top) * (is.bottom - was.bottom) > 0.5f;
}

static void observe(kg_tracker *tracker, kg_tracklet *track) {
    kg_box before = track->box;
    bool is_clear = !is_obscured(tracker, track);
    if (track->sightings) {
        follow_box(tracker, track, is_clear);
        follow_velocity(tracker, track, before);
        if (track->sightings == 1)
            trace_entry(tracker, track);
        track->anchor =
            kg_point_towards(kg_point_plus(track->anchor, track->step), kg_box_centre(track->box),
                             track->unseen > 0 ? 1 : kg_rate_for(tracker, SHRINKING));
    } else {
        begin(tracker, track);
    }
    kg_track_weigh_proof(tracker, track);
    track->has_shifted = has_shifted(track->shown, track->sighting.box);
    track->shown = track->sighting.box;
    float rate = kg_rate_for(tracker, !track->id ? 2 * AT_ONCE : is_clear ? IN_VIEW : LOOKS_UNSEEN);
    kg_template_learn(&track->appearance, &tracker->view, kg_track_label(tracker, track),
                      track->box, kg_larger(rate, 1 / (float)++track->sightings));
    track->unseen = 0;
    track->in_view = is_clear ? track->in_view + tracker->interval : 0;
    follow_rest(tracker, track);
    extend_trail(track);
    kg_track_judge(tracker, track);
}

// A head above a sign would give a box that says little of where its owner is.
static bool is_a_glimpse(const kg_tracker *tracker, const kg_tracklet *track) {
    kg_box whole = kg_box_common(track->expected, kg_raster_box(&tracker->view.raster));
    return track->id && track->unseen < LONGEST_GLIMPSE &&
           kg_box_area(track->sighting.box) < GLIMPSE * kg_box_area(whole);
}

static void miss(const kg_tracker *tracker, kg_tracklet *track) {
    kg_box frame = kg_raster_box(&tracker->view.raster);
    track->unseen += tracker->interval;
    track->in_view = 0;
    track->false_memory = 0;
    track->has_left = kg_box_share_inside(track->expected, frame) < 0.5f;
    if (track->has_left)
        track->anchor = kg_box_centre(track->expected);
    track->in_use = track->id ? track->unseen <= tracker->settings.memory
                              : track->unseen < kg_smaller(0.15f, track->age / 2);
}

void kg_tracker_update(kg_tracker *tracker, const kg_displacement *move) {
    uint16_t *past = tracker->view.labels;
    tracker->view.labels = tracker->past_labels;
    tracker->past_labels = past;
    KG_EACH_TRACK(track, tracker) {
        track->in_use = !track->has_left;
    }
    kg_tracks_predict(tracker, move);
    size_t bytes = sizeof *past * tracker->view.raster.stride * tracker->view.raster.height;
    memset(tracker->view.labels, 0, bytes);
    memset(tracker->view.claims, 0, bytes);
    kg_tracks_locate(tracker);
    kg_tracks_assign(tracker);
    KG_EACH_TRACK(track, tracker) {
        if (track->sighting.area && (float)track->sighting.shed > MOST_SHED * track->area)
            kg_track_refit(tracker, track, track->box);
        else if (track->sighting.area && track->sightings && track->is_promising)
            kg_track_split(tracker, track);
    }
    KG_EACH_TRACK(track, tracker) {
        track->age += tracker->interval;
        if (is_a_glimpse(tracker, track))
            track->sighting.area = 0;
        if (track->sighting.area)
            observe(tracker, track);
        else
            miss(tracker, track);
    }
    KG_EACH_TRACK(track, tracker) {
        if (track->unseen == 0)
            kg_track_join(tracker, track);
        if (track->in_use && track->in_view > 0)
            kg_track_recognise(tracker, track);
    }
}

void kg_tracker_report(const kg_tracker *tracker, kg_objects *objects) {
    const kg_raster *raster = &tracker->view.raster;
    objects->count = 0;
    for (int slot = 0; slot < tracker->slots; slot++) {
        const kg_tracklet *track = &tracker->tracks[slot];
        kg_box box = kg_box_common(track->shown, kg_raster_box(raster));
        if (!track->in_use || !track->id || kg_box_area(box) == 0)
            continue;
        kg_point first = kg_raster_to_frame(raster, (kg_point){box.left, box.top}),
                 last = kg_raster_to_frame(raster, (kg_point){box.right, box.bottom});
        kg_object *object = &objects->objects[objects->count++];
        *object = (kg_object){.id = track->id,
                              .slot = slot,
                              .serial = track->serial,
                              .box = {first.x, first.y, last.x, last.y},
                              .velocity = kg_point_scaled(track->velocity, (float)raster->scale),
                              .anchor = kg_raster_to_frame(raster, track->anchor),
                              .origin = kg_raster_to_frame(raster, track->origin),
                              .confidence = track->match,
                              .age = track->age,
                              .unseen = track->unseen,
                              .resting = track->resting,
                              .has_left = track->has_left,
                              .trail_count = track->trail_count};
        for (int i = 0; i < track->trail_count; i++)
            object->trail[i] = kg_raster_to_frame(raster, track->trail[i]);
    }
}
