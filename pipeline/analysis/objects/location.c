// Where each track's appearance fits the frame best, near where its step takes it. The surest goes
// first and claims its pixels, so that the others take those as hiding them.
#include "pipeline/analysis/objects/track.h"

#include <stdlib.h>

enum { GRID_REACH = 6, CLIMBS = 4 };

// Scores are shares of a template.
static const float HIDDEN_WORTH = 0.2f;
static const float STRAY_COST = 0.2f; // At the full reach.
static const float LOST_COST = 0.2f;
static const float GOOD_MATCH = 0.55f; // No better place need be sought.
static const float MATCH_TO_RETURN = 0.2f;
static const float MATCH_TO_LEAP = 0.45f; // For a candidate, whose leap counts as travel.
// How far a search reaches, in the track's sizes.
static const float LEAST_REACH = 0.15f;
static const float MOST_REACH = 3.5f;
static const float SWERVE = 1.5f;         // A second.
static const float FASTEST = 10;          // A second.
static const float LONGEST_SWERVE = 0.8f; // Seconds.
// Frames further apart than this can have steps too long for the vectors.
static const float SPARSE_INTERVAL = 0.07f;

typedef struct {
    kg_tracklet *track;
    kg_point likeliest, other; // Its centre should be on the way between these.
    float reach;
    kg_box box; // The best so far.
    float score, match;
} search;

static void try_at(const kg_tracker *tracker, search *best, kg_point centre) {
    float off = (0.75f * kg_segment_distance(centre, best->likeliest, best->other) +
                 0.25f * kg_point_length(kg_point_minus(centre, best->likeliest))) /
                best->reach;
    if (off > 1.5f)
        return;
    kg_box box = kg_box_about(centre, kg_box_size(best->track->box));
    kg_template_fit fit = kg_template_match(&best->track->appearance, &tracker->view, box);
    float score = fit.seen + HIDDEN_WORTH * fit.hidden - STRAY_COST * off * off;
    if (score > best->score) {
        best->score = score;
        best->match = fit.seen;
        best->box = box;
    }
}

static void scan(const kg_tracker *tracker, search *best, kg_point spacing) {
    int across = (int)(best->reach / spacing.x), down = (int)(best->reach / spacing.y);
    kg_point middle = kg_point_towards(best->likeliest, best->other, 0.5f);
    for (int y = -down; y <= down; y++)
        for (int x = -across; x <= across; x++)
            try_at(tracker, best,
                   (kg_point){middle.x + (float)x * spacing.x, middle.y + (float)y * spacing.y});
}

static void climb(const kg_tracker *tracker, search *best, kg_point stride) {
    for (int round = 0; round < CLIMBS && stride.x + stride.y > 1; round++) {
        for (int way = 0; way < 4; way++) {
            kg_point by = way & 2 ? (kg_point){0, stride.y} : (kg_point){stride.x, 0};
            try_at(tracker, best,
                   kg_point_plus(kg_box_centre(best->box), kg_point_scaled(by, way & 1 ? 1 : -1)));
        }
        stride = kg_point_scaled(stride, 0.5f);
    }
}

static void run(const kg_tracker *tracker, search *best) {
    const kg_tracklet *track = best->track;
    best->score = -INFINITY;
    try_at(tracker, best, best->likeliest);
    try_at(tracker, best, best->other);
    bool is_sparse = tracker->interval > SPARSE_INTERVAL;
    if (!track->id && (!is_sparse || best->match > GOOD_MATCH))
        return;
    kg_point size = kg_box_size(track->box);
    kg_point spacing = {kg_larger(size.x / 3, best->reach / GRID_REACH),
                        kg_larger(size.y / 3, best->reach / GRID_REACH)};
    if (best->match < GOOD_MATCH)
        scan(tracker, best, spacing);
    climb(
        tracker, best,
        (kg_point){kg_smaller(spacing.x, best->reach) / 2, kg_smaller(spacing.y, best->reach) / 2});
}

// One that is lost may have gone on, or stopped. One that is new may have any speed.
static search search_for(const kg_tracker *tracker, kg_tracklet *track) {
    kg_point last = kg_box_centre(track->box);
    search fresh = {.track = track};
    float time = kg_smaller(tracker->interval + track->unseen, LONGEST_SWERVE);
    float sizes =
        LEAST_REACH + (!track->id && kg_point_length(track->cruise) == 0 ? FASTEST : SWERVE) * time;
    fresh.reach = kg_smaller(sizes, MOST_REACH) * sqrtf(kg_box_area(track->box)) + 1;
    if (track->unseen > 0) {
        float kept = 1 / (1 + track->unseen);
        fresh.likeliest =
            kg_point_plus(kg_box_centre(track->expected), kg_point_scaled(track->step, kept));
        fresh.other = last;
    } else {
        fresh.likeliest = kg_point_plus(last, track->step);
        fresh.other = kg_point_plus(last, kg_point_scaled(track->cruise, tracker->interval));
    }
    return fresh;
}

// Objects go before candidates, and those that were seen before those that were lost.
static float priority(const search *of) {
    const kg_tracklet *track = of->track;
    return of->score - (track->unseen > 0 ? LOST_COST : 0) -
           (track->id             ? 0
            : track->is_promising ? 2
                                  : 4);
}

static int surer_first(const void *first, const void *second) {
    const search *a = first, *b = second;
    float lead = priority(b) - priority(a);
    return lead != 0 ? (lead > 0) - (lead < 0) : (int)(a->track - b->track);
}

static void settle(const kg_tracker *tracker, const search *found) {
    kg_tracklet *track = found->track;
    kg_point size = kg_box_size(track->box), centre = kg_box_centre(found->box);
    bool has_leapt = kg_point_length(kg_point_minus(centre, found->likeliest)) >
                     1 + 0.4f * kg_smaller(size.x, size.y);
    float least = track->unseen > 0 ? MATCH_TO_RETURN : 0;
    if (has_leapt)
        least = track->id ? MATCH_TO_RETURN : MATCH_TO_LEAP;
    bool is_found = found->match >= least;
    track->match = found->match;
    track->expected = is_found ? found->box : kg_box_about(found->likeliest, size);
    track->has_leapt = is_found && has_leapt && track->unseen == 0;
    if (track->has_leapt && tracker->interval > SPARSE_INTERVAL) {
        track->step = kg_point_minus(centre, kg_box_centre(track->box));
        track->has_vectors = false;
    }
    track->claimed = is_found || track->unseen == 0
                         ? kg_template_claim(&track->appearance, &tracker->view,
                                             kg_track_label(tracker, track), track->expected)
                         : 0;
}

void kg_tracks_locate(kg_tracker *tracker) {
    search searches[KG_MOST_OBJECTS];
    int count = 0;
    KG_EACH_TRACK(track, tracker) {
        searches[count] = search_for(tracker, track);
        run(tracker, &searches[count++]);
    }
    qsort(searches, count, sizeof *searches, surer_first);
    for (search *next = searches; next < searches + count; next++) {
        bool is_contested = false;
        for (const search *done = searches; done < next; done++)
            is_contested |=
                done->track->claimed && kg_box_gap(done->track->expected, next->box) < 0;
        if (is_contested)
            run(tracker, next);
        settle(tracker, next);
    }
}
