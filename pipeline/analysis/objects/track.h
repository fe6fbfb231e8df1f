// The tracker's state, shared by its parts. Lengths are in pixels of the raster.
#pragma once

#include "pipeline/analysis/objects/blobs.h"
#include "pipeline/analysis/objects/cues.h"
#include "pipeline/analysis/objects/object.h"
#include "pipeline/analysis/objects/scene.h"
#include "pipeline/analysis/objects/template.h"

// Weighted sums over the pixels whose vectors lead back to a track.
typedef struct {
    float weight, pixels, movers;
    kg_point step, carried; // Against the background, and the background's own.
    kg_point place;
    float length, outwards, spread; // Of the steps, the steps along the places, and the places.
} kg_votes;

// The pixels that a track was given in this frame.
typedef struct {
    kg_box box;
    int area;
    float trust, strength;             // Sums over them.
    float edges_now, edges_remembered; // Along its outline.
    int inherited, parent; // How many were an object's in the last frame, and its label.
    kg_box surroundings;   // Around the blobs that they are in.
    int largest;           // The area of the largest of those.
    int shed;              // Pixels that it claimed in blobs that lie apart from it.
    bool is_crowded;       // It shares a blob.
} kg_detection;

// How far something has gone since it was first seen. Old steps fade.
typedef struct {
    kg_box start;
    kg_point travel;
    float grown, wandered;
    float texture, shown_through; // The scene's fine detail under it, and how much is still seen.
    float pixels, own_detail;     // How many were sampled for that, and the detail that is new.
    float strength;               // 0 to 1: how plainly it differs from the scene.
    float restlessness;           // 0 to 1: how much the scene around it stirs anyway.
    float promise;                // 1 when it has proved that it travels.
    bool is_straight;
    bool outruns_vectors; // As a shadow does, within which the ground stays put.
    bool is_stream;       // Its vectors go on and on, and its box stays.
    bool was_there;       // It may have been part of the scene, as a parked car is, until it moved.
    bool was_remembered;  // It was.
    bool is_heir;         // It has come away from an object.
} kg_proof;

// Signs that a track is two things, along one axis.
typedef struct {
    float seconds;     // For which it has had a gap or a waist.
    float place, gap;  // Where that was at first, and how wide.
    kg_point slippage; // How far the vectors have lately taken one side past the other.
} kg_rift;

enum { KG_COLOURING_BANDS = 4 };

// The mean luma and chroma in bands from top to bottom, which a change of pose leaves alone.
typedef struct {
    float bands[KG_COLOURING_BANDS][3];
} kg_colouring;

typedef struct {
    kg_colouring colouring;
    float watched; // Seconds from which that was learnt.
} kg_identity;

// Something that is being followed. It is a candidate, with no id, until it has proved that it
// travels.
typedef struct {
    bool in_use;
    int id, serial;
    kg_box box;                // Its whole extent, with any part that is hidden.
    kg_box expected;           // Where that should be in this frame.
    kg_box shown;              // As last seen.
    float area;                // Its usual number of pixels.
    kg_point velocity, cruise; // A second: now, and over about the last second.
    float swelling;            // Its zoom a second, likewise.
    kg_template appearance;
    int sightings;
    kg_identity identity;
    kg_proof proof;
    kg_rift rifts[2];

    // In this frame.
    kg_votes votes;
    kg_point step, parallax;
    float growth;
    bool has_vectors, has_leapt;
    bool has_shifted; // Both sides of its box have.
    float match;      // Of its appearance, where it is expected.
    int claimed;      // Pixels that its appearance accounts for there.
    kg_detection sighting;
    kg_verdict verdict;
    bool has_left;
    bool is_setting_off; // It has hardly left the place where the memory has its picture.
    bool is_promising; // It is an object, or likely enough to be one to be kept out of the memory.
    // Where the memory under it is fewer seconds old than this, it is a memory of itself.
    float false_memory;

    // Seconds for which it has been so.
    float age, unseen, in_view, alone, attached, ghostly, resting, loitering;

    kg_point origin, anchor;
    kg_point camp;   // The place that it has been loitering near.
    kg_point flowed; // Its steps since it came there.
    kg_point stride; // Its steps since it last counted as moving.
    float roamed;    // The furthest that it has been from its start.
    float trail_due;
    int trail_count;
    kg_point trail[KG_TRAIL_POINTS];
} kg_tracklet;

typedef struct {
    kg_object_settings settings; // With `min_travel` on the raster.
    kg_tracklet tracks[KG_MOST_OBJECTS];
    int slots, last_id, last_serial; // No track beyond `slots` is in use.
    kg_foreground view;              // A label is a track's slot plus 1.
    uint16_t *past_labels;           // Of the previous frame.

    // In this frame.
    float interval;
    bool is_mixed; // Two shots are dissolving into each other.
    const kg_cues *cues;
    const kg_scene_pixels *memory;
    const kg_blobs *found;
} kg_tracker;

#define KG_EACH_TRACK(track, tracker)                                                              \
    for (kg_tracklet * (track) = (tracker)->tracks;                                                \
         (track) < (tracker)->tracks + (tracker)->slots; (track)++)                                \
        if ((track)->in_use)

static inline int kg_track_label(const kg_tracker *tracker, const kg_tracklet *track) {
    return (int)(track - tracker->tracks) + 1;
}

// The share of the way that a running mean with this time constant goes in this frame.
static inline float kg_rate_for(const kg_tracker *tracker, float seconds) {
    return tracker->interval / (tracker->interval + seconds);
}

static inline bool kg_is_at_edge(const kg_tracker *tracker, kg_box box) {
    return box.left < 1 || box.top < 1 || box.right > (float)tracker->view.raster.width - 1 ||
           box.bottom > (float)tracker->view.raster.height - 1;
}

// Whether two steps differ by less than `floor` pixels plus `share` of the longer.
static inline bool kg_moves_alike(kg_point a, kg_point b, float floor, float share) {
    return kg_point_length(kg_point_minus(a, b)) <
           floor + share * kg_larger(kg_point_length(a), kg_point_length(b));
}

static const float KG_CLEAN_OUTLINE = 0.55f; // See below.
static const float KG_LEAST_SHAKE = 0.3f;    // Pixels a frame, of a camera that moves.
static const float KG_CALM = 0.3f;           // Restlessness.
static const float KG_FULL_PROMISE = 1.5f;
static const float KG_YOUNG_MEMORY = 2;     // Seconds.
static const float KG_BRIEFLY_ALONE = 0.3f; // Seconds.

// Near 0 for a thing that has arrived, whose outline is in the frame alone. Above 1 for a ghost,
// the place that a thing has left, whose outline is in the memory alone.
static inline float kg_remembered_outline(const kg_detection *sighting) {
    return sighting->edges_remembered / (sighting->edges_now + 1);
}

// Null if there is no room.
kg_tracklet *kg_track_start(kg_tracker *tracker);
// Labels a run of pixels, and adds it to the track's sighting.
void kg_track_take(kg_tracker *tracker, kg_tracklet *track, int y, int left, int right);

// For a piece with this box and area: whether any of a track's pixels so far is near enough for it
// to belong there, and whether it is too small to be a thing of its own beside that track.
bool kg_track_reaches(const kg_tracker *tracker, const kg_tracklet *whole, kg_box box, float area);
bool kg_is_crumb(const kg_tracker *tracker, const kg_tracklet *whole, kg_box box, float area);

// In the order that they are called.

// Sets each track's step from its pixels' vectors, and carries it with the background.
void kg_tracks_predict(kg_tracker *tracker, const kg_displacement *move);
// Sets each track's expected box from its appearance, and lets it claim the pixels there.
void kg_tracks_locate(kg_tracker *tracker);
// Gives the blobs' pixels to tracks, starts tracks for the rest, and sets each track's sighting.
void kg_tracks_assign(kg_tracker *tracker);
// Starts a track's size and appearance afresh from its sighting, which is only a part of `whole`.
void kg_track_refit(kg_tracker *tracker, kg_tracklet *track, kg_box whole);
// Starts a track for one side of a sighting, if that has proved to be two things.
void kg_track_split(kg_tracker *tracker, kg_tracklet *track);
void kg_track_weigh_proof(const kg_tracker *tracker, kg_tracklet *track);
// Whether it hides the scene and has edges of its own, unlike a shadow or a pool of light.
bool kg_proof_is_solid(const kg_proof *proof);
bool kg_proof_is_sheer(const kg_proof *proof); // The scene plainly shows through.
// Gives a track an id or takes it away, ends a ghost, and says what the memory is to learn there.
void kg_track_judge(kg_tracker *tracker, kg_tracklet *track);
// Forgets how far it has gone.
void kg_proof_restart(kg_proof *proof, kg_box box);
// The id for a candidate that has proved itself: that of a lost object whose way it goes on, or a
// new one.
int kg_track_identify(kg_tracker *tracker, kg_tracklet *track);
// For a track in full view: learns its colours, and takes the identity that has them.
void kg_track_recognise(kg_tracker *tracker, kg_tracklet *track);
// Ends a track that has proved to be part of another.
void kg_track_join(kg_tracker *tracker, kg_tracklet *part);
