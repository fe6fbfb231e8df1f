// Moves a picture by an affine map, with Keys' cubic. That keeps a spot's centre exactly, and
// copies the pixels unchanged where the map shifts by whole ones.
#pragma once

#include "common/plane.h"
#include "models/core/cpu.h"

// Takes the pixel (X, Y) to (xx X + xy Y + x, yx X + yy Y + y). Pixel centres are whole numbers.
typedef struct {
    double xx, xy, x, yx, yy, y;
} kg_pixel_map;

#define KG_SAME_PLACE ((kg_pixel_map){.xx = 1, .yy = 1})

kg_pixel_map kg_pixel_map_then(const kg_pixel_map *first, const kg_pixel_map *second);
kg_pixel_map kg_pixel_map_inverse(const kg_pixel_map *map);

typedef struct {
    kg_plane target, source;
    bool has_floats;  // The planes' pixels are floats, though strides are in bytes.
    kg_pixel_map map; // From a pixel of the target to its place in the source.
    // The source's edge is repeated for so many pixels. A pixel whose place lies further out is
    // left as it is.
    float reach;
    bool gives_floats; // The target's pixels are floats, whatever the source's are.
} kg_resampling;

void kg_resample(const kg_resampling *job, const kg_compute *compute);

typedef struct {
    void (*row)(const kg_resampling *job, int y);
} kg_resample_kernels;
