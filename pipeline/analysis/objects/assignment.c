// Which pixels belong to which track. A blob may hold several tracks that have met, and a track may
// be in several pieces.
#include "pipeline/analysis/objects/track.h"

#include <string.h>

enum { MOST_IN_A_CROWD = 32 };

static kg_box padded(kg_box box, float share, float pixels) {
    kg_point size = kg_point_scaled(kg_box_size(box), 1 + 2 * share);
    return kg_box_grown(kg_box_about(kg_box_centre(box), size), pixels);
}

static void take(kg_tracker *tracker, kg_tracklet *track, int blob) {
    if (track->blob != KG_NOBODY)
        tracker->owners[track->blob]--;
    if ((track->blob = blob) != KG_NOBODY)
        tracker->owners[blob]++;
}

// Objects that were seen choose first, then lost ones, then the unproven.
static int rank_of(const kg_tracklet *track) {
    return !track->id ? 2 : track->unseen > 0 || track->eclipsed > 0.8f ? 1 : 0;
}

// Whether a track is too much in another's place to have a share of its blob.
static bool is_shut_out(kg_tracker *tracker, const kg_tracklet *track, int blob) {
    if (rank_of(track) == 0)
        return false;
    KG_EACH_TRACK(other, tracker) {
        if (other == track || kg_box_gap(other->expected, tracker->found->blobs[blob].box) > 0 ||
            other->blob == KG_NOBODY)
            continue;
        if (other->id && kg_box_share_inside(track->expected, other->expected) > 0.5f)
            return true;
        if (!other->id && !track->id && other->blob == blob)
            return true;
    }
    return false;
}

static void choose_blob(kg_tracker *tracker, kg_tracklet *track) {
    const kg_blobs *found = tracker->found;
    int best = KG_NOBODY, most = 0;
    for (int b = 0; b < found->count && found->blobs[b].area > most; b++) {
        if (tracker->ghosts[b] && track->id && track->resting < 0.3f)
            continue;
        const kg_blob *blob = &found->blobs[b];
        int inside = kg_blob_inside(blob, track->expected);
        float least = tracker->owners[b] ? track->area : kg_smaller(track->area, (float)blob->area);
        if (inside > most && (float)inside > 0.25f * least &&
            (float)inside >
                0.12f * track->bulk *
                    kg_box_share_inside(track->expected, kg_raster_box(&tracker->raster))) {
            most = inside;
            best = b;
        }
    }
    if (best != KG_NOBODY && !is_shut_out(tracker, track, best) &&
        (rank_of(track) != 1 || track->match > 0.25f))
        take(tracker, track, best);
}

// How well a blob would continue a track that did not expect to be there. 0 if it cannot.
static float kinship(const kg_tracker *tracker, const kg_tracklet *track, const kg_blob *blob) {
    float size = sqrtf(kg_box_area(track->box)), time = tracker->interval + track->unseen;
    float ratio = (float)blob->area / track->area;
    ratio = kg_smaller(ratio, 1 / ratio);
    kg_point centre = kg_box_centre(blob->box);
    float reach = size * (0.4f + 2.5f * kg_smaller(time, 0.6f) * (track->sightings > 1 ? 1 : 2));
    float off = kg_segment_distance(centre,
                                    kg_point_towards(kg_box_centre(track->expected),
                                                     kg_box_centre(track->box), 0.7f),
                                    kg_box_centre(track->expected)) /
                reach;
    if (off > 1 || ratio < 0.35f)
        return 0;
    float match = kg_template_match(&track->appearance, &tracker->raster, tracker->frame,
                                    tracker->evidence, blob->box);
    return match * (1 - 0.4f * off * off) * (0.7f + 0.3f * ratio);
}

// Free blobs go to tracks that found none, or that fit them better than the one they share.
static void rescue(kg_tracker *tracker, bool proven) {
    const kg_blobs *found = tracker->found;
    for (int round = 0; round < MOST_IN_A_CROWD; round++) {
        kg_tracklet *taker = NULL;
        int taken = 0;
        float best = 0.35f;
        KG_EACH_TRACK(track, tracker) {
            bool is_alone = track->blob != KG_NOBODY && tracker->owners[track->blob] == 1;
            if (is_alone || (track->id > 0) != proven)
                continue;
            float held = track->blob == KG_NOBODY ? 0 : 0.8f * track->match;
            for (int b = 0; b < found->count; b++) {
                if (tracker->owners[b] || tracker->ghosts[b] ||
                    (!proven && tracker->hosts[b] != KG_NOBODY))
                    continue;
                float score = kinship(tracker, track, &found->blobs[b]);
                if (score > best && score > held) {
                    best = score;
                    taker = track;
                    taken = b;
                }
            }
        }
        if (!taker)
            return;
        take(tracker, taker, taken);
        taker->expected =
            kg_box_about(kg_box_centre(found->blobs[taken].box), kg_box_size(taker->box));
        taker->match = best;
    }
}

static void find_hosts(kg_tracker *tracker, bool proven) {
    const kg_blobs *found = tracker->found;
    for (int b = 0; b < found->count; b++) {
        const kg_blob *blob = &found->blobs[b];
        int most = blob->area / 2;
        if (tracker->owners[b] || tracker->hosts[b] != KG_NOBODY || tracker->ghosts[b])
            continue;
        KG_EACH_TRACK(track, tracker) {
            if (track->blob == KG_NOBODY || (track->id > 0) != proven ||
                !kg_adjoins(blob->box, found->blobs[track->blob].box, 0.5f))
                continue;
            int inside = kg_blob_inside(blob, padded(track->expected, 0.1f, 1));
            if (inside > most) {
                most = inside;
                tracker->hosts[b] = (int)(track - tracker->tracks);
            }
        }
    }
}

static kg_tracklet *start_track(kg_tracker *tracker) {
    int slot = 0;
    while (slot < KG_MOST_OBJECTS && tracker->tracks[slot].in_use)
        slot++;
    if (slot == KG_MOST_OBJECTS)
        return NULL;
    tracker->slots = kg_max(tracker->slots, slot + 1);
    tracker->tracks[slot] = (kg_tracklet){.in_use = true, .blob = KG_NOBODY};
    return &tracker->tracks[slot];
}

// The middle and the width of the gap between two boxes, along the axis on which it is widest.
static kg_point gap_between(kg_box a, kg_box b) {
    kg_box common = kg_box_common(a, b);
    return common.left - common.right > common.top - common.bottom
               ? (kg_point){(common.left + common.right) / 2, common.left - common.right}
               : (kg_point){(common.top + common.bottom) / 2, common.top - common.bottom};
}

// A gap that something in front makes stays where it is. One between two things goes with them.
static void consider_parting(kg_tracker *tracker, kg_tracklet *track) {
    const kg_blobs *found = tracker->found;
    int piece = 0, slot = (int)(track - tracker->tracks);
    while (piece < found->count && tracker->hosts[piece] != slot)
        piece++;
    if (piece == found->count || (float)found->blobs[piece].area < 0.15f * track->area) {
        track->parted = 0;
        return;
    }
    kg_box body = found->blobs[track->blob].box, other = found->blobs[piece].box;
    kg_point gap = gap_between(kg_box_common(body, padded(track->expected, 0.2f, 1)), other);
    if (track->parted == 0)
        track->parting = gap;
    track->parted += tracker->interval;
    float size = sqrtf(kg_box_area(other));
    bool goes_along =
        fabsf(gap.x - track->parting.x) > 2 + 0.2f * size && !kg_adjoins(other, body, 0.1f);
    bool is_wide = gap.y > 0.6f * size;
    if (kg_stand_abreast(body, other))
        goes_along = true;
    if (!is_wide &&
        (track->parted < 0.2f || !(goes_along || gap.y > track->parting.y + 2 + 0.1f * size)))
        return;
    kg_tracklet *child = start_track(tracker);
    if (!child)
        return;
    tracker->hosts[piece] = KG_NOBODY;
    take(tracker, child, piece);
    child->cruise = child->velocity = track->cruise;
    float side = kg_box_longer_side(other), area = (float)found->blobs[piece].area;
    child->is_heir = track->id && area > 0.25f * track->bulk && area > 0.15f * side * side;
    track->parted = 0;
    if (tracker->owners[track->blob] == 1) {
        track->box = track->expected = body;
        track->area = track->bulk = (float)found->blobs[track->blob].area;
    }
}

static void add_pixels(kg_tracker *tracker, kg_tracklet *track, int y, int left, int right) {
    kg_detection *sighting = &track->sighting;
    kg_box box = {(float)left, (float)y, (float)right, (float)y + 1};
    sighting->box = sighting->area ? kg_box_around(sighting->box, box) : box;
    sighting->area += right - left;
    int row = y * tracker->raster.stride;
    sighting->strength +=
        (float)(right - left) * kg_smaller(tracker->evidence[row + (left + right) / 2], 1);
    sighting->trust += (float)(right - left) * tracker->memory->trust[row + (left + right) / 2];
    for (int x = left; x < right; x++)
        tracker->labels[row + x] = (uint16_t)kg_track_label(tracker, track);
}

static float edge_at(const float *pixel, int stride) {
    return fabsf(pixel[2] - pixel[-2]) + fabsf(pixel[2 * stride] - pixel[-2 * stride]);
}

static void add_outline(const kg_tracker *tracker, kg_detection *sighting, int x, int y) {
    const kg_raster *raster = &tracker->raster;
    int i = y * raster->stride + x;
    if (x < 2 || y < 2 || x >= raster->width - 2 || y >= raster->height - 2)
        return;
    sighting->edges_now += edge_at(tracker->frame->y + i, raster->stride);
    sighting->edges_remembered +=
        tracker->memory->gain[i] * edge_at(tracker->memory->recalled.mean.y + i, raster->stride);
}

static bool is_ghost(const kg_tracker *tracker, const kg_blob *blob) {
    kg_detection outline = {0};
    int moving = 0;
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        add_outline(tracker, &outline, run->left, run->y);
        add_outline(tracker, &outline, run->right - 1, run->y);
        if (tracker->memory
                ->motion[run->y * tracker->raster.stride + (run->left + run->right) / 2] > 0.2f)
            moving += run->right - run->left;
    }
    return 4 * moving < blob->area && outline.edges_remembered > 1.5f * outline.edges_now;
}

static void give_whole(kg_tracker *tracker, kg_tracklet *track, const kg_blob *blob) {
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        add_pixels(tracker, track, run->y, run->left, run->right);
        add_outline(tracker, &track->sighting, run->left, run->y);
        add_outline(tracker, &track->sighting, run->right - 1, run->y);
    }
}

// How far outside a track's box a pixel is, in the box's sizes. Negative inside.
static float distance_outside(const kg_tracklet *track, float x, float y) {
    kg_box box = track->expected;
    kg_point size = kg_box_size(box);
    return kg_larger(kg_larger(box.left - x, x - box.right) / (size.x + 4),
                     kg_larger(box.top - y, y - box.bottom) / (size.y + 4));
}

// Each pixel goes to the track that it is deepest in, and whose step is most like its vector.
static kg_tracklet *owner_of(const kg_tracker *tracker, kg_tracklet **crowd, int count, int x,
                             int y) {
    const kg_cues *cues = tracker->cues;
    int cell = kg_cue_cell(cues, x, y);
    kg_point step = kg_point_scaled((kg_point){cues->against.u[cell], cues->against.v[cell]},
                                    1 / (float)tracker->raster.scale);
    kg_tracklet *owner = crowd[0];
    float least = INFINITY;
    for (int i = 0; i < count; i++) {
        float cost = distance_outside(crowd[i], (float)x + 0.5f, (float)y + 0.5f);
        if (cost > least)
            continue;
        kg_point own = kg_point_scaled(crowd[i]->velocity, tracker->interval);
        float differs = kg_point_length(kg_point_minus(step, own)) / (1 + kg_point_length(own));
        cost +=
            (cost > 0 ? cost : 0) + 0.3f * cues->field.confidence[cell] * kg_smaller(differs, 1);
        if (cost < least) {
            least = cost;
            owner = crowd[i];
        }
    }
    return owner;
}

// Where an object's pixels may be, unless it is young or still coming into the frame.
static kg_box range_of(const kg_tracker *tracker, const kg_tracklet *track) {
    kg_box frame = kg_raster_box(&tracker->raster), box = track->shown;
    if (!track->id)
        return frame;
    kg_box range = padded(track->expected, 0.25f + 1.0f * tracker->interval, 3);
    return (kg_box){box.left < 2 ? 0 : range.left, box.top < 2 ? 0 : range.top,
                    box.right > frame.right - 2 ? frame.right : range.right,
                    box.bottom > frame.bottom - 2 ? frame.bottom : range.bottom};
}

// A newcomer takes what lies beyond the range of all who own the blob, if that is much.
static void divide(kg_tracker *tracker, kg_tracklet **crowd, int count, int b) {
    const kg_blob *blob = &tracker->found->blobs[b];
    kg_box range = range_of(tracker, crowd[0]);
    float smallest = crowd[0]->area;
    for (int i = 1; i < count; i++) {
        range = kg_box_around(range, range_of(tracker, crowd[i]));
        smallest = kg_smaller(smallest, crowd[i]->area);
    }
    float beyond = (float)(blob->area - kg_blob_inside(blob, range));
    bool is_much = beyond > kg_larger(0.3f * smallest, tracker->found->least_area);
    kg_tracklet *newcomer = is_much ? start_track(tracker) : NULL;
    if (count == 1 && !newcomer) {
        give_whole(tracker, crowd[0], blob);
        return;
    }
    if (newcomer) {
        take(tracker, newcomer, b);
        newcomer->is_crowded = true;
    }
    for (int i = 0; i < count; i++)
        crowd[i]->is_crowded = true;
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        for (int x = run->left; x < run->right; x++) {
            kg_box pixel = {(float)x, run->y, (float)x + 1, (float)run->y + 1};
            kg_tracklet *owner = newcomer && kg_box_gap(pixel, range) >= 0
                                     ? newcomer
                                     : owner_of(tracker, crowd, count, x, run->y);
            add_pixels(tracker, owner, run->y, x, x + 1);
            if (x == run->left || x == run->right - 1)
                add_outline(tracker, &owner->sighting, x, run->y);
        }
    }
}

// Gives the track that takes one half, if this one has for a while looked like two people.
static kg_tracklet *consider_seam(kg_tracker *tracker, kg_tracklet *track, int b) {
    kg_box halves[2];
    const kg_blob *blob = &tracker->found->blobs[b];
    bool has_seam = track->id && kg_find_seam(blob, halves);
    track->seamed = kg_larger(track->seamed + (has_seam ? 1 : -0.5f) * tracker->interval, 0);
    kg_tracklet *child = has_seam && track->seamed > 0.25f ? start_track(tracker) : NULL;
    if (!child)
        return NULL;
    int own = kg_box_area(kg_box_common(track->expected, halves[1])) >
              kg_box_area(kg_box_common(track->expected, halves[0]));
    track->seamed = 0;
    track->area = track->bulk = child->area = (float)blob->area / 2;
    track->box = kg_box_moved(halves[own], kg_point_scaled(track->step, -1));
    track->expected = halves[own];
    child->expected = halves[1 - own];
    child->cruise = child->velocity = track->cruise;
    child->is_heir = true;
    take(tracker, child, b);
    return child;
}

static void share_out(kg_tracker *tracker, int b) {
    const kg_blob *blob = &tracker->found->blobs[b];
    kg_tracklet *crowd[MOST_IN_A_CROWD];
    int count = 0;
    KG_EACH_TRACK(track, tracker) {
        bool reaches_in = track->id && track->blob != KG_NOBODY && tracker->owners[b] &&
                          (float)kg_blob_inside(blob, track->expected) > 0.4f * track->area;
        if (count < MOST_IN_A_CROWD &&
            (track->blob == b || reaches_in || tracker->hosts[b] == (int)(track - tracker->tracks)))
            crowd[count++] = track;
    }
    if (count == 1 && crowd[0]->blob == b && (crowd[1] = consider_seam(tracker, crowd[0], b)))
        count++;
    if (count) {
        divide(tracker, crowd, count, b);
    } else if ((float)blob->area >= tracker->found->least_area &&
               (crowd[0] = start_track(tracker))) {
        take(tracker, crowd[0], b);
        give_whole(tracker, crowd[0], blob);
    }
}

// The elder of the unproven choose first.
static void choose_blobs(kg_tracker *tracker, int rank) {
    for (int elder = 1; elder >= 0; elder--)
        KG_EACH_TRACK(track, tracker) {
            if (rank_of(track) == rank && (track->promise > 0.3f) == elder &&
                track->blob == KG_NOBODY)
                choose_blob(tracker, track);
        }
}

// An unproven track inside an object is only a piece of it.
void kg_tracks_assign(kg_tracker *tracker) {
    const kg_raster *raster = &tracker->raster;
    memset(tracker->labels, 0, sizeof *tracker->labels * raster->stride * raster->height);
    for (int b = 0; b < tracker->found->count; b++) {
        tracker->ghosts[b] = is_ghost(tracker, &tracker->found->blobs[b]);
        tracker->owners[b] = 0;
        tracker->hosts[b] = KG_NOBODY;
    }
    KG_EACH_TRACK(track, tracker) {
        track->blob = KG_NOBODY;
        track->is_crowded = false;
        track->sighting = (kg_detection){0};
    }
    choose_blobs(tracker, 0);
    choose_blobs(tracker, 1);
    rescue(tracker, true);
    choose_blobs(tracker, 2);
    find_hosts(tracker, true);
    rescue(tracker, false);
    find_hosts(tracker, false);
    KG_EACH_TRACK(track, tracker) {
        if (track->blob != KG_NOBODY && track->sightings)
            consider_parting(tracker, track);
    }
    for (int b = 0; b < tracker->found->count; b++)
        share_out(tracker, b);
}
