// Each frame: tracks move on by their velocity, and objects label the moving cells that they then
// cover, so that two which touch stay two. Blobs of one track join up, since a plain-coloured
// object shows motion only at its edges. What is left over starts new tracks, which become objects
// once they have really gone somewhere.
#include "pipeline/analysis/tracker.h"

#include "pipeline/analysis/blobs.h"

#include <string.h>

enum { NOBODY = -1, LEAST_SIGHTINGS = 4, MISSES_FORGIVEN = 2 };

static const double TRAIL_SECONDS = 0.1;   // Between a trail's points.
static const float LARGE_SHARE = 0.03f;    // Of the frame.
static const float LEAST_AGREEMENT = 0.5f; // A blob's mean vector, over its vectors' mean length.
static const float LEAST_EVIDENCE = 1.2f, TRAVEL_KEPT = 0.985f;

typedef struct {
    kg_object object; // With no id until it has proved itself.
    kg_box expected;  // Where it would be now, had it kept going.
    kg_point cruise;  // Its velocity over about the last second, which it keeps when hidden.
    kg_point start;   // The place on the background where it was first seen.
    kg_point travel;  // A slowly fading sum of its vectors.
    float wandered;   // The same of their lengths.
    float evidence;   // The sum of its sightings' strengths, each at most 1.
    int sightings, misses;
    double trail_due;
    double attached; // Seconds for which it has looked like a part of another object.
    bool crowded;    // It touches another object, so its outline is not to be trusted.
    int blob;        // This frame's, or NOBODY.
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
    float *label_costs;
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
    tracker->label_costs = kg_arena_floats(arena, cells);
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

static kg_point scaled(kg_point a, float factor) {
    return (kg_point){a.x * factor, a.y * factor};
}

static kg_point towards(kg_point from, kg_point to, float share) {
    return sum(scaled(from, 1 - share), scaled(to, share));
}

static bool is_lost(const track *followed) {
    return followed->misses > MISSES_FORGIVEN;
}

static bool is_present_object(const track *followed) {
    return followed->in_use && followed->object.id && !is_lost(followed);
}

static kg_point step_of(const kg_object_tracker *tracker, const track *followed) {
    return scaled(is_lost(followed) ? followed->cruise : followed->object.velocity,
                  tracker->interval);
}

static void predict(const kg_object_tracker *tracker, track *followed, kg_drift drift) {
    kg_object *object = &followed->object;
    kg_point carried = kg_drift_at(drift, &tracker->lens, kg_box_centre(object->box));
    object->box = kg_box_moved(object->box, carried);
    object->anchor = sum(object->anchor, carried);
    followed->start = sum(followed->start, carried);
    followed->expected = kg_box_moved(followed->expected, sum(carried, step_of(tracker, followed)));
    for (int i = 0; i < object->trail_count; i++)
        object->trail[i] =
            sum(object->trail[i], kg_drift_at(drift, &tracker->lens, object->trail[i]));
    object->age += tracker->interval;
    followed->blob = NOBODY;
}

// A cell under several objects goes to the one whose middle and velocity are nearest its own.
static void label_cells(kg_object_tracker *tracker, const kg_field *movers, const track *followed) {
    kg_box box = kg_box_grown(followed->expected, KG_CELL / 2.0f);
    kg_point centre = kg_box_centre(box), step = step_of(tracker, followed);
    kg_point reach = {2 / (box.right - box.left), 2 / (box.bottom - box.top)};
    float strictness = 2 / (0.5f + kg_length(step.x, step.y));
    int right = kg_cell_at(box.right, movers->columns),
        bottom = kg_cell_at(box.bottom, movers->rows);
    for (int y = kg_cell_at(box.top, movers->rows); y <= bottom; y++)
        for (int x = kg_cell_at(box.left, movers->columns); x <= right; x++) {
            int i = y * movers->columns + x;
            if (movers->confidence[i] == 0)
                continue;
            kg_point at = kg_cell_centre(x, y);
            float cost =
                kg_larger(fabsf(at.x - centre.x) * reach.x, fabsf(at.y - centre.y) * reach.y) +
                strictness * kg_length(movers->u[i] - step.x, movers->v[i] - step.y);
            if (!tracker->found.labels[i] || cost < tracker->label_costs[i]) {
                tracker->found.labels[i] = (uint16_t)(followed->object.slot + 1);
                tracker->label_costs[i] = cost;
            }
        }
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
    kg_box range = kg_box_around(followed->expected, followed->object.box);
    if (kg_box_gap(range, blob->box) >= KG_CELL)
        return 0;
    float onwards = overlap(followed->expected, blob->box);
    if (is_lost(followed)) // It may have stopped or slowed down out of sight.
        onwards = kg_larger(onwards, 0.3f * overlap(range, blob->box));
    if (onwards == 0 || !kg_moves_alike(step_of(tracker, followed), blob->step, 0.5f, 0.7f))
        return 0;
    // Unproven tracks must not make a journey out of unrelated specks.
    return followed->object.id ? onwards : onwards > 0.15f ? 0.02f * onwards : 0;
}

static int owner_for(const kg_object_tracker *tracker, const kg_blob *blob) {
    int owner = NOBODY;
    float best = 0;
    if (2 * blob->labelled > blob->cells) {
        owner = blob->label - 1;
        if (kg_moves_alike(step_of(tracker, &tracker->tracks[owner]), blob->step, 0.5f, 0.7f))
            return owner;
    }
    for (int t = 0; t < tracker->slots; t++) {
        const track *followed = &tracker->tracks[t];
        bool may_take =
            followed->in_use && (2 * blob->labelled <= blob->cells || followed->object.id);
        float score = may_take ? kinship(tracker, followed, blob) : 0;
        if (score > best) {
            best = score;
            owner = t;
        }
    }
    return owner;
}

static bool is_object(const kg_object_tracker *tracker, int owner) {
    return owner != NOBODY && tracker->tracks[owner].object.id;
}

// Within a cell of a box, and a share of its size along each axis.
static bool is_near(kg_box part, kg_box box, float share) {
    kg_box common = kg_box_common(part, box);
    return common.left - common.right <= KG_CELL + share * (box.right - box.left) &&
           common.top - common.bottom <= KG_CELL + share * (box.bottom - box.top);
}

static bool belong_together(const kg_object_tracker *tracker, int first, int second) {
    const kg_blob *a = &tracker->found.blobs[first], *b = &tracker->found.blobs[second];
    int owner = tracker->owners[first], other = tracker->owners[second];
    if (owner == other && owner != NOBODY)
        return is_near(b->box, a->box, 0.4f);
    if (is_object(tracker, owner) && is_object(tracker, other))
        return false;
    if (!is_object(tracker, other) && 2 * b->cells < a->cells &&
        share_inside(b->box, a->box) > 0.5f)
        return true; // A limb, or stray vectors.
    return is_near(b->box, a->box, 0.15f) && kg_moves_alike(a->step, b->step, 0.3f, 0.4f);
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

// Vectors that point every way, as when a key frame renews a lawn's texture, are no sighting.
static void drop_aimless_blobs(kg_blobs *found) {
    for (kg_blob *blob = found->blobs; blob < found->blobs + found->count; blob++)
        if (kg_length(blob->step.x, blob->step.y) < LEAST_AGREEMENT * blob->stir)
            blob->cells = 0;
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

// What turns back, or sets off again after a stop, is where it was with another velocity. The
// better established track has it, so that trembling never adds up to travel.
static void find_restarted(kg_object_tracker *tracker, track *followed) {
    float best = 0.25f;
    for (int b = 0; b < tracker->found.count; b++) {
        const kg_blob *blob = &tracker->found.blobs[b];
        int owner = tracker->owners[b];
        if (!blob->cells || kg_box_gap(followed->object.box, blob->box) > 0 ||
            is_object(tracker, owner) ||
            (owner != NOBODY && !followed->object.id &&
             tracker->tracks[owner].sightings > followed->sightings))
            continue;
        float score = overlap(followed->object.box, blob->box);
        if (score > best) {
            best = score;
            followed->blob = b;
        }
    }
    if (followed->blob == NOBODY)
        return;
    int *owner = &tracker->owners[followed->blob];
    if (*owner != NOBODY)
        tracker->tracks[*owner].in_use = false;
    *owner = followed->object.slot;
    followed->expected = followed->object.box;
}

// Edges move out faster than in, because parts of an object often show no motion for a while.
static float follow_edge(float edge, float measured, float outwards, float gain) {
    return edge + (measured - edge) * gain * ((measured - edge) * outwards > 0 ? 1 : 0.3f);
}

static kg_box follow_box(kg_box box, kg_box measured, float gain) {
    return (kg_box){follow_edge(box.left, measured.left, -1, gain),
                    follow_edge(box.top, measured.top, -1, gain),
                    follow_edge(box.right, measured.right, 1, gain),
                    follow_edge(box.bottom, measured.bottom, 1, gain)};
}

static void extend_trail(track *followed) {
    kg_object *object = &followed->object;
    if (object->age < followed->trail_due)
        return;
    if (object->trail_count == KG_TRAIL_POINTS)
        memmove(object->trail, object->trail + 1, --object->trail_count * sizeof(kg_point));
    object->trail[object->trail_count++] = object->anchor;
    followed->trail_due = object->age + TRAIL_SECONDS;
}

// Vectors on something small may be flutter, glints or compression, so its box must go with them.
// Something large may be a stream that stays where it is.
static bool has_travelled(const kg_object_tracker *tracker, const track *followed) {
    float least = tracker->settings.min_travel,
          travel = kg_length(followed->travel.x, followed->travel.y);
    if (travel < kg_larger(least, 0.7f * followed->wandered))
        return false;
    if (kg_box_area(followed->object.box) > LARGE_SHARE * kg_box_area(tracker->frame))
        return true;
    kg_point moved = sum(kg_box_centre(followed->object.box), scaled(followed->start, -1));
    float along = (moved.x * followed->travel.x + moved.y * followed->travel.y) / travel;
    return along >= kg_larger(least, 0.3f * travel);
}

static bool has_proved_itself(const kg_object_tracker *tracker, const track *followed) {
    return followed->sightings >= LEAST_SIGHTINGS && followed->attached == 0 &&
           followed->evidence >= LEAST_EVIDENCE &&
           followed->object.age >= tracker->settings.min_age && has_travelled(tracker, followed);
}

// Where a lost object has turned up: on its way, where it stopped, or in between.
static kg_box found_again(const track *followed, kg_box measured) {
    float onwards = overlap(measured, followed->expected),
          stopped = overlap(measured, followed->object.box);
    if (kg_larger(onwards, stopped) == 0)
        return measured;
    return onwards > stopped ? followed->expected : followed->object.box;
}

static void observe(kg_object_tracker *tracker, track *followed, const kg_blob *blob) {
    kg_object *object = &followed->object;
    kg_box measured = kg_blob_outline(blob);
    kg_box box = is_lost(followed) ? found_again(followed, measured) : followed->expected;
    object->box = followed->expected = follow_box(box, measured, followed->crowded ? 0.15f : 0.5f);
    object->anchor = towards(sum(object->anchor, blob->step), kg_box_centre(object->box),
                             is_lost(followed) ? 1 : 0.15f);
    // A sliver, as at the edge of something that hides it, says little about the whole.
    float seen = kg_clampf(2 * kg_box_area(measured) / kg_box_area(object->box), 0.1f, 1);
    kg_point velocity = scaled(blob->step, 1 / tracker->interval);
    // Averaging across a sharp turn would give a speed and a direction that it never had.
    bool turned = seen == 1 && !kg_moves_alike(object->velocity, velocity, 0, 1);
    object->velocity = towards(object->velocity, velocity, turned ? 1 : 0.5f * seen);
    followed->cruise =
        towards(followed->cruise, velocity,
                seen * kg_clampf(2 * tracker->interval, 1.0f / (float)followed->sightings, 1));
    object->confidence = blob->weight / (float)blob->cells;
    object->unseen = 0;
    followed->travel = sum(scaled(followed->travel, TRAVEL_KEPT), blob->step);
    followed->wandered = followed->wandered * TRAVEL_KEPT + kg_length(blob->step.x, blob->step.y);
    followed->evidence += kg_smaller(blob->weight / 1.5f, 1) * object->confidence *
                          kg_smaller(2 * overlap(box, measured), 1);
    followed->sightings++;
    followed->misses = 0;
    extend_trail(followed);
    if (!object->id && has_proved_itself(tracker, followed))
        object->id = ++tracker->last_id;
}

static void miss(const kg_object_tracker *tracker, track *followed) {
    kg_object *object = &followed->object;
    object->unseen += tracker->interval;
    followed->misses++;
    if (!object->id) {
        followed->evidence *= 0.8f; // What shows only now and then is likely to be flicker.
        followed->in_use = followed->misses <= kg_min(followed->sightings + 1, 2 * MISSES_FORGIVEN);
        return;
    }
    bool at_edge = share_inside(kg_box_grown(object->box, KG_CELL), tracker->frame) < 0.99f;
    bool left = at_edge && share_inside(followed->expected, tracker->frame) < 0.3f;
    followed->in_use = !is_lost(followed) || (!left && object->unseen <= tracker->settings.memory);
}

static void start_track(kg_object_tracker *tracker, const kg_blob *blob, int slot) {
    kg_box box = kg_blob_outline(blob);
    kg_point centre = kg_box_centre(box), velocity = scaled(blob->step, 1 / tracker->interval);
    tracker->tracks[slot] = (track){.object = {.slot = slot,
                                               .box = box,
                                               .velocity = velocity,
                                               .anchor = centre,
                                               .origin = centre,
                                               .age = tracker->interval},
                                    .expected = box,
                                    .cruise = velocity,
                                    .start = centre,
                                    .travel = blob->step,
                                    .wandered = kg_length(blob->step.x, blob->step.y),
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

// A limb moves its own way on something larger, and a piece moves as an elder beside it does.
static bool looks_like_part(const kg_object_tracker *tracker, const track *part,
                            const track *whole) {
    kg_box box = part->expected;
    if (kg_box_area(whole->expected) > 2 * kg_box_area(box))
        return share_inside(box, kg_box_grown(whole->expected, 2 * KG_CELL)) > 0.4f;
    return (!part->object.id || part->object.id > whole->object.id) &&
           kg_moves_alike(scaled(part->cruise, tracker->interval),
                          scaled(whole->cruise, tracker->interval), 0.1f, 0.2f);
}

// What has spent most of its life as a part of another object is no object. What passes by leaves.
static void meet_neighbours(const kg_object_tracker *tracker, track *followed) {
    bool attached = false;
    followed->crowded = false;
    for (const track *other = tracker->tracks; other < tracker->tracks + tracker->slots; other++) {
        if (other == followed || !is_present_object(other) ||
            !is_near(followed->expected, other->expected, 0))
            continue;
        attached |= !is_lost(followed) && looks_like_part(tracker, followed, other);
        followed->crowded |= followed->object.id &&
                             4 * kg_box_area(other->expected) > kg_box_area(followed->expected);
    }
    followed->attached = attached ? followed->attached + tracker->interval : 0;
    if (followed->object.id && followed->attached > followed->object.age / 2)
        followed->in_use = false;
}

static void find_blobs(kg_object_tracker *tracker, const kg_field *movers, const bool *ignored) {
    memset(tracker->found.labels, 0,
           sizeof *tracker->found.labels * movers->columns * movers->rows);
    for (int t = 0; t < tracker->slots; t++)
        if (is_present_object(&tracker->tracks[t]))
            label_cells(tracker, movers, &tracker->tracks[t]);
    kg_blobs_find(&tracker->found, movers, ignored);
    for (int b = 0; b < tracker->found.count; b++)
        tracker->owners[b] = owner_for(tracker, &tracker->found.blobs[b]);
    join_blobs(tracker);
    drop_aimless_blobs(&tracker->found);
    assign_blobs(tracker);
}

void kg_object_tracker_update(kg_object_tracker *tracker, const kg_field *movers,
                              const bool *ignored, kg_drift drift, double interval) {
    track *first = tracker->tracks, *end = first + tracker->slots;
    tracker->interval = (float)interval;
    for (track *followed = first; followed < end; followed++)
        if (followed->in_use)
            predict(tracker, followed, drift);
    for (track *followed = first; followed < end; followed++)
        if (followed->in_use)
            meet_neighbours(tracker, followed);
    find_blobs(tracker, movers, ignored);
    for (track *followed = first; followed < end; followed++)
        if (followed->in_use && followed->blob == NOBODY)
            find_restarted(tracker, followed);
    for (track *followed = first; followed < end; followed++) {
        if (followed->in_use && followed->blob != NOBODY)
            observe(tracker, followed, &tracker->found.blobs[followed->blob]);
        else if (followed->in_use)
            miss(tracker, followed);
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
