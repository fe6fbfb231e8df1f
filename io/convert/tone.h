// Maps HDR (PQ or HLG, in BT.2020) to ordinary BT.709 through a table.
//
// FFmpeg's way, zscale and tonemap, works in floats on every pixel, and builds without zimg lack
// it.
#pragma once

#include "io/system/libav.h"

typedef struct kg_tone_map kg_tone_map;

bool kg_is_hdr(const AVFrame *frame);
// For frames like this one. Null if memory runs out. Free it with free().
kg_tone_map *kg_tone_map_new(const AVFrame *frame);
// From limited-range yuv420p10 to a new limited-range yuv420p frame, or null if memory runs out.
AVFrame *kg_tone_map_apply(const kg_tone_map *map, const AVFrame *source);
