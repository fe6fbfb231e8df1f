// Follows moving things from frame to frame, under identities that last.
#pragma once

#include "pipeline/analysis/camera.h"

enum { KG_MOST_OBJECTS = 256, KG_TRAIL_POINTS = 24 };

typedef struct {
    int id;   // From 1, and never used again.
    int slot; // Below KG_MOST_OBJECTS. It stays the same while the object lasts.
    kg_box box;
    kg_point velocity; // Against the background, in pixels a second.
    kg_point anchor;   // Its centre, steadied by its velocity.
    kg_point origin;   // Where in the frame its centre was first seen.
    float confidence;  // The mean of its cells'.
    double age;        // Seconds since it was first seen.
    double unseen;     // Seconds since it was last seen to move. The box is where that was.
    int trail_count;
    kg_point trail[KG_TRAIL_POINTS]; // Its anchor's past places on the background, oldest first.
} kg_object;

typedef struct {
    int count;
    kg_object objects[KG_MOST_OBJECTS];
} kg_objects;

typedef struct {
    float min_travel; // How far something goes against the background before it is an object.
    double min_age;   // And for how many seconds.
    double memory;    // How many seconds an identity outlasts a stop or an occlusion.
} kg_object_tracker_settings;

typedef struct kg_object_tracker kg_object_tracker;

// Check `arena->failed`.
kg_object_tracker *kg_object_tracker_alloc(kg_arena *arena,
                                           const kg_object_tracker_settings *settings,
                                           const kg_lens *lens, int cells);
void kg_object_tracker_forget(kg_object_tracker *tracker);
// `movers` is as kg_find_movers leaves it, and `ignored` has an entry for each of its cells.
void kg_object_tracker_update(kg_object_tracker *tracker, const kg_field *movers,
                              const bool *ignored, kg_drift drift, double interval);
void kg_object_tracker_report(const kg_object_tracker *tracker, kg_objects *objects);
