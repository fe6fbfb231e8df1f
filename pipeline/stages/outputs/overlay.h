#pragma once

#include "pipeline/stage.h"

typedef struct {
    kg_picture picture; // The frame, with the views drawn on it.
    kg_picture layer;   // With KG_WANT_LAYER: the views alone, with their opacity.
} kg_overlay;

enum { KG_WANT_LAYER = 2 };

// A kg_overlay.
extern const kg_product_type kg_overlay_product;
