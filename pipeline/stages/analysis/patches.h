#pragma once

#include "models/core/whitening.h"
#include "models/velocity/pyramid.h"
#include "pipeline/stage.h"

// A frame's luma, ready to give patches at any place and scale. Each model brings the basis that
// whitens them, and folds it into its filters.
typedef struct {
    kg_pyramid pyramid;
    const kg_whitening *whitening; // Of the stage's own model, for showing.
    kg_cpu cpu;
} kg_patches;

extern const kg_product_type kg_patches_product;

// Fills a plane of the frame's size with its cells as a model sees them: mean removed, whitened and
// contrast-normalised, about mid-grey.
void kg_patches_show_whitened(const kg_patches *patches, const kg_plane *shown);
