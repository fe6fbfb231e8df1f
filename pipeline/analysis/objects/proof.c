// Whether something travels. Its vectors must add up to a fairly straight way, or to growth, and
// its box must go with them: water has vectors and stays put, and a light's box moves without any.
#include "pipeline/analysis/objects/track.h"

enum { SIDE_SAMPLES = 8 };

// The most restless side is left out, since that may be where it came from.
float kg_restlessness(const kg_tracker *tracker, kg_box box) {
    const kg_scene_planes *known = &tracker->memory->recalled;
    float spill = 1.5f * KG_CELL / (float)tracker->raster.scale, sum = 0, most = 0;
    for (int side = 0; side < 4; side++) {
        float stir = 0;
        for (int s = 0; s < SIDE_SAMPLES; s++) {
            kg_box ring = kg_box_grown(box, s % 2 ? spill + 6 : spill);
            kg_point size = kg_box_size(ring);
            float along = ((float)s + 0.5f) / SIDE_SAMPLES, across = (float)(side & 1);
            int i =
                kg_raster_index(&tracker->raster, ring.left + size.x * (side & 2 ? along : across),
                                ring.top + size.y * (side & 2 ? across : along));
            float sway = tracker->cues->sway[kg_cue_cell(tracker->cues, i % tracker->raster.stride,
                                                         i / tracker->raster.stride)];
            float young = kg_larger(1 - known->age[i] / 2.0f, 0);
            stir += kg_smaller(150.0f * sway + kg_larger(known->stir[i] - 0.3f, 0) * 3 +
                                   2.0f * young * known->stir[i],
                               1);
        }
        sum += stir;
        most = kg_larger(most, stir);
    }
    return kg_smaller(2.0f * (sum - most) / (3 * SIDE_SAMPLES), 1);
}

void kg_track_weigh_proof(const kg_tracker *tracker, kg_tracklet *track) {
    float kept = kg_larger(1 - tracker->interval / 8.0f, 0);
    track->travel = kg_point_plus(kg_point_scaled(track->travel, kept), track->step);
    track->grown = track->grown * kept + track->growth;
    float path = track->has_vectors ? 0.3f * track->votes.length / track->votes.weight +
                                          (1 - 0.3f) * kg_point_length(track->step)
                                    : kg_point_length(track->step);
    track->wandered = track->wandered * kept + path;
    float travel = kg_point_length(track->travel) + 1e-6f;
    kg_box box = track->sighting.box;
    kg_point size = kg_box_size(box), first = kg_box_size(track->start);
    kg_point moved = kg_point_minus(kg_box_centre(box), kg_box_centre(track->start));
    float along = (moved.x * track->travel.x + moved.y * track->travel.y) / travel;
    float slack = (fabsf(track->travel.x * (size.x - first.x)) +
                   fabsf(track->travel.y * (size.y - first.y))) /
                  (2 * travel);
    along -= 0.7f * slack * kg_smaller(track->restlessness + track->novelty, 1);
    bool is_straight = travel > 0.7f * track->wandered && along > 0.3f * travel;
    track->is_straight = is_straight && travel > 0.7f;
    float swelled = (kg_box_longer_side(box) - kg_box_longer_side(track->start)) / 2;
    float gone = is_straight ? kg_smaller(travel, 1.5f * along) : 0;
    if (swelled * track->grown > 0)
        gone = kg_larger(gone, 1.0f * kg_smaller(fabsf(swelled), fabsf(track->grown)));
    float needed = tracker->settings.min_travel / (float)tracker->raster.scale *
                   (1 + 5.0f * track->restlessness * kg_clampf(1.5f - track->age / 4.0f, 0.3f, 1) +
                    1.5f * track->novelty * kg_clampf(2 - track->age / 1.2f, 0, 1) +
                    2.0f * (1 - track->strength));
    if (track->is_heir && track->restlessness < 0.3f)
        gone = needed;
    track->promise = kg_smaller(gone / needed, 1);
}
