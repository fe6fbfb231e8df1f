// Turns timestamps, which may be missing, repeat or jump back, into times that always increase.
#pragma once

#include "io/system/libav.h"

// Set `step` to the nominal interval, and zero the rest. Everything is in ticks.
typedef struct {
    int64_t step;   // The last good interval.
    int64_t count;  // Of frames so far.
    int64_t time;   // Of the latest frame.
    int64_t offset; // Added to a timestamp, gives its time. Holds once `anchored`.
    int64_t stamp;  // The latest frame's, or AV_NOPTS_VALUE.
    int64_t gap;    // Before the next frame, after a break.
    bool anchored;
} kg_frame_clock;

// Adds a frame, and gives its time. `stamp` may be AV_NOPTS_VALUE.
int64_t kg_frame_clock_add(kg_frame_clock *frame_clock, int64_t stamp);
// The next frame comes `gap` after the latest, whatever its timestamp.
void kg_frame_clock_break(kg_frame_clock *frame_clock, int64_t gap);
