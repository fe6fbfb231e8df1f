// Makes a program's own pixels into the frames that a reader would give, with no allocation.
#pragma once

#include "common/status.h"
#include "io/video.h"

typedef struct kg_intake kg_intake;

// Every member is given.
typedef struct {
    int width, height;
    const char *pixel_format; // FFmpeg's name.
    bool full_range, bt709;
    double rate, pixel_aspect;
    int ticks_per_second;
    bool luma_only; // For kg_intake_luma, in place of kg_intake_take.
} kg_intake_settings;

// A stride of 0 means rows with no gaps.
typedef struct {
    const uint8_t *const *planes;
    const ptrdiff_t *strides;
    int64_t timestamp;
} kg_pixels;

kg_status kg_intake_open(kg_intake **intake, const kg_intake_settings *settings,
                         const kg_logger *log);
void kg_intake_close(kg_intake **intake);
const kg_video_info *kg_intake_info(const kg_intake *intake);

// KG_INVALID if a plane is missing, or its rows would overlap, or deep pixels are misaligned.
kg_status kg_intake_check(const kg_intake *intake, const kg_pixels *pixels);
// Gives deep pixels, of 16 bits or floats, one scale from these images. Otherwise the first frame
// that is not blank sets it.
void kg_intake_calibrate(kg_intake *intake, const kg_pixels *images, int count);
// Fills a plane from kg_plane_alloc with full-range luma.
kg_status kg_intake_luma(kg_intake *intake, const kg_pixels *pixels, const kg_plane *luma);
// Fills a frame whose picture is from kg_picture_alloc.
kg_status kg_intake_take(kg_intake *intake, const kg_pixels *pixels, kg_video_frame *frame);
