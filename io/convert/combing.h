// Interlaced video that does not say so, as from a capture card or a careless conversion.
//
// Its two fields show moments half a frame apart, so whatever moves has the teeth of a comb. They
// are blended there. That needs no order of fields and holds no frame back, and the result is
// centred on the same moment as a frame that is left alone.
//
// Film that was telecined has frames with fields of two pictures. One of those has its other field
// in the frame before, and is put together again. The pictures are then merely held.
#pragma once

#include "io/system/libav.h"

// Both take 8-bit luma of one size. `before` is the frame before, as it came, or null.
bool kg_is_combed(const AVFrame *frame, const AVFrame *before);
// For a frame that is combed. A new 4:2:0 frame, or null if memory runs out.
AVFrame *kg_remove_combs(const AVFrame *frame, const AVFrame *before);
