// How the light changed between two frames.
#pragma once

#include "common/plane.h"
#include "models/velocity/field.h"

// The median change in grey level of the same content, over a sample of the cells.
float kg_light_change(const kg_field *field, const kg_plane *now, const kg_plane *before);
