// Where the background has got to since a shot began.
//
// Summing each frame's move would sum its errors too. So patches of a key frame are kept, and the
// sum is corrected to where they are found. A new key frame is taken only once too few are.
#pragma once

#include "common/plane.h"
#include "pipeline/analysis/background/samples.h"

typedef struct kg_camera_path kg_camera_path;

// Check `arena->failed`.
kg_camera_path *kg_camera_path_alloc(kg_arena *arena, const kg_lens *lens);
void kg_camera_path_restart(kg_camera_path *path);
// Adds the step from `before` to `now`. A new key frame takes its patches where `voters` agree with
// the drift. None is taken while they are null.
void kg_camera_path_step(kg_camera_path *path, kg_drift drift, const kg_samples *voters,
                         const kg_plane *now, const kg_plane *before);
kg_similarity kg_camera_path_total(const kg_camera_path *path);
