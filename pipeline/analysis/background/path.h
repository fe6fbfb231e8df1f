// Where the background has got to since a shot began.
//
// Summing each frame's move would sum its errors too. So a key frame is kept, and the sum is
// corrected to where that is found. A new one is taken only once too little of it is.
#pragma once

#include "pipeline/analysis/background/key_frame.h"

typedef struct kg_camera_path kg_camera_path;

// One that `searches` for a key frame that is lost may take many milliseconds over a step. Check
// `arena->failed`.
kg_camera_path *kg_camera_path_alloc(kg_arena *arena, const kg_lens *lens,
                                     kg_key_frame_settings settings, bool searches);
void kg_camera_path_restart(kg_camera_path *path);
// A new key frame is taken only from a step that `can_anchor`.
void kg_camera_path_add(kg_camera_path *path, const kg_camera_step *step, bool can_anchor);
kg_similarity kg_camera_path_total(const kg_camera_path *path);
