// Displacement from one fixed frame. Each frame is measured against it afresh, so errors do not add
// up, and the search starts from where each cell has got to, so it follows content that travels
// far. Where all of it turns, stretches or travels together, that is first taken out of the frame.
#pragma once

#include "models/velocity/flow.h"
#include "pipeline/analysis/displacement/denoise.h"

typedef struct {
    kg_pyramid pyramid, aligned;
    kg_compute compute;
    double time;
    bool is_set;
    kg_field start, rest;   // Guesses at the displacement, and at what aligning leaves of it.
    uint8_t *unsure_frames; // For each cell, how many in a row.
    kg_denoiser *denoiser;
} kg_reference;

// Check `arena->failed`.
kg_reference kg_reference_alloc(kg_arena *arena, int width, int height, kg_compute compute);
void kg_reference_set(kg_reference *reference, const kg_plane *luma, double time);
// Moves the guesses on by a frame's ordinary motion. Call it for every frame, before measuring.
void kg_reference_follow(kg_reference *reference, const kg_motion *step);
// Fills the cells of the reference, and whichever flows are not null.
void kg_reference_measure(kg_reference *reference, kg_velocity *velocity, const kg_pyramid *now,
                          const kg_field *cells, const kg_flow *forward, const kg_flow *backward);
