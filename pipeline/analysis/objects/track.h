// The tracker's state, shared by its parts. Lengths are in pixels of the raster.
#pragma once

#include "pipeline/analysis/objects/blobs.h"
#include "pipeline/analysis/objects/cues.h"
#include "pipeline/analysis/objects/object.h"
#include "pipeline/analysis/objects/scene.h"
#include "pipeline/analysis/objects/seam.h"
#include "pipeline/analysis/objects/template.h"

enum { KG_NOBODY = -1 };

// Weighted sums over the pixels whose vectors lead back to a track.
typedef struct {
    float weight, pixels, movers;
    kg_point step, place, carried;
    float length, outwards, spread;
} kg_votes;

// What a track was given in this frame.
typedef struct {
    kg_box box;
    int area;
    float trust, strength;
    float edges_now, edges_remembered; // Along its outline.
} kg_detection;

// Something that is being followed. It has no id until it has proved that it travels.
typedef struct {
    bool in_use;
    int id;
    kg_box box;                // Its whole extent, with any part that is hidden.
    kg_box expected;           // Where that should be in this frame.
    kg_box shown;              // As last seen.
    float area, bulk;          // Its pixels, and the most that it has lately had.
    kg_point velocity, cruise; // A second: now, and over about the last second.
    kg_template appearance;
    float match; // Of its appearance, where it is expected.
    int sightings;
    float age, unseen;

    // In this frame.
    kg_votes votes;
    kg_point step, parallax;
    float growth;
    bool has_vectors;
    int blob; // The one that holds most of it, or KG_NOBODY.
    bool is_crowded;
    kg_detection sighting;
    kg_verdict verdict;

    // Seconds for which it has been so.
    float eclipsed, seamed, alone, attached, parted, ghostly, resting, loitering;
    kg_point parting; // Where the gap between its parts began, and how wide it was.

    // Its proof.
    kg_box start;
    kg_point travel;
    float grown, wandered, promise, strength, restlessness, roamed, novelty;
    bool has_left, is_heir, is_straight, is_newly_covering;

    kg_point origin, anchor, camp, stride;
    float trail_due;
    int trail_count;
    kg_point trail[KG_TRAIL_POINTS];
} kg_tracklet;

typedef struct {
    kg_object_settings settings;
    kg_raster raster;
    kg_tracklet tracks[KG_MOST_OBJECTS];
    int slots, last_id;             // No track beyond `slots` is in use.
    uint16_t *labels, *past_labels; // A track's slot plus 1, or 0.
    int owners[KG_MOST_BLOBS];      // How many tracks each blob holds.
    bool ghosts[KG_MOST_BLOBS];
    int hosts[KG_MOST_BLOBS]; // The track that a blob with no owner is a piece of.

    // In this frame.
    float interval;
    bool is_mixed; // Two shots are dissolving into each other.
    const kg_colours *frame;
    const kg_cues *cues;
    const kg_scene_pixels *memory;
    const float *evidence;
    const kg_blobs *found;
} kg_tracker;

#define KG_EACH_TRACK(track, tracker)                                                              \
    for (kg_tracklet * (track) = (tracker)->tracks;                                                \
         (track) < (tracker)->tracks + (tracker)->slots; (track)++)                                \
        if ((track)->in_use)

static inline int kg_track_label(const kg_tracker *tracker, const kg_tracklet *track) {
    return (int)(track - tracker->tracks) + 1;
}

// Whether two steps differ by less than `floor` pixels plus `share` of the longer.
static inline bool kg_moves_alike(kg_point a, kg_point b, float floor, float share) {
    return kg_point_length(kg_point_minus(a, b)) <
           floor + share * kg_larger(kg_point_length(a), kg_point_length(b));
}

// Whether a box is near enough to a larger one to be a part of the same thing.
static inline bool kg_adjoins(kg_box part, kg_box whole, float share) {
    return kg_box_gap(part, whole) < 2 + share * sqrtf(kg_box_area(whole));
}

// In the order that they are called.

// Sets each track's step and expected box, from its pixels' vectors and its appearance.
void kg_tracks_predict(kg_tracker *tracker, const kg_displacement *move);
// Gives the blobs' pixels to tracks, starts tracks for the rest, and sets each track's sighting.
void kg_tracks_assign(kg_tracker *tracker);
float kg_restlessness(const kg_tracker *tracker, kg_box box);
// Adds a sighting to a track's proof, and sets its `promise`, which is 1 when it has proved itself.
void kg_track_weigh_proof(const kg_tracker *tracker, kg_tracklet *track);
