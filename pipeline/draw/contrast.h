// Brightens a dim series of images for the eye, as a microscope's software does. What is measured
// is left alone.
#pragma once

#include "common/plane.h"

// The grey levels to spread out. They only widen, so that the picture does not flicker.
// Zero-initialise.
typedef struct {
    bool is_measured;
    int low, high;
} kg_shown_levels;

void kg_shown_levels_follow(kg_shown_levels *contrast, const kg_plane *luma);
// Does nothing unless the frames so far were dim.
void kg_draw_contrast(const kg_picture *picture, const kg_shown_levels *contrast);
