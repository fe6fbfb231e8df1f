// Deinterlacing, rotation and mirroring, by libavfilter.
#pragma once

#include "io/convert/scaler.h"

// What makes a frame upright: first rows become columns, then the flips. Ints, so that plans can
// be compared as bytes.
typedef struct {
    int deinterlace, transpose, flip_x, flip_y;
} kg_filter_plan;

// Zero-initialise.
typedef struct {
    struct AVFilterGraph *graph;
    struct AVFilterContext *source, *sink;
    kg_layout layout;
    kg_filter_plan plan;
} kg_filters;

// Adds what the frame needs. A plan only grows, because some streams mark only some frames.
void kg_filter_plan_update(kg_filter_plan *plan, const AVFrame *frame);

// Marks the frame with one of EXIF's and TIFF's orientations, from 1 to 8.
int kg_set_orientation(AVFrame *frame, int orientation);

int kg_filters_open(kg_filters *filters, const AVFrame *frame, const kg_filter_plan *plan);
void kg_filters_close(kg_filters *filters);
// Takes the frame's contents. Null gives up the frame that deinterlacing holds back.
int kg_filters_send(kg_filters *filters, AVFrame *frame);
// Gives AVERROR(EAGAIN) or AVERROR_EOF when there is none.
int kg_filters_receive(kg_filters *filters, AVFrame *frame);
