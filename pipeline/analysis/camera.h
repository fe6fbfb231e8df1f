// The camera's lens, and the forms that its motion takes in the picture.
#pragma once

#include "models/core/resample.h"
#include "models/velocity/field.h"
#include "pipeline/analysis/geometry.h"

// The frame's centre, and what bends motion away from it.
typedef struct {
    kg_point centre;
    float aspect;    // A pixel's width over its height.
    float curvature; // 1 / focal length², in pixel heights. 0 where the lens is unknown.
} kg_lens;

// `fov` is in degrees across the width, or 0 if unknown.
kg_lens kg_lens_for(int width, int height, double pixel_aspect, double fov);

// 1 up to about 720p, then growing with the frame: larger frames hold less detail a pixel.
static inline float kg_coarseness(const kg_lens *lens) {
    return fmaxf(sqrtf(lens->centre.x * lens->centre.y) / 480, 1);
}

// The pixels a frame below which a vector is taken for noise.
static inline float kg_least_speed(const kg_lens *lens) {
    return 0.2f * kg_coarseness(lens);
}

// Whether a place is in the middle of the frame, where a camera keeps a subject that it follows.
static inline bool kg_is_central(const kg_lens *lens, kg_point at) {
    return fabsf(at.x - lens->centre.x) < 0.55f * lens->centre.x &&
           fabsf(at.y - lens->centre.y) < 0.5f * lens->centre.y;
}

// The background's motion as a field, in pixel heights. All zero is a still camera.
typedef struct {
    float shift_x, shift_y, stretch, turn;
} kg_drift;

// The same in square pixels from the centre. A turning camera moves the edges most.
static inline kg_point kg_drift_centred(kg_drift drift, float curvature, float x, float y) {
    float outwards = drift.stretch + curvature * (drift.shift_x * x + drift.shift_y * y);
    return (kg_point){drift.shift_x + outwards * x - drift.turn * y,
                      drift.shift_y + outwards * y + drift.turn * x};
}

// About the most that a drift moves any part of the frame, in pixels.
static inline float kg_drift_reach(kg_drift drift, const kg_lens *lens) {
    return kg_length(drift.shift_x, drift.shift_y) +
           kg_length(drift.stretch, drift.turn) *
               kg_length(lens->centre.x * lens->aspect, lens->centre.y);
}

// How far the background now at `at` has moved since the previous frame, in pixels.
static inline kg_point kg_drift_at(kg_drift drift, const kg_lens *lens, kg_point at) {
    kg_point moved = kg_drift_centred(
        drift, lens->curvature, (at.x - lens->centre.x) * lens->aspect, at.y - lens->centre.y);
    return (kg_point){moved.x / lens->aspect, moved.y};
}

static inline kg_point kg_cell_centre(int column, int row) {
    return (kg_point){(float)(column * KG_CELL) + (KG_CELL - 1) / 2.0f,
                      (float)(row * KG_CELL) + (KG_CELL - 1) / 2.0f};
}

// The column or row, of so many, that holds a coordinate or is nearest to it.
static inline int kg_cell_at(float place, int cells) {
    return (int)kg_clampf((place + 0.5f) / KG_CELL, 0, (float)(cells - 1));
}

// A zoom and a rotation about the frame's centre, then a shift.
typedef struct {
    double dx, dy;   // Pixels.
    double rotation; // Degrees clockwise.
    double zoom;
} kg_similarity;

#define KG_NO_MOVE ((kg_similarity){.zoom = 1})

kg_similarity kg_drift_similarity(kg_drift drift, const kg_lens *lens);
kg_drift kg_similarity_drift(kg_similarity move, const kg_lens *lens);
kg_similarity kg_similarity_then(kg_similarity first, kg_similarity second, const kg_lens *lens);
kg_similarity kg_similarity_inverse(kg_similarity move, const kg_lens *lens);

kg_pixel_map kg_similarity_map(kg_similarity move, const kg_lens *lens);

static inline kg_point kg_pixel_map_at(const kg_pixel_map *map, kg_point at) {
    return (kg_point){(float)(map->xx * at.x + map->xy * at.y + map->x),
                      (float)(map->yx * at.x + map->yy * at.y + map->y)};
}

typedef struct {
    kg_drift drift; // Zero if lost.
    float quality;  // 0 to 1: how much of the measurable frame agrees, and how widely it is spread.
    bool lost;      // Too little agrees to tell the background from a mover.
} kg_camera_fit;
