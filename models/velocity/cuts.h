// Where one shot gives way to another: at a hard cut, or in a dissolve, a fade or a wipe.
//
// No later frame is waited for. A gradual transition is called a cut once the picture has ceased to
// look like the old shot, which is about two thirds of the way through.
#pragma once

#include "models/velocity/wipes.h"

// Zero-initialise, and again at a start.
typedef struct {
    kg_sketches sketches;
    int in_shot; // How many of them are of this shot.
    float usual_misfit;
    kg_seams seams;
    kg_cut_kind under_way; // A gradual transition that has been called a cut, and goes on.
    int changing, steady;  // Steps since a transition seemed to begin, and since it last showed.
    bool is_wiping;
    int persisting; // About how many steps have hinted at a dissolve.
} kg_cut_history;

// Call it for each step but the duplicates, with `motion->field` set. At a start, `before` is null
// and the field zero. Sets `motion->light` and `motion->edit`, and gives whether this is a cut.
bool kg_is_cut(kg_cut_history *history, kg_motion *motion, const kg_pyramid *now,
               const kg_pyramid *before);
// Call this for a duplicate instead.
void kg_cut_history_repeat(kg_cut_history *history, kg_motion *motion);
