#pragma once

#include "pipeline/analysis/camera.h"
#include "pipeline/kinegate.h"
#include "pipeline/stages/analysis/cfgrbm.h"

typedef struct {
    const kg_motion *motion; // What all this was found from.
    kg_transition transition;
    double interval;
    kg_camera_fit fit;
    kg_similarity move; // Since the previous frame.
    kg_similarity path; // Since the start or the last cut, anchored on key frames.
    // The step by which to keep a picture in register. Its sum follows `path`, so does not wander,
    // and it is exactly zero while the camera is still.
    kg_drift anchored;
    float parallax; // 0 if one drift moves the whole scene, up to 1 for a camera that travels.
    float slack;    // Pixels by which the scene strays from the fit. No slower mover is found.
    bool has_angles;
    double yaw, pitch, roll; // Of the camera, in degrees a real second: right, up and clockwise.
    kg_field against;        // As kg_find_movers leaves it, with no confidence where it is fixed.
    bool *fixed_to_frame;    // For each cell: part of a clock, a caption or a black bar.
    float moving;            // The share of cells that move against the background.
    bool in_transition;      // Two shots seem to be mixed, so nothing is said to move.
    bool is_still;           // The background moves less than a vector can tell from noise.
    const kg_lens *lens;
    const kg_units *units;
    const char *speed_column, *subject_column;
} kg_background;

// A kg_background. The stage's `info` is a kg_lens.
extern const kg_product_type kg_background_product;
// For `wants`: a reader of neither `path` nor `anchored`. If all are, no key frame is followed.
enum { KG_WANT_NO_PATH = 2 };

// What the record and the library both report.
kg_camera_result kg_camera_result_of(const kg_background *background);

// In real units, as the record and the hud give them. 0 if nothing moves, and NaN with no vectors.
typedef struct {
    double in_picture; // Of whatever moves in the picture.
    double of_subject; // Of whatever moves against the background, and measured against it.
} kg_mean_speeds;

kg_mean_speeds kg_mean_speeds_of(const kg_background *background);
