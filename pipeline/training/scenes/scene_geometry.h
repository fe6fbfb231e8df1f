// Where a scene's layers lie: what its renderer and its truth must agree on.
#pragma once

#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

typedef struct {
    float x, y;
} kg_scene_point;

typedef struct {
    float xx, xy, x, yx, yy, y;
} kg_affine;

static inline kg_scene_point kg_affine_apply(const kg_affine *m, float x, float y) {
    return (kg_scene_point){m->xx * x + m->xy * y + m->x, m->yx * x + m->yy * y + m->y};
}

kg_affine kg_pose_to_layer(const kg_pose *pose);
kg_pose kg_pose_between(const kg_pose *from, const kg_pose *to, float share);

// Close to sin(2 pi turns), and far cheaper.
static inline float kg_wave(float turns) {
    const float rounder = 0x1.8p23f;
    float part = turns - ((turns + rounder) - rounder);
    return 8 * part * (1 - 2 * fabsf(part));
}

// How far a pose's ripple displaces the layer's own point.
static inline kg_scene_point kg_layer_bend(const kg_layer *layer, const kg_pose *pose,
                                           kg_scene_point own) {
    if (pose->ripple == 0)
        return (kg_scene_point){0, 0};
    float x = layer->waves * own.x, y = layer->waves * own.y, half = pose->ripple / 2;
    return (kg_scene_point){
        half * (kg_wave(0.8f * x + 0.5f * y) + kg_wave(0.4f * x - 0.9f * y + 0.3f)),
        half * (kg_wave(0.9f * x - 0.3f * y + 0.6f) + kg_wave(0.2f * x + 0.7f * y))};
}

// How much of a half-pixel sample at the layer's own point it covers, 0 to 1.
static inline float kg_layer_cover(const kg_layer *layer, kg_scene_point own) {
    if (layer->shape == KG_SHAPE_EVERYWHERE)
        return 1;
    float x = fabsf(own.x), y = fabsf(own.y), a = layer->half_width, b = layer->half_height;
    float depth = a - x < b - y ? a - x : b - y;
    if (layer->shape == KG_SHAPE_ELLIPSE && depth > -1) {
        float p = x / a, q = y / b, radius = sqrtf(p * p + q * q) + 1e-6f;
        depth = (1 - radius) * radius / sqrtf(p * p / (a * a) + q * q / (b * b) + 1e-18f);
    }
    if (layer->hole_size > 0 && depth > -1) {
        float p = own.x / layer->hole_size, q = own.y / layer->hole_size;
        float height = kg_wave(0.83f * p + 0.21f * q) + kg_wave(0.29f * p - 0.67f * q + 0.2f) +
                       kg_wave(0.47f * p + 0.59f * q + 0.7f);
        depth = kg_smaller(depth, (layer->solidity - fabsf(height)) * layer->hole_size / 5);
    }
    return kg_clampf(2 * depth + 0.5f, 0, 1);
}

// No part of the layer is further than this from its centre.
static inline float kg_layer_reach(const kg_layer *layer, const kg_pose *pose) {
    if (layer->shape == KG_SHAPE_EVERYWHERE)
        return 1e6f;
    float a = layer->half_width + 1, b = layer->half_height + 1;
    return sqrtf(a * a + b * b) * pose->zoom * (1 + fabsf(pose->shear));
}
