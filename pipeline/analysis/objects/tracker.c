#include "pipeline/analysis/objects/tracker.h"

#include <string.h>

static const float TRAIL_SECONDS = 0.1f; // Between a trail's points.

void kg_tracker_alloc(kg_tracker *tracker, kg_arena *arena, const kg_raster *raster,
                      const kg_object_settings *settings) {
    tracker->settings = *settings;
    tracker->raster = *raster;
    tracker->labels = kg_raster_plane(arena, raster, sizeof(uint16_t));
    tracker->past_labels = kg_raster_plane(arena, raster, sizeof(uint16_t));
}

void kg_tracker_clear(kg_tracker *tracker) {
    const kg_raster *raster = &tracker->raster;
    memset(tracker->tracks, 0, tracker->slots * sizeof(kg_tracklet));
    memset(tracker->labels, 0, sizeof *tracker->labels * raster->stride * raster->height);
    tracker->slots = 0;
}

static float rate_for(const kg_tracker *tracker, float seconds) {
    return tracker->interval / (tracker->interval + seconds);
}

static bool is_at_edge(const kg_tracker *tracker, kg_box box) {
    return box.left < 1 || box.top < 1 || box.right > (float)tracker->raster.width - 1 ||
           box.bottom > (float)tracker->raster.height - 1;
}

static void begin(kg_tracklet *track) {
    kg_box box = track->sighting.box;
    track->box = track->expected = track->start = box;
    track->origin = track->anchor = track->camp = kg_box_centre(box);
    track->area = track->bulk = (float)track->sighting.area;
    track->match = 0.5f;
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

static void follow_box(const kg_tracker *tracker, kg_tracklet *track) {
    kg_box box = track->expected, seen = track->sighting.box;
    float grow = !track->id ? 1 : rate_for(tracker, track->is_crowded ? 0.4f : 0.05f);
    float shrink =
        !track->id ? rate_for(tracker, 0.05f) : rate_for(tracker, track->is_crowded ? 1.0f : 0.25f);
    if (!track->is_crowded && is_at_edge(tracker, seen))
        grow = 1; // It may be coming into the frame.
    follow_axis(&box.left, &box.right, seen.left, seen.right, grow, shrink);
    follow_axis(&box.top, &box.bottom, seen.top, seen.bottom, grow, shrink);
    track->box = box;
    track->area += ((float)track->sighting.area - track->area) * (grow + shrink) / 2;
    track->bulk =
        kg_larger(track->area, track->bulk * (1 - rate_for(tracker, track->id ? 1.5f : 0.1f)));
}

// The vectors give its step, unless it has plainly gone further than they could follow.
static void follow_velocity(const kg_tracker *tracker, kg_tracklet *track, kg_box before) {
    float time = tracker->interval + track->unseen;
    kg_point moved = kg_point_scaled(
        kg_point_minus(kg_box_centre(track->box), kg_box_centre(before)), tracker->interval / time);
    kg_point size = kg_box_size(track->box);
    bool has_leapt =
        !kg_moves_alike(moved, track->step, 0.4f * kg_smaller(size.x, size.y) + 1, 0.2f);
    if (!track->has_vectors || (has_leapt && track->match > 0.4f && tracker->interval > 0.12f))
        track->step = track->id || track->match > 0.5f ? moved : (kg_point){0, 0};
    kg_point velocity = kg_point_scaled(track->step, 1 / tracker->interval);
    // Averaging across a sharp turn would give a speed and a direction that it never had.
    bool turned = !track->is_crowded && !kg_moves_alike(track->velocity, velocity, 0, 0.99f);
    float first = 1 / (float)track->sightings;
    track->velocity = kg_point_towards(track->velocity, velocity,
                                       turned ? 1 : kg_larger(rate_for(tracker, 0.05f), first));
    track->cruise =
        kg_point_towards(track->cruise, velocity,
                         kg_larger(rate_for(tracker, track->is_crowded ? 0.6f : 0.3f), first));
}

// What keeps to one spot is at rest, however much it stirs there.
static void follow_rest(const kg_tracker *tracker, kg_tracklet *track) {
    float least = tracker->settings.min_travel / (float)tracker->raster.scale;
    kg_point step = {track->step.x, track->step.y + track->growth};
    track->stride = kg_point_plus(kg_point_scaled(track->stride, 1 - rate_for(tracker, 1)), step);
    track->loitering += tracker->interval;
    track->resting += tracker->interval;
    if (kg_point_length(kg_point_minus(track->anchor, track->camp)) > 2 * least) {
        track->camp = track->anchor;
        track->loitering = 0;
    }
    if (kg_point_length(track->stride) > least / 8) {
        track->stride = (kg_point){0, 0};
        track->resting = track->loitering < 6 ? 0 : track->resting;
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

// A ghost is the place that something has left: its outline is in the memory, and not in the frame.
static bool is_ghost(const kg_tracker *tracker, kg_tracklet *track) {
    const kg_detection *sighting = &track->sighting;
    bool is_still = track->votes.movers < 0.2f * track->votes.pixels || !track->sightings;
    bool looks_so = is_still && sighting->edges_remembered > 1.2f * sighting->edges_now;
    track->ghostly = looks_so ? track->ghostly + tracker->interval : 0;
    return track->ghostly > kg_larger(track->id ? 1 : 0.15f, 1.5f * tracker->interval);
}

static void judge(kg_tracker *tracker, kg_tracklet *track) {
    const kg_object_settings *settings = &tracker->settings;
    track->roamed = kg_larger(
        track->roamed, kg_point_length(kg_point_minus(track->anchor, kg_box_centre(track->start))));
    bool sways = track->id && track->restlessness > 0.5f && track->loitering > 1.0f &&
                 track->roamed < 6.0f * settings->min_travel / (float)tracker->raster.scale +
                                     0 * kg_box_longer_side(track->box);
    if (sways) {
        track->id = 0;
        track->start = track->shown;
        track->travel = (kg_point){0, 0};
        track->promise = track->wandered = track->grown = track->roamed = 0;
        track->is_heir = false;
    }
    if (is_ghost(tracker, track) || track->resting > settings->settle) {
        track->verdict = KG_ABSORB;
        track->in_use = false;
        return;
    }
    bool is_due = track->sightings >= (tracker->interval > 0.3f ? 2 : 3) &&
                  track->age + 1e-3f >= settings->min_age;
    if (!track->id && track->promise >= 1 && is_due && !tracker->is_mixed && track->ghostly == 0 &&
        track->area >= tracker->found->least_area)
        track->id = ++tracker->last_id;
    bool covers =
        track->id || track->promise > 0.3f || (track->is_straight && track->restlessness < 0.3f);
    track->is_newly_covering = covers && track->verdict != KG_COVERED && track->age < 3.0f && 1.0f;
    track->verdict = covers ? KG_COVERED : KG_LEARN;
}

static void observe(kg_tracker *tracker, kg_tracklet *track) {
    kg_box before = track->box;
    float strength = track->sighting.strength / (float)track->sighting.area / 0.65f;
    track->strength +=
        (kg_smaller(strength, 1) - track->strength) / (float)kg_min(track->sightings + 1, 8);
    track->restlessness = kg_restlessness(tracker, track->sighting.box);
    if (track->sightings) {
        follow_box(tracker, track);
        follow_velocity(tracker, track, before);
        // What came in from outside has crossed any line between the edge and its first place.
        for (int back = 0; track->sightings == 1 && back < 2; back++)
            if (is_at_edge(tracker,
                           kg_box_moved(track->start, kg_point_scaled(track->step, (float)-back))))
                track->origin = kg_point_minus(track->origin, track->step);
        track->anchor =
            kg_point_towards(kg_point_plus(track->anchor, track->step), kg_box_centre(track->box),
                             track->unseen > 0 ? 1 : rate_for(tracker, 0.2f));
        if (!track->id && track->promise < 1)
            kg_track_weigh_proof(tracker, track);
    } else {
        begin(track);
        track->novelty = tracker->cues->age < 2.0f && !is_at_edge(tracker, track->box);
    }
    track->shown = track->sighting.box;
    if (track->is_crowded && track->id && track->blob != KG_NOBODY)
        track->shown =
            kg_box_around(kg_box_common(track->box, tracker->found->blobs[track->blob].box),
                          kg_box_common(track->box, track->shown));
    if (kg_box_area(track->shown) == 0 ||
        kg_box_share_inside(track->sighting.box, track->shown) < 0.6f)
        track->shown = track->sighting.box;
    float rate = rate_for(tracker, track->is_crowded ? 1.5f : 0.2f);
    kg_template_learn(&track->appearance, &tracker->raster, tracker->frame, tracker->labels,
                      kg_track_label(tracker, track), track->box,
                      kg_larger(rate, 1 / (float)++track->sightings));
    track->unseen = 0;
    follow_rest(tracker, track);
    extend_trail(track);
    judge(tracker, track);
}

static void miss(const kg_tracker *tracker, kg_tracklet *track) {
    kg_box frame = kg_raster_box(&tracker->raster);
    track->unseen += tracker->interval;
    track->is_newly_covering = false;
    track->has_left = kg_box_share_inside(track->expected, frame) < 0.5f;
    if (track->has_left)
        track->anchor = kg_box_centre(track->expected);
    track->in_use = track->id ? track->unseen <= tracker->settings.memory
                              : track->unseen < kg_smaller(0.15f, track->age / 2);
}

// What has moved as one with an elder for longer than it was ever alone is a part of it.
static void join_parts(kg_tracker *tracker, kg_tracklet *part) {
    kg_tracklet *whole = NULL;
    KG_EACH_TRACK(other, tracker) {
        bool is_elder = other->id && (!part->id || other->area > part->area);
        if (other == part || !is_elder || other->unseen > 0 ||
            !kg_adjoins(part->box, other->box, 0.1f) || kg_stand_abreast(other->box, part->box))
            continue;
        kg_point step = kg_point_scaled(part->cruise, 0.1f),
                 own = kg_point_scaled(other->cruise, 0.1f);
        if (part->sightings > 1 &&
            ((other->blob == part->blob ? kg_moves_alike(step, own, 0.3f, 0.3f)
                                        : kg_moves_alike(step, own, 0, 0.2f)) ||
             kg_box_share_inside(part->box, other->box) > 0.8f))
            whole = other;
    }
    part->alone += whole || part->is_crowded ? 0 : tracker->interval;
    part->attached = whole ? part->attached + tracker->interval : 0;
    if (!whole || part->attached < 0.1f + 1.5f * part->alone * tracker->memory->reliability)
        return;
    whole->box = kg_box_around(whole->box, part->box);
    whole->area += part->area;
    whole->shown = kg_box_around(whole->shown, part->shown);
    if (part->id && part->age > whole->age)
        whole->id = part->id;
    part->in_use = false;
}

// Of two that have long been in one place, only the one that it looks more like is seen.
static void note_eclipse(kg_tracker *tracker, kg_tracklet *track) {
    bool is_behind = false;
    KG_EACH_TRACK(other, tracker) {
        is_behind |=
            other != track && other->id && other->unseen == 0 && track->is_crowded &&
            kg_box_share_inside(track->box, other->box) > 0.65f &&
            track->match * (float)track->sighting.area < other->match * (float)other->sighting.area;
    }
    track->eclipsed = is_behind ? track->eclipsed + tracker->interval
                                : kg_larger(track->eclipsed - tracker->interval, 0);
}

void kg_tracker_update(kg_tracker *tracker, const kg_displacement *move) {
    uint16_t *past = tracker->labels;
    tracker->labels = tracker->past_labels;
    tracker->past_labels = past;
    KG_EACH_TRACK(track, tracker) {
        track->in_use = !track->has_left;
    }
    kg_tracks_predict(tracker, move);
    kg_tracks_assign(tracker);
    KG_EACH_TRACK(track, tracker) {
        track->age += tracker->interval;
        if (track->sighting.area)
            observe(tracker, track);
        else
            miss(tracker, track);
    }
    KG_EACH_TRACK(track, tracker) {
        note_eclipse(tracker, track);
        if (track->unseen == 0)
            join_parts(tracker, track);
    }
}

void kg_tracker_report(const kg_tracker *tracker, kg_objects *objects) {
    const kg_raster *raster = &tracker->raster;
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
