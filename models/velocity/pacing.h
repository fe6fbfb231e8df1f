// The real interval that each step of a video covers. Every speed is divided by it.
//
// Timestamps say when pictures are shown, which is not always when they were taken. Containers
// round them, recorders stamp frames as they arrive in bursts, and a video that is converted to a
// higher rate holds each picture for an uneven number of frames. The motion tells which to believe:
// where the stamps are uneven and things go equally far in each step, the steps were even.
#pragma once

#include "models/velocity/motion.h"

// An interval depends on no frame further back than this.
enum { KG_PACING_FRAMES = 60 };

// From one distinct picture to the next.
typedef struct {
    double stamped; // Seconds, by the timestamps.
    double seconds; // The same without their rounding, for each of the `pictures`.
    float distance; // Pixels that the movers went, likewise. 0 if nothing moved.
    int pictures;   // 1, unless some were dropped.
    int frames;     // With the repeats before it.
} kg_paced_step;

// Set `nominal`, and zero the rest.
typedef struct {
    double nominal;                        // Seconds a frame, as the input states.
    kg_paced_step steps[KG_PACING_FRAMES]; // The latest first.
    int count;
    bool is_even;       // The steps took equally long, whatever their timestamps.
    double interval;    // Of the latest step.
    int64_t number;     // Of the latest frame.
    double time;        // Likewise.
    double step_time;   // Of the latest frame that was no duplicate.
    double moving_time; // Of the latest in which something moved.
    int repeats;        // Since `step_time`.
} kg_pacing;

// Sets the intervals of `motion`, which kg_motion_measure has just made. Call it for every frame.
void kg_pacing_add(kg_pacing *pacing, kg_motion *motion, const kg_motion_history *history,
                   int64_t number, double time);
