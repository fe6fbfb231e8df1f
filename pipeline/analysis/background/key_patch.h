// A square of a key frame's pixels, and how far from an expected place it lies in a later frame.
#pragma once

#include "common/plane.h"
#include "pipeline/analysis/geometry.h"

enum { KG_KEY_PATCH = 16, KG_KEY_PATCH_AREA = KG_KEY_PATCH * KG_KEY_PATCH };
// A patch's centre must be this far from the outermost pixels.
static const float KG_KEY_PATCH_MARGIN = 10.5f;

typedef struct {
    kg_point centre;
    // None has a mean, and the gradients have nothing of `values`, so that light does not matter.
    float values[KG_KEY_PATCH_AREA], along_x[KG_KEY_PATCH_AREA], along_y[KG_KEY_PATCH_AREA];
    float energy, xx, xy, yy; // Their sums of products.
    float roughness;          // The same of the differences between neighbours.
} kg_key_patch;

typedef struct {
    kg_point off;   // In pixels. It holds up to about one.
    float likeness; // The correlation of their detail: 0 for noise or other content, and at most 1.
    // The inverse of the covariance of `off` is this times the patch's xx, xy and yy.
    float precision;
} kg_patch_match;

// Both are false if the patch is not all within the plane. A blank patch is not taken either.
bool kg_key_patch_take(kg_key_patch *patch, const kg_plane *plane, kg_point centre);
bool kg_key_patch_find(const kg_key_patch *patch, const kg_plane *plane, kg_point at,
                       kg_patch_match *match);
