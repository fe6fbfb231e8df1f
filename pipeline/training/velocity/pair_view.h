// A rendered pair of frames serves as eight: either way in time, mirrored or not, and either way
// up.
#pragma once

#include "models/velocity/field.h"
#include "models/velocity/pyramid.h"
#include "pipeline/training/velocity/hard_scenes.h"

typedef struct {
    const kg_filmed_scene *filmed;
    bool reversed, mirrored, upside_down;
} kg_pair_view;

// Fills two pyramids of the frames' size.
void kg_pair_view_build(const kg_pair_view *view, const kg_pyramid pyramids[2], kg_cpu cpu);
// The true motion from the first of those to the second. Gives the layer that moves so.
int kg_pair_view_motion(const kg_pair_view *view, float x, float y, float *u, float *v);
// Whether the second shows that layer here.
bool kg_pair_view_shows(const kg_pair_view *view, int layer, float x, float y);
// A start such as an earlier frame would give: the true vectors, a few pixels off.
void kg_pair_view_guess(const kg_pair_view *view, kg_random *random, const kg_field *field);
