// Renders layered scenes whose motion is known exactly, for training, tests and benchmarks.
#pragma once

#include "common/plane.h"
#include "common/random.h"

enum { KG_SCENE_LAYERS = 24 };

// Where a layer lies in the frame. Pixel centres are at whole numbers.
typedef struct {
    float x, y;  // Of the layer's centre.
    float angle; // Radians, clockwise.
    float zoom;  // 1 is the layer's own size.
    float shear;
    float ripple; // How far the layer's waves bend it, in pixels.
} kg_pose;

typedef enum { KG_SHAPE_EVERYWHERE, KG_SHAPE_BOX, KG_SHAPE_ELLIPSE } kg_outline;

typedef struct {
    kg_plane texture;           // Mirrored at its edges, so it has no end.
    float texture_x, texture_y; // The texel at the layer's centre.
    float texels;               // Texels to a pixel at zoom 1: up to 2, which is the sharpest.
    float contrast, brightness; // Shown as 128 + contrast * (texel - 128) + brightness.
    kg_outline shape;
    float half_width, half_height;
    float waves;               // Waves a pixel. Keep waves * ripple below 0.05.
    kg_pose pose;              // The caller moves a layer by changing this between frames.
    kg_pose previous;          // Its pose one frame before, for motion blur and for the truth.
    float hole_size, solidity; // Holes about this far apart, or 0 for none. At 3 they close.
    float transparency;        // From a half up, the truth is of what lies behind it.
} kg_layer;

typedef struct {
    int layer_count;
    kg_layer layers[KG_SCENE_LAYERS]; // Back to front. The first covers the frame.
    float shutter;                    // The share of a frame's motion that blurs it, 0 to 1.
    float defocus;                    // Gaussian blur, in pixels.
    float gain, offset;               // Light: gain * value + offset.
    float noise;                      // Standard deviation, in grey levels.
    float quantiser;                  // The step of 8x8 DCT compression, or 0 for none.
} kg_scene;

typedef struct {
    int width, height;
    int objects; // Up to this many layers in front of the background.
    float speed; // The fastest motion, in pixels a frame.
    bool clean;  // No blur, noise or compression.
    bool supple; // Layers also bend as they move.
    const kg_plane *textures;
    int texture_count;
} kg_scene_recipe;

// Fills `texture` with overlapping shaded discs of all sizes, which has a photo's statistics.
void kg_scene_paint_texture(const kg_plane *texture, kg_random *random);

// A random scene in motion: every layer's `previous` differs from its `pose`.
kg_scene kg_scene_compose(const kg_scene_recipe *recipe, kg_random *random);
// Moves every layer on by its last step.
void kg_scene_advance(kg_scene *scene);

// Gives false if memory runs out.
bool kg_scene_render(const kg_scene *scene, kg_random *random, const kg_plane *frame);

// How far the content now at (x, y) has moved since `previous`. Gives its layer.
int kg_scene_motion(const kg_scene *scene, float x, float y, float *u, float *v);
