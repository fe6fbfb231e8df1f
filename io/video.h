// What a reader gives and a writer takes.
#pragma once

#include "common/plane.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int numerator, denominator;
} kg_ratio;

typedef struct {
    double width, height;
    const char *unit; // As --scale spells it. Null if the size is not known.
} kg_pixel_size;

// Holds for every frame of a stream.
typedef struct {
    int width, height;     // After rotation.
    kg_ratio pixel_aspect; // A pixel's width over its height. Zero means square.
    kg_ratio rate;         // Frames a second, nominally. Trust the frames' times instead.
    kg_ratio tick;         // Times are whole multiples of this. Zero means 1/90000 s.
    double duration;       // Seconds in the whole input, or 0 if not known.
    bool live;             // Frames come at their own pace, like a camera's.
    bool pushed; // By a program, at its own pace. For a stream that is live, and for a file not.
    bool full_range, bt709; // As in each kg_picture.
    const struct kg_image_series
        *images;              // Of a folder or a stack, until the reader closes. Or null.
    kg_pixel_size pixel_size; // As the input states it.
    struct kg_packets
        *packets; // Null unless they were asked for, and hold just what the frames show.
    // Colour tags and sound tracks, for a writer. Null, or valid until the reader closes.
    const struct kg_video_extras *extras;
} kg_video_info;

typedef enum {
    KG_SIGNAL_STEADY,
    KG_SIGNAL_LOST, // A live input went away. There is no picture, and the number is not used up.
    KG_SIGNAL_BACK, // The first frame after an outage. Earlier frames are no history for it.
} kg_signal;

typedef struct {
    kg_picture picture; // Read only: the decoder may still be using it.
    int64_t number;     // From 0 at the start of the whole input.
    double time;        // Seconds from frame 0. Always increases.
    double interval;    // Seconds since the frame before; for frame 0, the nominal interval.
    double arrival;     // kg_seconds() when its last byte was read.
    int64_t packet;     // Its number in the stream's `packets`, or 0.
    kg_signal signal;
    bool is_margin; // It lies before the start or past the end, and is only there to warm up on.
    struct kg_frame_ref *ref; // Keeps the pixels and the frame's sound alive. May be null.
} kg_video_frame;

// Zeroes the frame. Thread-safe, and fine on a zeroed frame or after the reader has closed.
void kg_video_frame_release(kg_video_frame *frame);
