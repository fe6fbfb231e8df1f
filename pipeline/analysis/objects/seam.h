// Whether a blob has the shape of two things that touch.
#pragma once

#include "pipeline/analysis/objects/blobs.h"

// As two people do who walk together.
bool kg_stand_abreast(kg_box a, kg_box b);
// If it is two upright things side by side, or two compact ones joined by a neck, gives their
// boxes.
bool kg_find_seam(const kg_blob *blob, kg_box halves[2]);
