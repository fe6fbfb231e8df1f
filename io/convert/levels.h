// Brings an instrument's values to 8 bits. It may store 12 bits in 16 and not say so, use a narrow
// band as a thermal camera does, or give floats of any size. Cut to their top 8 bits, such frames
// are blank. Nothing here allocates, and no frame may be wider than KG_LARGEST_SIDE.
#pragma once

#include "io/system/libav.h"

// How many frames beyond the first are worth measuring.
enum { KG_LEVEL_SAMPLES = 8 };

// The values of some frames, which give them all one scale. Zero-initialise.
typedef struct {
    bool is_measured;
    float low, high; // Leaving out faulty pixels.
} kg_levels;

// Reads every `gap`th value of a row, from column `x` on. Each must fill 1 or 2 bytes of its own,
// or be a float.
void kg_read_samples(const AVFrame *frame, int colour, int x, int y, int gap, int count,
                     float *restrict values);

// True of grey with more than 8 bits, and of colour with 16 or floats, unless it is HDR.
bool kg_levels_applies(const AVFrame *frame);
// Adds the frame's values, if levels apply to it.
void kg_levels_measure(kg_levels *levels, const AVFrame *frame);
// Grey or planar RGB, of 8 bits.
enum AVPixelFormat kg_levels_format(const AVFrame *frame);
// Fills the planes of `target`, in that format. Where much would be clipped, the scale gives way
// for this frame alone, so that no frame depends on those that were read before it.
void kg_levels_apply(const kg_levels *levels, const AVFrame *frame, const AVFrame *target);
// Whether the frames use their format's whole range, as ordinary video does.
bool kg_levels_are_full(const kg_levels *levels, const AVFrame *frame);
