// What is reported of the things that travel through the scene.
#pragma once

#include "pipeline/analysis/geometry.h"
#include "pipeline/analysis/ground/plane.h"

enum { KG_MOST_OBJECTS = 256, KG_TRAIL_POINTS = 24 };

// In the ground's lengths, and NaN while the object's foot is not in view.
typedef struct {
    kg_xy place, velocity;
    double size; // Its box's longer side.
} kg_footing;

// In pixels of the frame.
typedef struct {
    int id;            // From 1, and never used again.
    int slot;          // Below KG_MOST_OBJECTS. It stays the same while the object lasts.
    int serial;        // Of what is in the slot. It stays too if a mistaken identity is put right.
    kg_box box;        // Around its mask.
    kg_point velocity; // Against the background, in pixels a second.
    kg_point anchor;   // Its centre, steadied by its velocity.
    kg_point origin;   // Where in the frame it came from.
    float confidence;  // 0 to 1: how well it matches its own earlier looks.
    double age;        // Seconds since it was first seen.
    double unseen;     // Seconds since it was last seen. The box is where that was.
    double resting;    // Seconds since it last went anywhere.
    bool has_left;     // It has just gone out of the frame, to `anchor`. This is its last report.
    int trail_count;
    kg_point trail[KG_TRAIL_POINTS]; // Its anchor's past places on the background, oldest first.
    kg_footing footing;              // Only with a ground.
} kg_object;

typedef struct {
    int count;
    kg_object objects[KG_MOST_OBJECTS];
} kg_objects;

typedef enum { KG_BY_BOTH, KG_BY_MEMORY, KG_BY_VECTORS } kg_evidence;

typedef struct {
    float min_travel; // How far something goes against the background before it is an object.
    double min_age;   // And for how many seconds.
    double memory;    // How many seconds an identity outlasts an occlusion.
    double settle;    // How many seconds at rest make an object part of the scenery.
    kg_evidence evidence;
} kg_object_settings;
