// How every model sees a picture: in patches of 8x8 pixels, each less its mean and whitened.
//
// Whitening is linear, so it never runs as a step of its own. A model's filters are taken back
// through it once, and the kernels then apply them straight to the pixels.
#pragma once

#include "common/plane.h"
#include "models/core/filter_bank.h"
#include "models/core/whitening.h"

enum { KG_PATCH = 8, KG_PATCH_AREA = KG_PATCH * KG_PATCH };

// From filters[count][whitening->components], which act on whitened patches. Check `arena->failed`.
kg_filter_bank kg_patch_filters(kg_arena *arena, const kg_whitening *whitening,
                                const float *filters, int count);

// Fills `shown` with the patches of `luma`, whitened and of even contrast, about mid-grey. Both
// planes have the same size, and `luma` has a margin of a patch.
void kg_draw_whitened(const kg_whitening *whitening, const kg_plane *luma, const kg_plane *shown);
