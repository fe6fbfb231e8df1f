// When the light jumps, one frame may clip what the other shows. Clipping both alike lets the
// patches at the rim of a burnt-out area match, and makes those inside it flat in both.
#pragma once

#include "models/velocity/pyramid.h"

// Gives `frame` itself, or a copy in `spare` with no more range than `other` has.
const kg_pyramid *kg_clip_alike(const kg_pyramid *frame, const kg_pyramid *other,
                                const kg_pyramid *spare, const kg_compute *compute);
