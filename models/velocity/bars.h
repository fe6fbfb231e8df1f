// The part of a frame that lies within its black bars, or within a microscope's dark field.
#pragma once

#include "common/plane.h"

// Pixels from `left` and `top` up to, but not including, `right` and `bottom`.
typedef struct {
    int left, top, right, bottom;
} kg_bounds;

// The whole frame if it has no bars, or if too little is lit to be called a picture.
kg_bounds kg_within_bars(const kg_plane *luma);
