// The latest sketches, and how the newest compares with the one of so many steps ago, once the
// camera's pan is undone.
#pragma once

#include "models/velocity/sketch.h"

enum { KG_LONGEST_TRANSITION = 48 }; // In steps.

// Zero-initialise.
typedef struct {
    kg_sketch all[KG_LONGEST_TRANSITION + 1];
    int newest, drawn;
} kg_sketches;

// Draws the next, as kg_sketch_draw does.
const kg_sketch *kg_sketches_add(kg_sketches *ring, kg_sketch_flow *flow, const kg_field *field,
                                 const kg_pyramid *now, const kg_pyramid *before);

static inline const kg_sketch *kg_sketch_ago(const kg_sketches *ring, int steps) {
    return &ring->all[(ring->newest + KG_COUNT(ring->all) - steps) % KG_COUNT(ring->all)];
}

// How many samples both show.
int kg_sketches_shared(const kg_sketches *ring, int steps);
// The correlation of their structure. NaN if the camera has left most of the earlier view behind.
float kg_sketches_likeness(const kg_sketches *ring, int steps);
// The same with no pan undone, for when a flash has misled the vectors.
float kg_sketches_likeness_in_place(const kg_sketches *ring, int steps);
// How far the change between them is made of what no motion explained. 1 is wholly.
float kg_sketches_unexplained(const kg_sketches *ring, int steps);
// In a blend, each tone stays between its first and its last. Gives how far the tones half way
// strayed outside, as a share of the whole change.
float kg_sketches_detour(const kg_sketches *ring, int steps);
// In a dissolve the same novelty arrives all over the picture, step after step. Gives how far that
// holds for the last four, up to 1.
float kg_sketches_persistence(const kg_sketches *ring);
