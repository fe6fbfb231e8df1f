// Finds and follows objects. The memory of the scene says where something is, to the pixel. The
// vectors say whether it travels, which pixels belong together, and which object was which.
#pragma once

#include "common/plane.h"
#include "models/core/cpu.h"
#include "pipeline/analysis/camera.h"
#include "pipeline/analysis/objects/object.h"

typedef struct kg_finder kg_finder;

// What is known of a frame.
typedef struct {
    const kg_picture *picture;
    const kg_field *field, *against; // As measured, and with the background's motion taken out.
    kg_drift drift;
    float parallax;
    const bool *fixed_to_frame;
    double interval;
    bool is_mixed; // Two shots are dissolving into each other, so nothing new is an object.
} kg_finder_input;

// Check `arena->failed`.
kg_finder *kg_finder_alloc(kg_arena *arena, const kg_object_settings *settings, const kg_lens *lens,
                           int width, int height, kg_cpu cpu);
void kg_finder_ignore(kg_finder *finder, const kg_polygon *polygon);
// Forgets the scene and its objects, and starts from this picture.
void kg_finder_start(kg_finder *finder, const kg_picture *picture, double interval);
void kg_finder_update(kg_finder *finder, const kg_finder_input *input);
void kg_finder_report(const kg_finder *finder, kg_objects *objects);
// Fills a plane of the frame's size with 255 on objects, and 0 elsewhere.
void kg_finder_draw_mask(const kg_finder *finder, const kg_plane *mask);
