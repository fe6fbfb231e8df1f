#pragma once

#include "pipeline/analysis/camera.h"
#include "pipeline/stages/analysis/cfgrbm.h"

typedef struct {
    kg_transition transition;
    double interval;
    kg_camera_fit fit;
    kg_similarity move; // Since the previous frame.
    kg_similarity path; // Since the start or the last cut.
    bool has_angles;
    double yaw, pitch, roll; // Of the camera, in degrees a real second: right, up and clockwise.
    kg_field against;        // As kg_find_movers leaves it.
    float moving;            // The share of cells that move against the background.
} kg_background;

// A kg_background. The stage's `info` is a kg_lens.
extern const kg_product_type kg_background_product;
