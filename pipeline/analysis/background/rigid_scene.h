// The motions that a scene at rest can show to a moving camera.
//
// A camera that only turns, or that sees a flat scene, moves the picture by a homography. One that
// travels adds parallax: each point moves along a line through the epipole (the place that the
// camera heads for), by an amount that grows with the point's nearness, which is 1 / depth.
#pragma once

#include "pipeline/analysis/background/samples.h"

// Zero is the scene of a still camera. Places are measured from the centre, in half widths.
typedef struct {
    kg_point centre, scale; // From pixels to places.
    float aspect;
    // u = [0] + [2] x + [3] y + x ([6] x + [7] y), and v = [1] + [4] x + [5] y + y ([6] x + [7] y).
    float homography[8];
    float parallax; // 0 if one drift moves the whole scene, up to 1.
    float slack;    // Pixels by which the scene itself may stray from all this.

    bool has_depth;   // If so, the homography is the camera's turn alone, and these hold:
    float heading[3]; // Parallax at (x, y) is nearness * ([2] x - [0], [2] y - [1]).
    // Planes of nearness, as [0] + [1] x + [2] y, between which the scene lies.
    float furthest[3], nearest[3];
    float horizon; // The least nearness anywhere.
} kg_rigid_scene;

// `fit` is the one that the voters elected. Deterministic.
kg_rigid_scene kg_rigid_scene_fit(const kg_samples *voters, kg_camera_fit fit, const kg_lens *lens);
// Sets a row of `against` to each vector, less the likest one that the scene could have there.
void kg_rigid_scene_subtract(const kg_rigid_scene *scene, const kg_field *field, int row,
                             const kg_field *against);
