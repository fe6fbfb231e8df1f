#pragma once

#include "pipeline/stage.h"

// A kg_picture that views are drawn on.
extern const kg_product_type kg_overlay_product;
