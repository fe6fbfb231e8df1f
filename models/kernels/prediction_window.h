// Where a splatted cell lands, for painting and for its backward pass.
#pragma once

#include "models/kernels/prediction_lanes.h"
#include "models/prediction/canvas.h"

enum { TAPS = 4, OVERHANG = (KG_WINDOW - KG_CELL) / 2 };

// A raised cosine: windows one cell apart sum to 1.
static const float WINDOW[KG_WINDOW] = {
    0.009607f, 0.084265f, 0.222215f, 0.402455f, 0.597545f, 0.777785f, 0.915735f, 0.990393f,
    0.990393f, 0.915735f, 0.777785f, 0.597545f, 0.402455f, 0.222215f, 0.084265f, 0.009607f};
// The weight of the blurred frame behind everything. It is too faint to change a still.
static const float BACKDROP = 1e-3f;

// Along one axis.
typedef struct {
    int target;     // The window's first pixel where it lands.
    int source;     // The first tap of that pixel.
    float fraction; // How far past the second tap it lies.
} landing;

KERNEL landing land(int cell, float distance) {
    float whole = floorf(distance + 0.5f), offset = whole - distance, below = floorf(offset);
    int start = cell * KG_CELL - OVERHANG;
    return (landing){start + (int)whole, start + (int)below - 1, offset - below};
}

// Catmull-Rom.
KERNEL void cubic_taps(float t, float taps[TAPS]) {
    taps[0] = t * (-0.5f + t * (1 - 0.5f * t));
    taps[1] = 1 + t * t * (-2.5f + 1.5f * t);
    taps[2] = t * (0.5f + t * (2 - 1.5f * t));
    taps[3] = t * t * (-0.5f + 0.5f * t);
}

KERNEL floats filter_row(const float *row, const float taps[TAPS]) {
    return lanes_load(row) * taps[0] + lanes_load(row + 1) * taps[1] +
           lanes_load(row + 2) * taps[2] + lanes_load(row + 3) * taps[3];
}

// The two cells whose windows cover a pixel are this one and the next, clamped to the grid.
KERNEL int first_covering(int pixel) {
    return (pixel + OVERHANG) / KG_CELL - 1;
}

// The share of the second of those.
KERNEL float second_share(int pixel) {
    return WINDOW[(pixel + OVERHANG) % KG_CELL];
}
