// Instruments store 10, 12 or 14 bits in 16-bit images and do not say so, or use a narrow band of
// values, as thermal cameras do. Cut to their top 8 bits, such images are nearly blank.
#pragma once

#include "io/libav.h"

// The scale that some images share. Zero-initialise.
typedef struct {
    bool is_measured;
    int low, high;  // The values seen.
    int base, bits; // The values from `base` up that fit in `bits` fill the range.
} kg_depth;

// Whether the frame is 16-bit grey or RGB. The functions below leave any other alone.
bool kg_depth_applies(const AVFrame *frame);
void kg_depth_measure(kg_depth *depth, const AVFrame *frame);
// Measures the frame and scales its values. The scale changes only if they do not fit it.
int kg_depth_stretch(kg_depth *depth, AVFrame *frame);
