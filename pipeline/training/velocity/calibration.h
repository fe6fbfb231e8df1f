// Makes a velocity model's confidence mean what it says.
#pragma once

#include "models/velocity/velocity.h"
#include "pipeline/training/velocity/pair_view.h"

// Textured cells, and whether each came within a pixel of the truth.
typedef struct {
    float *features; // [count][KG_CONFIDENCE_FEATURES]
    uint8_t *right;
    int count;
    kg_field field;
} kg_calibration;

// Check `arena->failed`.
kg_calibration kg_calibration_alloc(kg_arena *arena, int scenes, int width, int height);
// Estimates one of those scenes, from the view's pyramids.
void kg_calibration_add(kg_calibration *all, kg_velocity *velocity, const kg_pair_view *view,
                        const kg_pyramid pyramids[2]);
// Fills weights[KG_CONFIDENCE_FEATURES], and spoils the examples. Gives false if memory runs out.
bool kg_calibration_fit(kg_calibration *all, kg_arena *arena, float *weights);
