// How far each track has gone, by the vectors that lead back to its pixels.
#include "pipeline/analysis/objects/track.h"

enum { VOTES = 150 }; // From a blob, at least.

static const float LEAST_VOTERS = 0.25f; // Of its area, for the vectors to count.
static const float MOST_ZOOM = 0.2f;     // In one frame.

// With the background, which near a travelling camera moves in more than the one way.
static void carry(const kg_tracker *tracker, kg_tracklet *track, const kg_displacement *move) {
    kg_point centre = kg_box_centre(track->box), by = kg_displacement_at(move, centre.x, centre.y);
    if (tracker->memory->shake < KG_LEAST_SHAKE)
        track->parallax = (kg_point){0, 0};
    else if (track->has_vectors)
        track->parallax =
            kg_point_minus(kg_point_scaled(track->votes.carried, 1 / track->votes.weight), by);
    by = kg_point_plus(by, track->parallax);
    kg_box *boxes[] = {&track->box, &track->shown, &track->proof.start, &track->expected};
    for (int i = 0; i < KG_COUNT(boxes); i++)
        *boxes[i] = kg_box_moved(*boxes[i], by);
    track->anchor = kg_point_plus(track->anchor, by);
    track->camp = kg_point_plus(track->camp, by);
    for (kg_point *point = track->trail; point < track->trail + track->trail_count; point++)
        *point = kg_point_plus(*point, kg_displacement_at(move, point->x, point->y));
}

static void vote(kg_tracker *tracker, int x, int y, float pixels) {
    const kg_cues *cues = tracker->cues;
    int cell = kg_cue_cell(cues, x, y);
    float shrink = 1 / (float)tracker->view.raster.scale;
    kg_point at = {(float)x + 0.5f, (float)y + 0.5f};
    int label = tracker->past_labels[kg_raster_index(&tracker->view.raster,
                                                     at.x - cues->field.u[cell] * shrink,
                                                     at.y - cues->field.v[cell] * shrink)];
    if (!label)
        return;
    kg_tracklet *track = &tracker->tracks[label - 1];
    kg_votes *votes = &track->votes;
    bool moves = cues->cells[cell] > 0;
    float weight = pixels * (0.05f + cues->field.confidence[cell]) * (moves ? 1 : 0.3f);
    kg_point step = {cues->against.u[cell] * shrink, cues->against.v[cell] * shrink};
    at = kg_point_minus(at, kg_box_centre(track->box));
    votes->weight += weight;
    votes->pixels += pixels;
    votes->movers += moves ? pixels : 0;
    votes->step = kg_point_plus(votes->step, kg_point_scaled(step, weight));
    votes->place = kg_point_plus(votes->place, kg_point_scaled(at, weight));
    kg_point measured = {cues->field.u[cell] * shrink, cues->field.v[cell] * shrink};
    votes->carried =
        kg_point_plus(votes->carried, kg_point_scaled(kg_point_minus(measured, step), weight));
    votes->length += weight * kg_point_length(step);
    votes->outwards += weight * (at.x * step.x + at.y * step.y);
    votes->spread += weight * (at.x * at.x + at.y * at.y);
}

static void gather_votes(kg_tracker *tracker) {
    const kg_blobs *found = tracker->found;
    for (const kg_blob *blob = found->blobs; blob < found->blobs + found->count; blob++) {
        int gap = 1 + (int)sqrtf((float)blob->area / VOTES);
        for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
            for (int x = kg_round_up(run->left, gap); run->y % gap == 0 && x < run->right; x += gap)
                vote(tracker, x, run->y, (float)(gap * gap));
        }
    }
}

static void count_votes(kg_tracklet *track, float interval) {
    const kg_votes *votes = &track->votes;
    track->has_vectors = votes->pixels > LEAST_VOTERS * track->area;
    track->step = kg_point_scaled(track->cruise, interval);
    track->growth = 0;
    if (!track->has_vectors)
        return;
    float share = 1 / votes->weight;
    kg_point step = kg_point_scaled(votes->step, share), at = kg_point_scaled(votes->place, share);
    float zoom = (votes->outwards * share - at.x * step.x - at.y * step.y) /
                 (votes->spread * share - at.x * at.x - at.y * at.y + 9);
    track->step = step;
    track->growth = zoom * kg_box_longer_side(track->box) / 2;
}

void kg_tracks_predict(kg_tracker *tracker, const kg_displacement *move) {
    KG_EACH_TRACK(track, tracker) {
        track->votes = (kg_votes){0};
    }
    if (tracker->settings.evidence != KG_BY_MEMORY)
        gather_votes(tracker);
    KG_EACH_TRACK(track, tracker) {
        count_votes(track, tracker->interval);
        carry(tracker, track, move);
        if (track->id && track->has_vectors && (track->in_view > 0 || track->sighting.is_crowded)) {
            float zoom = 1 + kg_clampf(track->swelling * tracker->interval, -MOST_ZOOM, MOST_ZOOM);
            track->box = kg_box_about(kg_box_centre(track->box),
                                      kg_point_scaled(kg_box_size(track->box), zoom));
            track->area *= zoom * zoom;
        }
    }
}
