// Makes decoded frames what a player would show: progressive, upright, 8-bit 4:2:0 and not HDR.
// All come out in the size, range and matrix of the first. One that is so already passes untouched.
#pragma once

#include "io/convert/filters.h"
#include "io/convert/levels.h"
#include "io/convert/tone.h"

// Zero-initialise.
typedef struct {
    bool for_stills;    // Give full-range BT.601, whatever comes in.
    bool from_images;   // They have no fields.
    bool has_own_turns; // A frame with no orientation is upright, and not as the one before.
    kg_levels levels;   // Of any frames that were looked at ahead. The first is added to them.
    bool has_begun;
    kg_layout target;
    kg_filter_plan plan;
    kg_filters filters;
    kg_scaler scaler, hdr_scaler;
    kg_tone_map *tone_map;
    int64_t count;
    AVFrame *before; // The latest frame, with any combs that it had.
    AVFrame *ready[4];
    int ready_count;
} kg_converter;

// Takes the frame's contents; its opaque_ref comes out with it. Null gives up what is held back.
// Pop every frame before the next push.
int kg_converter_push(kg_converter *converter, AVFrame *frame);
// Null if none is ready. The caller frees it.
AVFrame *kg_converter_pop(kg_converter *converter);
void kg_converter_close(kg_converter *converter);
