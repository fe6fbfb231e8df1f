// Lines a frame up with the remembered scene.
#pragma once

#include "pipeline/analysis/objects/raster.h"

// A displacement that varies evenly over the raster.
typedef struct {
    kg_point shift, per_x, per_y;
} kg_displacement;

static inline kg_point kg_displacement_at(const kg_displacement *warp, float x, float y) {
    return (kg_point){warp->shift.x + warp->per_x.x * x + warp->per_y.x * y,
                      warp->shift.y + warp->per_x.y * x + warp->per_y.y * y};
}

// The most that a corner's displacement differs from `shift`.
float kg_displacement_reach(const kg_displacement *warp, const kg_raster *raster, kg_point shift);
// The offset from the frame to the memory, once the picture has moved by `move`.
kg_displacement kg_offset_after(const kg_displacement *offset, const kg_displacement *move);

// Improves an offset from the frame to the memory by one Gauss-Newton step. Gives how badly the
// offset fitted before that, from 0 to 1.
float kg_register(kg_displacement *offset, const kg_raster *raster, const kg_scene_planes *memory,
                  const float *luma);
