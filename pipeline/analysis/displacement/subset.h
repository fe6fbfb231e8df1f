// A subset, as in digital image correlation: the square of pixels around a point. The cfgRBM lines
// it up with a frame. Its answers for 13 overlapping patches are fitted by one affine warp, and
// asked for again under that warp until they are all zero.
#pragma once

#include "common/plane.h"
#include "models/core/cpu.h"
#include "models/velocity/model.h"
#include "pipeline/analysis/geometry.h"

enum { KG_SUBSET = 24, KG_SUBSET_PATCHES = 13 };

typedef struct {
    float values[KG_PATCH_AREA]; // Less their mean.
    float mean, variance;
} kg_subset_patch;

typedef struct {
    kg_subset_patch patches[KG_SUBSET_PATCHES];
} kg_subset;

// Puts the subset's (x, y), from its middle, at centre + x * across + y * down.
typedef struct {
    kg_point centre, across, down;
} kg_warp;

typedef struct {
    const kg_folded_cfgrbm *model;
    kg_cpu cpu;
    const kg_plane *luma;
    float noise; // The variance of the difference between two views of the same content.
} kg_subset_frame;

// A misfit is 0 for the same content, and about 1 for unrelated content.
typedef struct {
    kg_warp warp;
    float misfit;    // Close around the point.
    float agreement; // The share of the patches that fit.
    float intact;    // The share that have detail, and fit closely.
    float certainty; // From 0 to 1: how well the pixels fix the place, in its weaker direction.
} kg_subset_match;

static inline kg_warp kg_warp_at(kg_point centre) {
    return (kg_warp){centre, {1, 0}, {0, 1}};
}

void kg_subset_take(kg_subset *subset, const kg_subset_frame *frame, const kg_warp *warp);
// `guess` must be right to about two pixels. It holds in any direction that the pixels leave open.
kg_subset_match kg_subset_align(const kg_subset *subset, const kg_subset_frame *frame,
                                kg_warp guess);
