// The part of a frame that lies within its black bars, or within a microscope's dark field.
#pragma once

#include "common/plane.h"

// Pixels from `left` and `top` up to, but not including, `right` and `bottom`.
typedef struct {
    int left, top, right, bottom;
} kg_bounds;

// The whole frame if it has no bars, or if too little is lit to be called a picture.
kg_bounds kg_within_bars(const kg_plane *luma);

// The bars that most frames of a shot have had: a pair of one width, along one axis. A dark part of
// a scene is seldom so. Zero-initialise.
typedef struct {
    int across, down; // The pixels on either side, which are even numbers.
    int lead;         // Their lead in the vote.
} kg_bars;

void kg_bars_note(kg_bars *bars, const kg_plane *luma);
