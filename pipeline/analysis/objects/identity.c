// Which object is which after a meeting or an occlusion. Following by place can come out on the
// wrong one, so identities go to those that have their colours once they are in full view.
#include "pipeline/analysis/objects/track.h"

enum { SAMPLES_ACROSS = 16 };

static const float CHROMA_WEIGHT = 3;
static const float MOST_DIFFERENCE = 25;
static const float MARGIN = 2.5f;
static const float LEARNING_SECONDS = 2;
static const float SURE_SECONDS = 0.3f;  // In full view, before its colours count.
static const float DOUBT_SECONDS = 1.2f; // And before its identity is settled.
static const float MOST_GAP = 2;         // In the object's sizes.
static const float OFF_COURSE = 0.8f, OFF_SPEED = 0.6f;
static const float LEAST_AREA_RATIO = 0.35f;

static kg_colouring colouring_of(const kg_tracker *tracker, const kg_tracklet *track) {
    const kg_foreground *view = &tracker->view;
    const float *planes[] = {view->frame.y, view->frame.u, view->frame.v};
    kg_box box = track->sighting.box;
    int label = kg_track_label(tracker, track), top = (int)box.top, height = (int)box.bottom - top;
    int gap = 1 + (int)sqrtf((float)track->sighting.area) / SAMPLES_ACROSS;
    kg_colouring means = {0};
    float counts[KG_COLOURING_BANDS] = {0};
    for (int y = top; y < top + height; y += gap) {
        int band = (y - top) * KG_COLOURING_BANDS / height, row = y * view->raster.stride;
        for (int i = row + (int)box.left; i < row + (int)box.right; i += gap)
            for (int c = 0; c < KG_COUNT(planes) && view->labels[i] == label; c++) {
                means.bands[band][c] += planes[c][i];
                counts[band] += c == 0;
            }
    }
    for (int band = 0; band < KG_COLOURING_BANDS; band++)
        for (int c = 0; c < KG_COUNT(planes); c++)
            means.bands[band][c] /= kg_larger(counts[band], 1);
    return means;
}

// In grey levels.
static float difference(const kg_colouring *a, const kg_colouring *b) {
    float sum = 0;
    for (int band = 0; band < KG_COLOURING_BANDS; band++)
        for (int c = 0; c < 3; c++)
            sum += (c ? CHROMA_WEIGHT : 1) * fabsf(a->bands[band][c] - b->bands[band][c]);
    return sum / KG_COLOURING_BANDS;
}

static void learn_colouring(const kg_tracker *tracker, kg_tracklet *track,
                            const kg_colouring *now) {
    kg_identity *identity = &track->identity;
    identity->watched += tracker->interval;
    float rate = tracker->interval /
                 kg_smaller(identity->watched, kg_larger(LEARNING_SECONDS, tracker->interval));
    for (int band = 0; band < KG_COLOURING_BANDS; band++)
        for (int c = 0; c < 3; c++)
            identity->colouring.bands[band][c] +=
                rate * (now->bands[band][c] - identity->colouring.bands[band][c]);
}

// Whether an object's identity may by now be on another track.
static bool may_have_strayed(const kg_tracklet *object, const kg_tracklet *to) {
    float size = sqrtf(kg_box_area(object->box));
    return object->id && object->in_view < DOUBT_SECONDS &&
           object->identity.watched > SURE_SECONDS &&
           kg_box_gap(object->box, to->box) < MOST_GAP * size &&
           to->area > LEAST_AREA_RATIO * object->area && LEAST_AREA_RATIO * to->area < object->area;
}

static void exchange(kg_tracklet *track, kg_tracklet *other) {
    int id = track->id;
    kg_identity identity = track->identity;
    track->id = other->id;
    track->identity = other->identity;
    other->id = id;
    other->identity = identity;
    if (!id && other->unseen > 0)
        track->origin = other->anchor;
    other->proof.is_heir = true;
    other->in_use = id || other->unseen == 0;
}

// How far a track is from where a lost object would be if it had gone on, in that object's sizes.
static float distance_off_course(const kg_tracklet *lost, const kg_tracklet *track) {
    kg_point last = kg_box_centre(lost->box), size = kg_box_size(lost->box);
    kg_point furthest =
        kg_point_plus(last, kg_point_scaled(lost->cruise, 1.5f * lost->unseen + SURE_SECONDS));
    return kg_segment_distance(kg_box_centre(track->box), last, furthest) / sqrtf(size.x * size.y);
}

int kg_track_identify(kg_tracker *tracker, kg_tracklet *track) {
    kg_tracklet *best = NULL;
    float least = OFF_COURSE;
    KG_EACH_TRACK(lost, tracker) {
        if (!lost->id || lost->unseen == 0 || lost->has_left || track->area > 2 * lost->area ||
            !kg_moves_alike(lost->cruise, track->cruise, 0, OFF_SPEED))
            continue;
        float off = distance_off_course(lost, track);
        best = off < least ? lost : best;
        least = kg_smaller(least, off);
    }
    if (!best)
        return ++tracker->last_id;
    exchange(track, best);
    return track->id;
}

// The object whose colours a track has, more plainly than its own and than that object now has.
static kg_tracklet *recognise(kg_tracker *tracker, const kg_tracklet *track,
                              const kg_colouring *now) {
    float own = track->id ? difference(now, &track->identity.colouring) : INFINITY;
    float least = kg_smaller(MOST_DIFFERENCE, 0.7f * own - MARGIN);
    kg_tracklet *best = NULL;
    KG_EACH_TRACK(other, tracker) {
        if (other == track || !may_have_strayed(other, track))
            continue;
        float apart = difference(now, &other->identity.colouring);
        kg_colouring its = other->unseen > 0 ? (kg_colouring){0} : colouring_of(tracker, other);
        if (apart < least &&
            (other->unseen > 0 || apart + MARGIN < difference(&its, &other->identity.colouring))) {
            least = apart;
            best = other;
        }
    }
    return best;
}

void kg_track_recognise(kg_tracker *tracker, kg_tracklet *track) {
    kg_colouring now = colouring_of(tracker, track);
    bool is_in_doubt = track->is_promising && (!track->id || track->in_view < DOUBT_SECONDS);
    kg_tracklet *other = is_in_doubt ? recognise(tracker, track, &now) : NULL;
    if (other)
        exchange(track, other);
    if (track->in_view > SURE_SECONDS || track->identity.watched < SURE_SECONDS)
        learn_colouring(tracker, track, &now);
}
