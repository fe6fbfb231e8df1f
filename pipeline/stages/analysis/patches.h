#pragma once

#include "models/core/whitened_patches.h"
#include "models/velocity/pyramid.h"
#include "pipeline/stage.h"

// A frame's luma, ready to give patches at any place and scale. models/core/whitened_patches.h says
// how the models whiten them.
typedef struct {
    kg_pyramid pyramid;
    const kg_whitening *whitening; // The velocity model's.
} kg_patches;

extern const kg_product_type kg_patches_product;

// For the `open` of a velocity stage, whose model then decides how the patches are shown. The first
// to call it counts. The whitening must last until the run closes.
void kg_patches_use_whitening(const kg_input *patches, const kg_whitening *whitening);

// Fills a plane of the frame's size with its patches as that model sees them.
void kg_patches_show_whitened(const kg_patches *patches, const kg_plane *shown);
