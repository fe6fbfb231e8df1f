// Instruments store 10, 12 or 14 bits in 16-bit images and do not say so. Read as they are, such
// images are nearly black.
#pragma once

#include "io/libav.h"

// The fewest of 8, 10, 12, 14 and 16 bits that hold every value. 0 unless the frame is 16-bit grey
// or RGB.
int kg_depth_used(const AVFrame *frame);
// Scales values of that many bits up to 16.
int kg_depth_stretch(AVFrame *frame, int bits);
