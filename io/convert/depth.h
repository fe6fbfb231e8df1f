// Instruments store 10, 12 or 14 bits in 16-bit images and do not say so, or use a narrow band of
// values, as thermal cameras do. Cut to their top 8 bits, such images are nearly blank.
#pragma once

#include "io/system/libav.h"

// The values of some images, which give them one scale. Zero-initialise.
typedef struct {
    bool is_measured;
    int low, high; // The values seen, leaving out hot and dead pixels.
} kg_depth;

// Whether the frame is 16-bit grey or RGB. The functions below leave any other alone.
bool kg_depth_applies(const AVFrame *frame);
void kg_depth_measure(kg_depth *depth, const AVFrame *frame);
// Scales the frame's values. If they do not fit, this frame alone gets a wider scale, so that no
// frame depends on those that were read before it.
int kg_depth_stretch(const kg_depth *depth, AVFrame *frame);
