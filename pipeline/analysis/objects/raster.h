// The reduced size at which objects are found, and planes of that size.
#pragma once

#include "common/plane.h"
#include "models/scene/kernels.h"
#include "pipeline/analysis/geometry.h"

enum { KG_RASTER_MARGIN = 16 };

// All planes of a raster have one layout, so one index is the same pixel in each. They have
// KG_RASTER_MARGIN more pixels on every side. Boxes on a raster have whole numbers at pixel edges.
typedef struct {
    int width, height, stride;
    int scale; // Pixels of the frame to one of these, each way. A power of two.
    const kg_scene_kernels *kernels;
} kg_raster;

kg_raster kg_raster_for(int width, int height, kg_cpu cpu);
// Gives the address of pixel (0, 0). Check `arena->failed`.
void *kg_raster_plane(kg_arena *arena, const kg_raster *raster, size_t pixel_size);
kg_colours kg_raster_colours(kg_arena *arena, const kg_raster *raster);

static inline float *kg_raster_floats(kg_arena *arena, const kg_raster *raster) {
    return kg_raster_plane(arena, raster, sizeof(float));
}

static inline int kg_raster_index(const kg_raster *raster, float x, float y) {
    return (int)kg_clampf(y, 0, (float)raster->height - 1) * raster->stride +
           (int)kg_clampf(x, 0, (float)raster->width - 1);
}

static inline kg_box kg_raster_box(const kg_raster *raster) {
    return (kg_box){0, 0, (float)raster->width, (float)raster->height};
}

static inline kg_point kg_raster_to_frame(const kg_raster *raster, kg_point at) {
    return (kg_point){at.x * (float)raster->scale - 0.5f, at.y * (float)raster->scale - 0.5f};
}

// Averages a frame down to the raster, and repeats the edges for two pixels.
void kg_raster_reduce(const kg_raster *raster, const kg_colours *reduced, const kg_picture *frame);
// Interpolates a grid of squares, each `size` pixels of the raster across, to a plane.
void kg_raster_expand(const kg_raster *raster, float *plane, const float *grid, int columns,
                      int rows, float size);
// Blurs by 1 4 6 4 1 each way. It changes the two pixels around `source`.
void kg_raster_blur(const kg_raster *raster, float *blurred, float *source);
