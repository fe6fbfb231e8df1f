// Which cells move against the background.
#pragma once

#include "common/plane.h"
#include "pipeline/analysis/camera.h"

// Sets `against` to `field` less the background's drift. Its confidence becomes how sure it is that
// the cell moves, and is 0 for background; its other arrays are left alone. A cell moves if it is
// faster than `least_speed` pixels a frame, and its own vector explains its pixels clearly better
// than the drift does. Gives the share of cells that move.
float kg_find_movers(const kg_field *against, const kg_field *field, const kg_plane *now,
                     const kg_plane *before, kg_drift drift, const kg_lens *lens,
                     float least_speed);
