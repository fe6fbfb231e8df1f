// Which cells move against the background.
#pragma once

#include "common/plane.h"
#include "pipeline/analysis/background/rigid_scene.h"

// Sets `against` to `field` less the scene's motion. Its confidence becomes how sure it is that the
// cell moves, and is 0 for background; its other arrays are left alone. A cell moves if it is
// faster than `least_speed` pixels a frame, and its own vector explains its pixels clearly better
// than the scene's does.
void kg_find_movers(const kg_field *against, const kg_field *field, const kg_plane *now,
                    const kg_plane *before, const kg_rigid_scene *scene, float least_speed);
