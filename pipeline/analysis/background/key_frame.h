// Patches of one frame, and the move that lines them up with a later one.
#pragma once

#include "models/velocity/bars.h"
#include "pipeline/analysis/camera.h"

typedef struct kg_key_frame kg_key_frame;

typedef struct {
    int patches; // The most at one level. More cost more, and average more noise away.
    // Of a pyramid, from full size down. Coarse ones serve in deep noise, and to find a lost frame.
    int levels;
    bool keeps_size; // Nothing can zoom.
} kg_key_frame_settings;

// The step between two frames.
typedef struct {
    const kg_plane *before, *now; // The levels of each.
    const kg_field *field;
    kg_drift drift;
    kg_bounds picture;  // Patches are taken from here,
    const bool *barred; // and from no cell that is marked.
} kg_camera_step;

typedef struct {
    bool is_found;
    kg_similarity move; // From the key frame. The guess, if it was not found.
    float in_view;      // The share of the key frame's detail that has not left the frame.
    float match;        // How much of that is where the move says, against the most that has been.
} kg_alignment;

// Check `arena->failed`.
kg_key_frame *kg_key_frame_alloc(kg_arena *arena, const kg_lens *lens,
                                 kg_key_frame_settings settings);
// Takes the frame before the step, leaving out what moves against the drift.
void kg_key_frame_take(kg_key_frame *key, const kg_camera_step *step);
// `guess` must be right to about a pixel of the coarsest level.
kg_alignment kg_key_frame_align(kg_key_frame *key, const kg_plane *levels, kg_similarity guess);
// A better guess, by trying every shift of up to a third of the frame.
kg_similarity kg_key_frame_search(kg_key_frame *key, const kg_plane *levels, kg_similarity guess);
