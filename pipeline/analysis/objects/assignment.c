// Which pixels belong to which track. A blob may hold several tracks that have met, and a track may
// be in several blobs.
#include "pipeline/analysis/objects/shapes.h"
#include "pipeline/analysis/objects/track.h"

enum { MOST_IN_A_CROWD = 32 };

// Shares of a track's usual area.
static const float LEAST_VISIBLE = 0.1f;
static const float UNOBSCURED = 0.6f;
static const float SHARE_IF_PROMISING = 0.4f;
static const float SHARE_IF_NOT = 0.6f;
static const float LEAST_NEIGHBOUR = 0.2f;
static const float LEAST_NEWCOMER = 0.3f;
static const float RANGE = 0.25f; // How far beyond its box an object's pixels may be, in its sizes.
// What a pixel's owner is chosen by, beside its depth in each box.
static const float COLOUR_WEIGHT = 0.4f;
static const float CLAIM_WEIGHT = 0.1f;
static const float VECTOR_WEIGHT = 0.3f;

static const float REST_SECONDS = 0.3f, NEW_SECONDS = 0.3f;
static const float GHOST_OUTLINE = 1.5f;

// The tracks that share a blob.
typedef struct {
    int count;
    kg_tracklet *tracks[MOST_IN_A_CROWD];
} crowd;

static kg_box padded(kg_box box, float share, float pixels) {
    kg_point size = kg_point_scaled(kg_box_size(box), 1 + 2 * share);
    return kg_box_grown(kg_box_about(kg_box_centre(box), size), pixels);
}

kg_tracklet *kg_track_start(kg_tracker *tracker) {
    int slot = 0;
    while (slot < KG_MOST_OBJECTS && tracker->tracks[slot].in_use)
        slot++;
    if (slot == KG_MOST_OBJECTS)
        return NULL;
    tracker->slots = kg_max(tracker->slots, slot + 1);
    tracker->tracks[slot] = (kg_tracklet){.in_use = true, .serial = ++tracker->last_serial};
    return &tracker->tracks[slot];
}

static float edge_at(const kg_colours *colours, int i, int stride) {
    const float *pixels[] = {colours->y + i, colours->u + i, colours->v + i};
    float sum = 0;
    for (int c = 0; c < KG_COUNT(pixels); c++)
        sum += (c ? 2 : 1) * (fabsf(pixels[c][2] - pixels[c][-2]) +
                              fabsf(pixels[c][2 * stride] - pixels[c][-2 * stride]));
    return sum;
}

static void add_outline(const kg_tracker *tracker, kg_detection *sighting, int x, int y) {
    const kg_raster *raster = &tracker->view.raster;
    int i = y * raster->stride + x;
    if (x < 2 || y < 2 || x >= raster->width - 2 || y >= raster->height - 2)
        return;
    sighting->edges_now += edge_at(&tracker->view.frame, i, raster->stride);
    sighting->edges_remembered += tracker->memory->trust[i] * tracker->memory->gain[i] *
                                  edge_at(&tracker->memory->recalled.mean, i, raster->stride);
}

void kg_track_take(kg_tracker *tracker, kg_tracklet *track, int y, int left, int right) {
    kg_detection *sighting = &track->sighting;
    kg_box box = {(float)left, (float)y, (float)right, (float)y + 1};
    int row = y * tracker->view.raster.stride, middle = row + (left + right) / 2;
    sighting->box = sighting->area ? kg_box_around(sighting->box, box) : box;
    sighting->area += right - left;
    sighting->strength += (float)(right - left) * kg_smaller(tracker->view.evidence[middle], 1);
    sighting->trust += (float)(right - left) * tracker->memory->trust[middle];
    int before = tracker->past_labels[middle];
    if (before && tracker->tracks[before - 1].id) {
        sighting->inherited += right - left;
        sighting->parent = before;
    }
    if (left > 0 && tracker->view.evidence[row + left - 1] <= 0)
        add_outline(tracker, sighting, left, y);
    if (tracker->view.evidence[row + right] <= 0)
        add_outline(tracker, sighting, right - 1, y);
    uint16_t label = (uint16_t)kg_track_label(tracker, track);
    for (int x = left; x < right; x++)
        tracker->view.labels[row + x] = label;
}

// The place that something has left: its outline is in the memory, and not in the frame.
static bool is_ghost(const kg_tracker *tracker, const kg_blob *blob) {
    kg_detection outline = {0};
    int moving = 0, stride = tracker->view.raster.stride;
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        add_outline(tracker, &outline, run->left, run->y);
        add_outline(tracker, &outline, run->right - 1, run->y);
        if (tracker->memory->motion[run->y * stride + (run->left + run->right) / 2] > 0.2f)
            moving += run->right - run->left;
    }
    return 4 * moving < blob->area && kg_remembered_outline(&outline) > GHOST_OUTLINE;
}

static bool is_at_rest(const kg_tracklet *track) {
    return track->resting > REST_SECONDS;
}

static float area_in_frame(const kg_tracker *tracker, const kg_tracklet *track) {
    return track->area * kg_box_share_inside(track->expected, kg_raster_box(&tracker->view.raster));
}

static bool is_present(const kg_tracker *tracker, const kg_tracklet *track) {
    return (float)track->claimed > LEAST_VISIBLE * area_in_frame(tracker, track);
}

// Whether a blob is too far from a track's larger ones to be a piece of it. One that is partly
// hidden may be in distant pieces.
static bool lies_apart(const kg_tracker *tracker, const kg_tracklet *track, const kg_blob *blob) {
    bool is_hidden = (float)track->claimed <= UNOBSCURED * area_in_frame(tracker, track);
    bool is_scattered = track->area < KG_SPARSE_FILL * kg_box_area(track->box);
    return track->sighting.area && (is_scattered || !is_hidden) && !is_at_rest(track) &&
           !kg_track_reaches(tracker, track, blob->box, (float)blob->area);
}

// A small piece stays with its owner at any distance, unless it is being left behind.
static bool is_crumb_of(const kg_tracker *tracker, const kg_tracklet *track, const kg_blob *blob) {
    kg_point centre = kg_box_centre(blob->box);
    int pixel = kg_raster_index(&tracker->view.raster, centre.x, centre.y);
    return kg_is_crumb(tracker, track, blob->box, (float)blob->area) &&
           (tracker->memory->motion[pixel] > 0 || kg_point_length(track->step) < 0.5f);
}

// Objects share a blob freely. A candidate must be promising, or have much of itself there.
static bool may_share(const kg_tracklet *track, int claim) {
    return track->id || (track->is_promising && (float)claim > SHARE_IF_PROMISING * track->area);
}

// Those that have claimed a fair part of the blob. What moves cannot be a ghost.
static crowd claimants_of(kg_tracker *tracker, const kg_blob *blob, bool is_left_behind) {
    int claims[KG_MOST_OBJECTS + 1] = {0};
    for (const kg_pixel_run *run = blob->runs; run; run = run->next)
        for (int x = run->left; x < run->right; x++)
            claims[tracker->view.claims[run->y * tracker->view.raster.stride + x]]++;
    crowd owners = {0};
    kg_tracklet *other = NULL;
    float most = 0;
    KG_EACH_TRACK(track, tracker) {
        int claim = claims[kg_track_label(tracker, track)];
        if (!claim || 5 * claim < kg_min(track->claimed, blob->area) ||
            !is_present(tracker, track) || (is_left_behind && track->id && !is_at_rest(track)))
            continue;
        // A gap in what fills its box is made by something in front.
        bool is_solid = track->area > KG_COMPACT_FILL * kg_box_area(track->box);
        if (!is_solid && !is_crumb_of(tracker, track, blob) && lies_apart(tracker, track, blob)) {
            track->sighting.shed += claim;
        } else if (may_share(track, claim) && owners.count < MOST_IN_A_CROWD - 1) {
            owners.tracks[owners.count++] = track;
        } else if ((float)claim > most) {
            most = (float)claim;
            other = track;
        }
    }
    if (other && (!owners.count || (most > SHARE_IF_NOT * other->area &&
                                    most > LEAST_NEIGHBOUR * owners.tracks[0]->area)))
        owners.tracks[owners.count++] = other;
    return owners;
}

// New candidates that meet, and move alike, are pieces of one thing coming into view.
static void drop_new_pieces(crowd *owners) {
    for (int i = owners->count - 1; i >= 0; i--) {
        const kg_tracklet *piece = owners->tracks[i];
        bool is_redundant = false;
        for (int j = 0; j < owners->count; j++) {
            const kg_tracklet *other = owners->tracks[j];
            float leeway = other->age > NEW_SECONDS ? 0.25f : 0.4f;
            is_redundant |= j != i && other->area >= piece->area &&
                            kg_moves_alike(piece->step, other->step, 0.2f, leeway);
        }
        if (is_redundant && !piece->id && piece->age < NEW_SECONDS &&
            piece->alone < KG_BRIEFLY_ALONE)
            owners->tracks[i] = owners->tracks[--owners->count];
    }
}

// The track that a blob lies in, as a piece of it. Objects come first.
static kg_tracklet *host_of(kg_tracker *tracker, const kg_blob *blob, bool is_object) {
    kg_tracklet *host = NULL;
    int most = blob->area / 2;
    KG_EACH_TRACK(track, tracker) {
        if ((track->id > 0) != is_object || !is_present(tracker, track))
            continue;
        int inside = kg_blob_inside(blob, padded(track->expected, 0.1f, 1));
        if (inside > most && !lies_apart(tracker, track, blob)) {
            most = inside;
            host = track;
        }
    }
    return host;
}

// How far outside a box a pixel is, in the box's sizes. Negative inside.
static float distance_outside(kg_box box, float x, float y) {
    kg_point size = kg_box_size(box);
    return kg_larger(kg_larger(box.left - x, x - box.right) / (size.x + 4),
                     kg_larger(box.top - y, y - box.bottom) / (size.y + 4));
}

// By how deep it is in each box, and how like each track's its colour and its vector are.
static kg_tracklet *owner_of(const kg_tracker *tracker, const crowd *owners, int x, int y) {
    const kg_cues *cues = tracker->cues;
    int cell = kg_cue_cell(cues, x, y),
        claimant = tracker->view.claims[y * tracker->view.raster.stride + x];
    kg_point step = kg_cue_step(cues, cell);
    kg_tracklet *owner = owners->tracks[0];
    float least = INFINITY;
    for (int i = 0; i < owners->count; i++) {
        kg_tracklet *track = owners->tracks[i];
        float cost = distance_outside(track->expected, (float)x + 0.5f, (float)y + 0.5f);
        if (cost > 0)
            cost *= 2;
        else
            cost -= COLOUR_WEIGHT * kg_template_explains(&track->appearance, &tracker->view,
                                                         track->expected, x, y) +
                    (claimant == kg_track_label(tracker, track) ? CLAIM_WEIGHT : 0);
        kg_point own = kg_point_scaled(track->velocity, tracker->interval);
        float differs = kg_point_length(kg_point_minus(step, own)) / (1 + kg_point_length(own));
        cost += VECTOR_WEIGHT * cues->field.confidence[cell] * kg_smaller(differs, 1);
        if (cost < least) {
            least = cost;
            owner = track;
        }
    }
    return owner;
}

// Where an object's pixels may be, unless it is new or still coming into the frame.
static kg_box range_of(const kg_tracker *tracker, const kg_tracklet *track, bool is_alone) {
    kg_box frame = kg_raster_box(&tracker->view.raster), box = track->shown;
    if ((!track->id || track->age < 2 * NEW_SECONDS) && is_alone)
        return frame;
    kg_box range = padded(track->expected, RANGE + tracker->interval, 3);
    return (kg_box){box.left < 2 ? 0 : range.left, box.top < 2 ? 0 : range.top,
                    box.right > frame.right - 2 ? frame.right : range.right,
                    box.bottom > frame.bottom - 2 ? frame.bottom : range.bottom};
}

// A newcomer takes what lies beyond the range of all who own the blob, if that is much.
static void divide(kg_tracker *tracker, crowd *owners, const kg_blob *blob) {
    kg_box range = range_of(tracker, owners->tracks[0], owners->count == 1);
    float smallest = owners->tracks[0]->area;
    for (int i = 1; i < owners->count; i++) {
        range = kg_box_around(range, range_of(tracker, owners->tracks[i], false));
        smallest = kg_smaller(smallest, owners->tracks[i]->area);
    }
    float beyond = (float)(blob->area - kg_blob_inside(blob, range));
    bool is_much = owners->tracks[0]->sightings &&
                   beyond > kg_larger(LEAST_NEWCOMER * smallest, tracker->found->least_area);
    kg_tracklet *newcomer = is_much ? kg_track_start(tracker) : NULL;
    bool is_crowded = newcomer || owners->count > 1;
    for (int i = 0; i < owners->count + (newcomer != NULL); i++) {
        kg_detection *sighting = &(i < owners->count ? owners->tracks[i] : newcomer)->sighting;
        sighting->largest = kg_max(sighting->largest, blob->area);
        sighting->is_crowded |= is_crowded;
        sighting->surroundings =
            sighting->area ? kg_box_around(sighting->surroundings, blob->box) : blob->box;
    }
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        kg_tracklet *taker = owners->tracks[0];
        int from = run->left;
        for (int x = from; is_crowded && x < run->right; x++) {
            kg_box pixel = {(float)x, run->y, (float)x + 1, (float)run->y + 1};
            kg_tracklet *owner = newcomer && kg_box_gap(pixel, range) >= 0
                                     ? newcomer
                                     : owner_of(tracker, owners, x, run->y);
            if (owner != taker && x > from) {
                kg_track_take(tracker, taker, run->y, from, x);
                from = x;
            }
            taker = owner;
        }
        kg_track_take(tracker, taker, run->y, from, run->right);
    }
}

static void share_out(kg_tracker *tracker, const kg_blob *blob) {
    bool is_left_behind = is_ghost(tracker, blob);
    crowd owners = claimants_of(tracker, blob, is_left_behind);
    drop_new_pieces(&owners);
    bool is_weak = !owners.count ||
                   (owners.count == 1 && !owners.tracks[0]->id && !owners.tracks[0]->is_promising);
    kg_tracklet *taker = is_weak && !is_left_behind ? host_of(tracker, blob, true) : NULL;
    if (!taker && !owners.count && !is_left_behind)
        taker = host_of(tracker, blob, false);
    if (!taker && !owners.count && (float)blob->area >= tracker->found->least_area)
        taker = kg_track_start(tracker);
    if (taker)
        owners = (crowd){1, {taker}};
    if (owners.count)
        divide(tracker, &owners, blob);
}

void kg_tracks_assign(kg_tracker *tracker) {
    KG_EACH_TRACK(track, tracker) {
        track->sighting = (kg_detection){0};
    }
    for (int b = 0; b < tracker->found->count; b++)
        share_out(tracker, &tracker->found->blobs[b]);
}
