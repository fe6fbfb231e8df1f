// The arithmetic of the scene's memory, a row at a time. Each pixel is remembered as a mean colour
// and its variances. All planes have one layout, so one index is the same pixel in each.
#pragma once

#include "models/core/cpu.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum { KG_SCENE_SPAN = 16, KG_SCENE_MOST_SIDE = 1024, KG_LIGHT_TILE = 8 };

enum { KG_CHANGED = 9 }; // The `distance` of a pixel that is not as remembered.

// Luma, and the two chroma channels about zero.
typedef struct {
    float *y, *u, *v;
} kg_colours;

typedef struct {
    kg_colours mean;
    float *luma_variance, *chroma_variance;
    float *stir; // The share of the time for which the vectors there move against the scene.
    float *age;  // Seconds for which the place has been seen. 0 if it is unknown.
} kg_scene_planes;

// What the memory is to do with a pixel of the frame.
typedef enum {
    KG_LEARN,   // It is scenery, or may be.
    KG_ABSORB,  // Whatever is remembered, this is the scene now.
    KG_BESIDE,  // It is scenery, but an object's vectors spill over it.
    KG_WITHIN,  // It is in an object's box, so may be a part that has been missed.
    KG_COVERED, // An object hides the scene.
    KG_SHADED,  // A shadow is passing, which a young memory would take for the scene uncovered.
} kg_verdict;

typedef struct {
    int width, stride;
    kg_scene_planes stored;    // In the memory's own coordinates,
    float *candidate, *steady; // as are a changed pixel's luma, and the seconds that it has had it.
    kg_scene_planes recalled;  // In the frame's coordinates, as is all the rest.

    kg_colours frame;
    const float *motion; // From -1 where vectors surely go with the scene, to 1 where they do not.
    uint8_t *verdicts;
    float interval;
    float shake;       // How far the camera moved in this frame, in pixels.
    float reliability; // 0 to 1: how well the memory has lately explained the scenery.
    float *gain;       // The light now, over the light remembered.
    float tint_error;  // How far the scenery's chroma is out: a squared share of kg_tint_size.

    // What comparing finds.
    float *distance; // From the memory, in squared standard deviations.
    float *trust;    // 0 to 1: how well the place is known.
    float *evidence; // Positive for an object, and negative for scenery.
} kg_scene_pixels;

// What a change of white balance or of saturation is in proportion to.
static inline float kg_tint_size(float luma, float u, float v) {
    return 0.2f * luma + fabsf(u) + fabsf(v) + 2;
}

// Means over a tile, of the frame's luma and the memory's.
typedef struct {
    float now, mean, now_squared, mean_squared, product;
    float noise;  // The remembered variance.
    float tint;   // The squared change of chroma, beyond its variance.
    float motion; // Infinite if an object hid part of the tile, or part is unknown.
} kg_tile_means;

typedef struct {
    // Averages squares of `scale` bytes each way, a power of two, and takes `zero` off.
    void (*reduce)(float *row, int width, const uint8_t *bytes, ptrdiff_t stride, int scale,
                   float zero);
    // 1 4 6 4 1 each way.
    void (*blur)(float *row, const float *source, int width, int stride);
    // KG_SCENE_SPAN pixels, from a place `right` and `down` of a pixel beyond index `from`.
    void (*resample)(const kg_scene_planes *target, int to, const kg_scene_planes *source, int from,
                     int stride, float right, float down);
    // For the row of tiles whose corner is at index `first`.
    void (*measure_tiles)(const kg_scene_pixels *scene, int first, kg_tile_means *tiles);
    void (*compare)(const kg_scene_pixels *scene, int first);
    // `to` is added to an index of the frame to give that of the same place in the memory.
    void (*learn)(const kg_scene_pixels *scene, int first, int count, int to);
} kg_scene_kernels;

const kg_scene_kernels *kg_scene_kernels_for(kg_cpu cpu);
