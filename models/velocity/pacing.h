// How long a step's movement took. Timestamps mislead where repeats pad a video to a higher rate:
// at 25 frames a second shown as 30, each step took 1/25 s, and the repeats took no time.
#pragma once

#include "models/velocity/field.h"

// Zero-initialise.
typedef struct {
    double time;          // Of the last frame.
    double original_time; // Of the last frame that was no duplicate.
    float distance;       // That the last measured step covered.
    bool after_repeat;
    bool counts_from_repeat; // `steps` began at a padding repeat, and none can have been missed.
    int steps;               // That have moved since the last repeat.
    int cycle;               // Steps for each padding repeat, or 0 if the video is not padded.
} kg_pacing;

// Call it for every frame. `moving` is whether anything moved, since only then does a repeat show.
double kg_pacing_interval(kg_pacing *pacing, const kg_motion *motion, bool moving, double time);
