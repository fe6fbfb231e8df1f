// What arrows, flow and trails show. The vectors are always the frame's own. Only the judgement of
// what moves is steadied over time, so the picture neither flickers nor lags.
#pragma once

#include "pipeline/analysis/camera.h"

typedef struct {
    const kg_field *plain; // The motion in the picture.
    // The same or that against the background, with confidence where pixels bear the motion out.
    const kg_field *movers;
    kg_drift drift;   // About what has been taken out of `movers`.
    bool fills_frame; // No background can be told from what moves.
    double interval;
    float least_speed; // In pixels a frame. Slower cells are still.
} kg_movement_input;

typedef struct {
    float moves, speed;
} kg_belief;

typedef struct {
    kg_movement_input now; // Its fields last only as long as their frame's products.
    kg_lens lens;
    int columns, rows;
    float *strength; // For each cell, from 0 to 1: how surely it moves, by this frame and earlier.
    // That has lately moved: of the cells that can be measured, or of half of all.
    float share;
    float top_speed;  // That nearly all of the movers keep under, in pixels a frame. 0 if none.
    bool has_subject; // More moves than a few stray cells.
    bool has_past;
    kg_belief *beliefs, *past;
    float *support;
} kg_movement;

// Check `arena->failed`.
kg_movement kg_movement_alloc(kg_arena *arena, const kg_lens *lens, int width, int height);
void kg_movement_follow(kg_movement *movement, const kg_movement_input *input);
void kg_movement_forget(kg_movement *movement);

// The speed that is shown at full length and colour: a round number that changes seldom. Its
// speeds are all in one unit, any.
typedef struct {
    double full;
    double least;      // It never falls below this.
    double first;      // If not 0, a new shot lowers it only a step or two, and not below this.
    bool is_fitted;    // To this shot. Clear it at a cut.
    double latest;     // The top speed of the frame before.
    double slack_time; // For so many seconds, motion has used little of the scale,
    double slack_peak; // and this much at most.
} kg_speed_scale;

void kg_speed_scale_follow(kg_speed_scale *scale, double top_speed, double interval);
