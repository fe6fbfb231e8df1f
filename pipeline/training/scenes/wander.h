// Random departures from steady motion: forces that persist or flicker, sway, ringing and jitter.
#pragma once

#include "pipeline/training/scenes/scene.h"

enum { KG_WANDER_AXES = 4 }; // Across, down, turn and zoom, each in pixels at `radius`.

typedef struct {
    float radius;
    float force, persistence, drag; // Of the acceleration, which is a first-order random process.
    float sway, frequency, jitter;
    float knock, spring[2];        // Ringing is a damped spring that is knocked at every step.
    float rung[KG_WANDER_AXES][2]; // Its latest two places.
    float weights[KG_WANDER_AXES], phases[KG_WANDER_AXES];
    float position[KG_WANDER_AXES], velocity[KG_WANDER_AXES], acceleration[KG_WANDER_AXES];
    float shown[KG_WANDER_AXES];
} kg_wander;

// `force` is a typical acceleration, in pixels a frame a frame.
kg_wander kg_wander_start(kg_random *random, float force, float radius);
void kg_wander_step(kg_wander *wander, kg_random *random);
// The pose shifted, then turned and zoomed about (x, y).
kg_pose kg_wander_apply(const kg_wander *wander, kg_pose pose, float x, float y);
