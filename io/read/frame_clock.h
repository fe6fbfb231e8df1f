// Turns timestamps, which may be missing, stray, repeat or jump, into times that always increase.
// How long each step really took is decided later, with the motion in hand: see velocity/pacing.h.
#pragma once

#include "io/system/libav.h"

// Seconds. In a format that can be joined end to end, a longer gap is where another recording
// begins. The ffmpeg program has the same limit.
#define KG_LONGEST_JOIN_GAP 10.0

// Set `interval` to the nominal one, and zero the rest. Everything is in ticks.
typedef struct {
    int64_t interval; // The last good one.
    int64_t count;    // Of frames so far.
    int64_t time;     // Of the latest frame.
    int64_t offset;   // Added to a timestamp, gives its time. Holds once `anchored`.
    int64_t stamp;    // The latest frame's, or AV_NOPTS_VALUE.
    int64_t gap;      // Before the next frame, after a break.
    bool anchored, follows_gap;
} kg_frame_clock;

// Adds a frame, and gives its time. `stamp` may be AV_NOPTS_VALUE.
int64_t kg_frame_clock_add(kg_frame_clock *frame_clock, int64_t stamp);
// The next frame comes `gap` after the latest, whatever its timestamp.
void kg_frame_clock_break(kg_frame_clock *frame_clock, int64_t gap);

// How far the stamp lies after the latest frame. The usual interval if that cannot be told.
int64_t kg_frame_clock_distance(const kg_frame_clock *frame_clock, int64_t stamp);
// Whether the next frame's stamp is odd enough to be checked against those after it.
bool kg_frame_clock_doubts(const kg_frame_clock *frame_clock, int64_t stamp);
// Gives the stamp to add in place of stamps[0], which the other `count` - 1 follow. One that strays
// from its neighbours is put between them. An isolated gap of over `longest_gap` is closed.
int64_t kg_frame_clock_check(kg_frame_clock *frame_clock, const int64_t *stamps, int count,
                             int64_t longest_gap);
