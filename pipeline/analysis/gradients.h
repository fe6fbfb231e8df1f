// How a field spreads and turns.
#pragma once

#include "models/velocity/field.h"

// In parts a frame: positive for spreading, and for turning clockwise. Each is the slope of a plane
// fitted to the cells up to two away, and NaN where too few of those have any confidence.
void kg_field_gradients(const kg_field *field, float aspect, float *divergence_and_curl);
