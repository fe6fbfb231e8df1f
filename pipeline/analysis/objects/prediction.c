// Where each track has gone. The vectors lead its pixels back to where they were; where they
// cannot, its course and its appearance decide.
#include "pipeline/analysis/objects/track.h"

// With the background, which near a travelling camera moves in more than the one way.
static void carry(const kg_tracker *tracker, kg_tracklet *track, const kg_displacement *move) {
    kg_point centre = kg_box_centre(track->box), by = kg_displacement_at(move, centre.x, centre.y);
    if (tracker->memory->shake < 0.3f)
        track->parallax = (kg_point){0, 0};
    else if (track->has_vectors)
        track->parallax =
            kg_point_minus(kg_point_scaled(track->votes.carried, 1 / track->votes.weight), by);
    by = kg_point_plus(by, track->parallax);
    kg_box *boxes[] = {&track->box, &track->shown, &track->start, &track->expected};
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
    float shrink = 1 / (float)tracker->raster.scale;
    kg_point at = {(float)x + 0.5f, (float)y + 0.5f};
    int label =
        tracker->past_labels[kg_raster_index(&tracker->raster, at.x - cues->field.u[cell] * shrink,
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
        int gap = 1 + (int)sqrtf((float)blob->area / 150);
        for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
            for (int x = kg_round_up(run->left, gap); run->y % gap == 0 && x < run->right; x += gap)
                vote(tracker, x, run->y, (float)(gap * gap));
        }
    }
}

static void count_votes(kg_tracklet *track, float interval) {
    const kg_votes *votes = &track->votes;
    track->has_vectors = votes->pixels > 0.25f * track->area;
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

static float match_at(const kg_tracker *tracker, const kg_tracklet *track, kg_box box) {
    return kg_template_match(&track->appearance, &tracker->raster, tracker->frame,
                             tracker->evidence, box);
}

// Climbs to the nearby place that looks most like it.
static void search(const kg_tracker *tracker, kg_tracklet *track) {
    kg_point size = kg_box_size(track->expected), first = kg_box_centre(track->expected);
    float scale = sqrtf(size.x * size.y), best = track->match;
    float reach = scale * (0.1f + 1.5f * (tracker->interval + track->unseen));
    for (int part = 2; reach >= 0.7f * (float)part; part *= 2)
        for (int way = 0; way < 4; way++) {
            float by = (way & 1 ? reach : -reach) / (float)part;
            kg_box box =
                kg_box_moved(track->expected, way & 2 ? (kg_point){0, by} : (kg_point){by, 0});
            float off = kg_point_length(kg_point_minus(kg_box_centre(box), first)) / reach;
            float match = match_at(tracker, track, box), score = match - 0.15f * off * off;
            if (score > best) {
                best = score;
                track->match = match;
                track->expected = box;
            }
        }
}

static void locate(const kg_tracker *tracker, kg_tracklet *track) {
    kg_box from = track->unseen > 0 ? track->expected : track->box;
    kg_box onwards = kg_box_moved(from, kg_point_scaled(track->cruise, tracker->interval));
    track->expected = kg_box_moved(from, track->step);
    track->match = match_at(tracker, track, track->expected);
    if (track->sightings > 1 && track->has_vectors) {
        float match = match_at(tracker, track, onwards);
        if (match > track->match + 0.05f) {
            track->expected = onwards;
            track->match = match;
        }
    }
    if (track->id && track->unseen == 0)
        search(tracker, track);
}

void kg_tracks_predict(kg_tracker *tracker, const kg_displacement *move) {
    KG_EACH_TRACK(track, tracker) {
        track->votes = (kg_votes){0};
    }
    gather_votes(tracker);
    KG_EACH_TRACK(track, tracker) {
        count_votes(track, tracker->interval);
        carry(tracker, track, move);
        locate(tracker, track);
    }
}
