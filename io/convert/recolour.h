// libswscale changes a matrix by way of RGB, which takes several times as long as coding a JPEG.
#pragma once

#include "common/plane.h"

// Converts the pixels, in place, to the full-range BT.601 that a JPEG holds.
void kg_recolour_for_jpeg(kg_picture *picture);
