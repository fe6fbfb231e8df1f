// The memory of the scene: what each place looks like, how much that varies, and how often
// something stirs there.
#pragma once

#include "pipeline/analysis/objects/registration.h"
#include "pipeline/analysis/objects/relight.h"

typedef struct {
    kg_raster raster;
    kg_scene_pixels pixels; // Its `frame`, `verdicts` and `interval` are the caller's to fill.
    kg_scene_planes spare;
    kg_displacement offset; // From a place in the frame to the same in the memory.
    kg_light_tiles light;
    float age, parallax;
    float misfit;   // The share of the scenery that has lately been not as remembered.
    bool stays_put; // The memory has lasted and still fits, so the camera is not travelling.
} kg_scene_memory;

// Check `arena->failed`.
void kg_scene_memory_alloc(kg_scene_memory *memory, kg_arena *arena, const kg_raster *raster,
                           const float *motion);
// Forgets all but the frame.
void kg_scene_memory_start(kg_scene_memory *memory);
// Brings the memory into register with the frame. `move` is the camera's estimate of how far each
// place has moved. False if the frame shows that it has not.
bool kg_scene_memory_follow(kg_scene_memory *memory, kg_displacement move);
// The verdicts are still those of the previous frame.
void kg_scene_memory_compare(kg_scene_memory *memory);
// Forgets the places in a box that have been seen for less than so many seconds.
void kg_scene_memory_forget(kg_scene_memory *memory, kg_box box, float age);
void kg_scene_memory_learn(kg_scene_memory *memory, float parallax);
