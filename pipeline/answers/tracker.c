// Each frame: tracks move on by their velocity and claim the blobs that they then cover. Blobs of
// one track join up, since a plain-coloured object shows motion only at its edges. What is left
// over starts new tracks, which become objects once they have really gone somewhere.
#include "pipeline/answers/tracker.h"

#include "pipeline/answers/blobs.h"

#include <string.h>

enum { NOBODY = -1, LEAST_SIGHTINGS = 4, MISSES_FORGIVEN = 2 };

static const double TRAIL_SECONDS = 0.1; // Between a trail's points.

typedef struct {
    kg_object object; // With no id until it has proved itself.
    kg_box expected;  // Where it would be now, had it kept going.
    kg_point travel;
    int sightings, misses;
    double trail_due;
    int blob; // This frame's, or NOBODY.
    bool in_use;
} track;

struct kg_object_tracker {
    kg_object_tracker_settings settings;
    kg_lens lens;
    kg_box frame;
    float interval;
    int last_id, slots; // No track beyond `slots` is in use.
    track tracks[KG_MOST_OBJECTS];
    kg_blobs found;
    int owners[KG_MOST_BLOBS];
};

kg_object_tracker *kg_object_tracker_alloc(kg_arena *arena,
                                           const kg_object_tracker_settings *settings,
                                           const kg_lens *lens, int cells) {
    kg_object_tracker *tracker = kg_arena_alloc(arena, 1, sizeof *tracker);
    if (!tracker)
        return NULL;
    tracker->settings = *settings;
    tracker->lens = *lens;
    tracker->frame = (kg_box){-0.5f, -0.5f, 2 * lens->centre.x + 0.5f, 2 * lens->centre.y + 0.5f};
    kg_blobs_alloc(&tracker->found, arena, cells);
    return tracker;
}

void kg_object_tracker_forget(kg_object_tracker *tracker) {
    memset(tracker->tracks, 0, sizeof tracker->tracks);
    tracker->slots = 0;
}

static kg_point sum(kg_point a, kg_point b) {
    return (kg_point){a.x + b.x, a.y + b.y};
}

static kg_point step_of(const kg_object_tracker *tracker, const track *followed) {
    kg_point velocity = followed->object.velocity;
    return (kg_point){velocity.x * tracker->interval, velocity.y * tracker->interval};
}

static void predict(const kg_object_tracker *tracker, track *followed, kg_drift drift) {
    kg_object *object = &followed->object;
    kg_point carried = kg_drift_at(drift, &tracker->lens, kg_box_centre(object->box));
    object->box = kg_box_moved(object->box, carried);
    followed->expected = kg_box_moved(followed->expected, sum(carried, step_of(tracker, followed)));
    for (int i = 0; i < object->trail_count; i++)
        object->trail[i] =
            sum(object->trail[i], kg_drift_at(drift, &tracker->lens, object->trail[i]));
    object->age += tracker->interval;
    followed->blob = NOBODY;
}

// Intersection over union, with a margin for the coarseness of cells.
static float overlap(kg_box a, kg_box b) {
    a = kg_box_grown(a, KG_CELL / 2.0f);
    b = kg_box_grown(b, KG_CELL / 2.0f);
    float common = kg_box_area(kg_box_common(a, b));
    return common / (kg_box_area(a) + kg_box_area(b) - common);
}

static float share_inside(kg_box part, kg_box whole) {
    return kg_box_area(kg_box_common(part, whole)) / (kg_box_area(part) + 1e-6f);
}

// How well a blob continues a track. 0 if it cannot.
static float kinship(const kg_object_tracker *tracker, const track *followed, const kg_blob *blob) {
    float onwards = overlap(followed->expected, blob->box);
    if (followed->misses > MISSES_FORGIVEN) // It may have slowed down out of sight.
        onwards = kg_larger(
            onwards,
            0.3f * overlap(kg_box_around(followed->expected, followed->object.box), blob->box));
    if (onwards == 0 || !kg_moves_alike(step_of(tracker, followed), blob->step, 0.5f, 0.7f))
        return 0;
    return onwards * (followed->object.id ? 1 : 0.1f) * (followed->misses ? 0.5f : 1);
}

static void claim_blobs(kg_object_tracker *tracker) {
    for (int b = 0; b < tracker->found.count; b++) {
        float best = 0;
        tracker->owners[b] = NOBODY;
        for (int t = 0; t < tracker->slots; t++) {
            const track *followed = &tracker->tracks[t];
            float score =
                followed->in_use ? kinship(tracker, followed, &tracker->found.blobs[b]) : 0;
            if (score > best) {
                best = score;
                tracker->owners[b] = t;
            }
        }
    }
}

static bool is_object(const kg_object_tracker *tracker, int owner) {
    return owner != NOBODY && tracker->tracks[owner].object.id;
}

static bool belong_together(const kg_object_tracker *tracker, int first, int second) {
    const kg_blob *a = &tracker->found.blobs[first], *b = &tracker->found.blobs[second];
    int owner = tracker->owners[first], other = tracker->owners[second];
    float gap = kg_box_gap(a->box, b->box), size = kg_box_longer_side(a->box);
    if (owner == other && owner != NOBODY)
        return gap <= 2 * KG_CELL + 0.5f * size;
    if (is_object(tracker, owner) && is_object(tracker, other))
        return false;
    if (share_inside(b->box, a->box) > 0.9f && 4 * b->cells < a->cells &&
        !is_object(tracker, other))
        return true; // A limb, or a stray vector.
    return gap <= KG_CELL + 0.2f * size && kg_moves_alike(a->step, b->step, 0.3f, 0.4f);
}

// Heavier blobs take in lighter ones, which are left with no cells.
static void join_blobs(kg_object_tracker *tracker) {
    kg_blob *blobs = tracker->found.blobs;
    for (int a = 0; a < tracker->found.count; a++)
        for (bool grew = blobs[a].cells; grew;) {
            grew = false;
            for (int b = a + 1; b < tracker->found.count; b++) {
                if (!blobs[b].cells || !belong_together(tracker, a, b))
                    continue;
                if (tracker->owners[a] == NOBODY || is_object(tracker, tracker->owners[b]))
                    tracker->owners[a] = tracker->owners[b];
                kg_blob_absorb(&blobs[a], &blobs[b]);
                blobs[b].cells = 0;
                grew = true;
            }
        }
}

// Each track keeps its heaviest blob, and frees the others.
static void assign_blobs(kg_object_tracker *tracker) {
    for (int b = 0; b < tracker->found.count; b++) {
        int owner = tracker->owners[b];
        if (owner != NOBODY && tracker->found.blobs[b].cells &&
            tracker->tracks[owner].blob == NOBODY)
            tracker->tracks[owner].blob = b;
        else
            tracker->owners[b] = NOBODY;
    }
}

// An object that turned sharply, or set off again, is where it was with another velocity.
static void find_turned(kg_object_tracker *tracker, track *followed) {
    float best = 0.25f;
    for (int b = 0; b < tracker->found.count; b++) {
        const kg_blob *blob = &tracker->found.blobs[b];
        if (!blob->cells || is_object(tracker, tracker->owners[b]))
            continue;
        float score = overlap(kg_box_moved(followed->object.box, blob->step), blob->box);
        if (score > best) {
            best = score;
            followed->blob = b;
        }
    }
    if (followed->blob == NOBODY)
        return;
    const kg_blob *blob = &tracker->found.blobs[followed->blob];
    int *owner = &tracker->owners[followed->blob];
    if (*owner != NOBODY)
        tracker->tracks[*owner].in_use = false;
    *owner = followed->object.slot;
    followed->expected = kg_box_moved(followed->object.box, blob->step);
    followed->object.velocity =
        (kg_point){blob->step.x / tracker->interval, blob->step.y / tracker->interval};
}

// An object with no blob may be inside another's. If they move as one, they were parts of one thing
// and the elder stays. Otherwise one is passing the other, and neither's box can be measured.
static void find_merged(kg_object_tracker *tracker, track *followed, bool *shared) {
    for (int b = 0; b < tracker->found.count; b++) {
        const kg_blob *blob = &tracker->found.blobs[b];
        if (!is_object(tracker, tracker->owners[b]) ||
            share_inside(followed->expected, blob->box) < 0.6f)
            continue;
        track *host = &tracker->tracks[tracker->owners[b]];
        if (!kg_moves_alike(step_of(tracker, followed), step_of(tracker, host), 0.2f, 0.3f)) {
            shared[b] |= followed->object.unseen < 1 && followed->sightings > 3 * LEAST_SIGHTINGS;
            return;
        }
        if (followed->object.id < host->object.id) {
            followed->blob = b;
            tracker->owners[b] = followed->object.slot;
        }
        (followed->blob == b ? host : followed)->in_use = false;
        return;
    }
}

// Edges move out faster than in, because parts of an object often show no motion for a while.
static float follow_edge(float edge, float measured, float outwards) {
    return edge + (measured - edge) * ((measured - edge) * outwards > 0 ? 0.5f : 0.2f);
}

static kg_box follow_box(kg_box box, kg_box measured) {
    return (kg_box){
        follow_edge(box.left, measured.left, -1), follow_edge(box.top, measured.top, -1),
        follow_edge(box.right, measured.right, 1), follow_edge(box.bottom, measured.bottom, 1)};
}

// A cell at an object's edge is only partly covered.
static kg_box outline_of(const kg_blob *blob) {
    return kg_box_grown(blob->box, -KG_CELL / 4.0f);
}

static void extend_trail(track *followed) {
    kg_object *object = &followed->object;
    if (object->age < followed->trail_due)
        return;
    if (object->trail_count == KG_TRAIL_POINTS)
        memmove(object->trail, object->trail + 1, --object->trail_count * sizeof(kg_point));
    object->trail[object->trail_count++] = kg_box_centre(object->box);
    followed->trail_due = object->age + TRAIL_SECONDS;
}

static bool has_proved_itself(const kg_object_tracker *tracker, const track *followed) {
    return followed->sightings >= LEAST_SIGHTINGS &&
           followed->object.age >= tracker->settings.min_age &&
           kg_length(followed->travel.x, followed->travel.y) >= tracker->settings.min_travel;
}

static void observe(kg_object_tracker *tracker, track *followed, const kg_blob *blob, bool shared) {
    kg_object *object = &followed->object;
    kg_box measured = outline_of(blob), box = followed->expected;
    if (followed->misses > MISSES_FORGIVEN && share_inside(measured, box) < 0.5f)
        box = share_inside(measured, object->box) < 0.5f ? measured : object->box;
    if (shared && kg_box_area(kg_box_common(measured, kg_box_grown(box, 2))) > 0)
        measured = kg_box_common(measured, kg_box_grown(box, 2));
    object->box = followed->expected = follow_box(box, measured);
    float gain = shared ? 0.1f : 0.4f;
    object->velocity.x += gain * (blob->step.x / tracker->interval - object->velocity.x);
    object->velocity.y += gain * (blob->step.y / tracker->interval - object->velocity.y);
    object->confidence = blob->weight / (float)blob->cells;
    object->unseen = 0;
    followed->travel = sum(followed->travel, blob->step);
    followed->sightings++;
    followed->misses = 0;
    extend_trail(followed);
    if (!object->id && has_proved_itself(tracker, followed))
        object->id = ++tracker->last_id;
}

static void miss(const kg_object_tracker *tracker, track *followed) {
    kg_object *object = &followed->object;
    object->unseen += tracker->interval;
    bool gone = ++followed->misses > MISSES_FORGIVEN;
    if (!object->id) {
        followed->in_use = !gone && followed->misses < followed->sightings;
        return;
    }
    bool at_edge = share_inside(kg_box_grown(object->box, KG_CELL), tracker->frame) < 0.99f;
    bool left = at_edge && share_inside(followed->expected, tracker->frame) < 0.3f;
    followed->in_use = !gone || (!left && object->unseen <= tracker->settings.memory);
}

static void start_track(kg_object_tracker *tracker, const kg_blob *blob, int slot) {
    kg_box box = outline_of(blob);
    tracker->tracks[slot] = (track){
        .object = {.slot = slot,
                   .box = box,
                   .velocity = {blob->step.x / tracker->interval, blob->step.y / tracker->interval},
                   .origin = kg_box_centre(box),
                   .age = tracker->interval},
        .expected = box,
        .travel = blob->step,
        .sightings = 1,
        .in_use = true};
    tracker->slots = kg_max(tracker->slots, slot + 1);
}

static void start_tracks(kg_object_tracker *tracker) {
    while (tracker->slots && !tracker->tracks[tracker->slots - 1].in_use)
        tracker->slots--;
    for (int b = 0, slot = 0; b < tracker->found.count; b++) {
        while (slot < KG_MOST_OBJECTS && tracker->tracks[slot].in_use)
            slot++;
        if (slot < KG_MOST_OBJECTS && tracker->found.blobs[b].cells && tracker->owners[b] == NOBODY)
            start_track(tracker, &tracker->found.blobs[b], slot);
    }
}

static bool lacks_blob(const track *followed) {
    return followed->in_use && followed->object.id && followed->blob == NOBODY;
}

void kg_object_tracker_update(kg_object_tracker *tracker, const kg_field *movers,
                              const bool *ignored, kg_drift drift, double interval) {
    track *tracks = tracker->tracks;
    tracker->interval = (float)interval;
    for (int t = 0; t < tracker->slots; t++)
        if (tracks[t].in_use)
            predict(tracker, &tracks[t], drift);
    kg_blobs_find(&tracker->found, movers, ignored);
    claim_blobs(tracker);
    join_blobs(tracker);
    assign_blobs(tracker);
    bool shared[KG_MOST_BLOBS] = {false};
    for (int t = 0; t < tracker->slots; t++) {
        if (lacks_blob(&tracks[t]))
            find_turned(tracker, &tracks[t]);
        if (lacks_blob(&tracks[t]))
            find_merged(tracker, &tracks[t], shared);
    }
    for (int t = 0; t < tracker->slots; t++) {
        int blob = tracks[t].blob;
        if (tracks[t].in_use && blob != NOBODY)
            observe(tracker, &tracks[t], &tracker->found.blobs[blob], shared[blob]);
        else if (tracks[t].in_use)
            miss(tracker, &tracks[t]);
    }
    start_tracks(tracker);
}

void kg_object_tracker_report(const kg_object_tracker *tracker, kg_objects *objects) {
    objects->count = 0;
    for (int t = 0; t < tracker->slots; t++) {
        const track *followed = &tracker->tracks[t];
        kg_box visible = kg_box_common(followed->object.box, tracker->frame);
        if (!followed->in_use || !followed->object.id || kg_box_area(visible) == 0)
            continue;
        objects->objects[objects->count] = followed->object;
        objects->objects[objects->count++].box = visible;
    }
}
