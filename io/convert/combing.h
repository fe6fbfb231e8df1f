// Interlaced video that does not say so, as from a capture card or a careless conversion.
//
// Its two fields show moments half a frame apart, so whatever moves has the teeth of a comb. They
// are blended there. That needs no order of fields and holds no frame back, and the result is
// centred on the same moment as a frame that is left alone.
#pragma once

#include "io/system/libav.h"

// Both take 8-bit luma of one size. `before` is the frame before, as it came, or null.
bool kg_is_combed(const AVFrame *frame, const AVFrame *before);
// For a frame that is combed. A new 4:2:0 frame, or null if memory runs out.
AVFrame *kg_blend_fields(const AVFrame *frame, const AVFrame *before);
