// libswscale, told the range and the matrix that it would otherwise ignore.
#pragma once

#include "io/system/libav.h"

typedef struct {
    int width, height, format, full_range, matrix;
} kg_layout;

// Zero-initialise.
typedef struct {
    struct SwsContext *context;
    kg_layout from, to;
} kg_scaler;

// Equal layouts need no conversion.
kg_layout kg_layout_of(const AVFrame *frame);
bool kg_layouts_equal(const kg_layout *first, const kg_layout *second);
bool kg_is_rgb(const AVFrame *frame);

// Gives a new frame in the layout `to`.
int kg_scale(kg_scaler *scaler, const AVFrame *source, const kg_layout *to, AVFrame **target);
// The same in two steps, of which the second allocates nothing.
int kg_scaler_prepare(kg_scaler *scaler, const AVFrame *source, const kg_layout *to);
int kg_scale_into(kg_scaler *scaler, const AVFrame *source, const AVFrame *target);
void kg_scaler_close(kg_scaler *scaler);
