// A track that keeps beside another and moves with it is joined to it.
#include "pipeline/analysis/objects/shapes.h"
#include "pipeline/analysis/objects/track.h"

// How alike two velocities are: shares of the faster, and pixels a second.
static const float LOOSELY = 0.45f;
static const float CLOSELY = 0.18f;
static const float RIGIDLY = 0.14f;
static const float SPEED_NOISE = 3;
static const float MOST_SPRAWL = 1.6f; // The box around two parts, over the sum of theirs.
static const float CRUMB = 0.06f;      // Of the area of the whole.
// The gap across which a piece belongs to a whole, as shares of their sizes.
static const float PIECE_GAP = 0.3f, WHOLE_GAP = 0.08f;
static const float CRUMB_GAP = 0.35f;  // In the sizes of the whole.
static const float FRAGMENT = 0.4f;    // Of the area of the whole.
static const float SOLID_FILL = 0.75f; // Of a box. Two people abreast leave more of it empty.

// Whether a box is near enough to another to be a part of the same thing.
static bool adjoins(kg_box part, kg_box whole) {
    return kg_box_gap(part, whole) < 2 + 0.1f * sqrtf(kg_box_area(whole));
}

// A car beside a lorry has a shape of its own. So has a head above an upright body, or half of a
// car that fills its box and is behind a post.
static bool stands_alone(const kg_tracker *tracker, const kg_tracklet *whole, kg_box box,
                         float area) {
    kg_point size = kg_box_size(box);
    float fill = whole->area / kg_box_area(whole->box);
    bool may_be_whole =
        fill > (kg_is_upright(whole->box) && size.y >= size.x ? KG_SPARSE_FILL : KG_COMPACT_FILL);
    return !may_be_whole && area > 2 * tracker->found->least_area &&
           area > 0.5f * size.x * size.y && size.x < KG_UPRIGHT * size.y && !kg_is_upright(box);
}

bool kg_is_crumb(const kg_tracker *tracker, const kg_tracklet *whole, kg_box box, float area) {
    return area < CRUMB * whole->area && !stands_alone(tracker, whole, box, area);
}

bool kg_track_reaches(const kg_tracker *tracker, const kg_tracklet *whole, kg_box box, float area) {
    float margin = kg_larger(PIECE_GAP * kg_box_longer_side(box), WHOLE_GAP * sqrtf(whole->area));
    margin = stands_alone(tracker, whole, box, area) ? 1 : 2 + margin;
    kg_box near = kg_box_common(kg_box_grown(box, margin), whole->sighting.box);
    int label = kg_track_label(tracker, whole);
    for (int y = (int)near.top; y < (int)near.bottom; y++)
        for (int x = (int)near.left; x < (int)near.right; x++)
            if (tracker->view.labels[y * tracker->view.raster.stride + x] == label)
                return true;
    return false;
}

// The parts of something that comes straight at the camera move apart.
static bool swell_as_one(const kg_tracklet *a, const kg_tracklet *b) {
    kg_point spread = kg_point_scaled(kg_point_minus(kg_box_centre(a->box), kg_box_centre(b->box)),
                                      (a->swelling + b->swelling) / 2);
    return a->swelling * b->swelling > 0 &&
           a->cruise.x * b->cruise.x + a->cruise.y * b->cruise.y < 0 &&
           kg_moves_alike(kg_point_minus(a->cruise, b->cruise), spread, 0, LOOSELY);
}

// A vehicle has no limbs to swing. One that is still entering may be larger than it looks.
static bool may_be_another_vehicle(const kg_tracker *tracker, const kg_tracklet *part,
                                   const kg_tracklet *whole) {
    const kg_detection *seen = &part->sighting;
    bool is_entering = kg_is_at_edge(tracker, seen->box) && part->age < 1;
    bool looks_whole = part->id && kg_is_compact(seen->box, (float)seen->area) &&
                       tracker->memory->reliability > 0.5f;
    return (is_entering || looks_whole) && !kg_is_upright(whole->box) &&
           !kg_moves_alike(part->cruise, whole->cruise, SPEED_NOISE, RIGIDLY);
}

static bool seems_part_of(const kg_tracker *tracker, const kg_tracklet *part,
                          const kg_tracklet *whole) {
    const kg_detection *seen = &part->sighting;
    if (may_be_another_vehicle(tracker, part, whole))
        return false;
    // A foot below a desk, or a head above a coat that is the colour of the wall.
    if (kg_is_crumb(tracker, whole, seen->box, (float)seen->area) &&
        part->alone < KG_BRIEFLY_ALONE &&
        kg_box_gap(part->box, whole->box) < CRUMB_GAP * sqrtf(kg_box_area(whole->box)) &&
        kg_moves_alike(part->cruise, whole->cruise, sqrtf(whole->area), 0))
        return true;
    if (kg_are_one_figure(part->box, whole->box) &&
        kg_moves_alike(part->cruise, whole->cruise, SPEED_NOISE, LOOSELY))
        return true;
    // The memory has the middle of what was there and comes nearer, so its parts need not touch.
    if (part->is_setting_off && whole->is_setting_off && swell_as_one(part, whole) &&
        kg_box_gap(part->box, whole->box) < kg_box_longer_side(whole->box))
        return true;
    kg_box both = kg_box_around(seen->box, whole->sighting.box);
    float area = (float)(seen->area + whole->sighting.area);
    bool is_solid = area > SOLID_FILL * kg_box_area(both);
    if (!adjoins(part->box, whole->box) || (kg_stand_abreast(whole->box, part->box) && !is_solid) ||
        !kg_track_reaches(tracker, whole, seen->box, (float)seen->area))
        return false;
    if (kg_box_share_inside(part->box, whole->box) > 0.8f || swell_as_one(part, whole))
        return true;
    if (kg_is_compact(both, area) && part->alone < KG_BRIEFLY_ALONE)
        return kg_moves_alike(part->cruise, whole->cruise, SPEED_NOISE, LOOSELY);
    if (kg_box_area(kg_box_around(part->box, whole->box)) >
        MOST_SPRAWL * (kg_box_area(part->box) + kg_box_area(whole->box)))
        return false;
    // A limb may swing. Two of a size, or with a gap between them, must keep step.
    float share = LOOSELY + (CLOSELY - LOOSELY) * kg_smaller(part->area / whole->area, 1);
    bool touches = kg_box_share_inside(seen->box, whole->sighting.surroundings) > 0.9f;
    return kg_moves_alike(part->cruise, whole->cruise, touches ? SPEED_NOISE : 0,
                          touches ? share : 0.7f * share);
}

static void merge(kg_tracker *tracker, kg_tracklet *whole, kg_tracklet *part) {
    kg_box box = part->sighting.box;
    int label = kg_track_label(tracker, part);
    for (int y = (int)box.top; y < (int)box.bottom; y++)
        for (int x = (int)box.left; x < (int)box.right; x++)
            if (tracker->view.labels[y * tracker->view.raster.stride + x] == label)
                kg_track_take(tracker, whole, y, x, x + 1);
    kg_point back = kg_point_minus(kg_box_centre(whole->proof.start), kg_box_centre(whole->box));
    kg_box start = kg_box_moved(part->box, back);
    if (swell_as_one(part, whole)) {
        kg_point apart = kg_point_minus(whole->proof.travel, part->proof.travel);
        whole->proof.grown += copysignf(kg_point_length(apart) / 2, whole->swelling);
        start = part->proof.start;
    }
    whole->proof.start = kg_box_around(whole->proof.start, start);
    whole->box = kg_box_around(whole->box, part->box);
    whole->shown = whole->sighting.box;
    whole->area += part->area;
    if (part->proof.was_there && whole->proof.was_remembered && whole->age < KG_YOUNG_MEMORY)
        whole->false_memory = INFINITY;
    if (part->id && part->age > whole->age)
        whole->id = part->id;
    kg_template_learn(&whole->appearance, &tracker->view, kg_track_label(tracker, whole),
                      whole->box, 1);
    part->sighting.area = 0;
    part->in_use = false;
}

// A large candidate is no part of a small object, unless it is the rest of a thing that has begun
// to move or is coming through a door.
static bool is_elder(const kg_tracklet *whole, const kg_tracklet *part) {
    if (!whole->is_promising || (part->id && !whole->id))
        return false;
    if (!part->id && whole->id && whole->age < 1 && part->alone == 0 && kg_is_upright(part->box))
        return true;
    if (!whole->id == !part->id && part->is_promising)
        return whole->area > part->area;
    return 2 * whole->area > part->area || (part->proof.was_there && whole->proof.was_there);
}

// What has moved as one with an elder for longer than it was ever alone is a part of it.
void kg_track_join(kg_tracker *tracker, kg_tracklet *part) {
    kg_tracklet *whole = NULL;
    KG_EACH_TRACK(other, tracker) {
        if (is_elder(other, part) && other->unseen == 0 && part->sightings > 1 &&
            seems_part_of(tracker, part, other))
            whole = other;
    }
    // The ends of a car that pulls away from its parking place are seen before its middle.
    bool is_alone = !whole && !part->sighting.is_crowded &&
                    kg_remembered_outline(&part->sighting) < KG_CLEAN_OUTLINE;
    part->alone += is_alone ? tracker->interval : 0;
    part->attached = whole ? part->attached + tracker->interval : 0;
    if (!whole)
        return;
    bool is_fragment = part->area < FRAGMENT * whole->area &&
                       kg_moves_alike(part->cruise, whole->cruise, SPEED_NOISE, LOOSELY);
    float alone =
        is_fragment || swell_as_one(part, whole) ? kg_smaller(part->alone, 0.2f) : part->alone;
    if (part->attached >= 0.1f + 1.5f * alone * tracker->memory->reliability)
        merge(tracker, whole, part);
}
