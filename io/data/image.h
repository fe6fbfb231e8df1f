// Still images.
#pragma once

#include "common/plane.h"
#include "common/status.h"
#include "io/video.h"

typedef struct {
    int channel, plane;  // Of a stack, from 1. Its first frame is read.
    kg_pixel_size pixel; // Filled in from the first image that states it.
} kg_image_choice;

// Reads any image that FFmpeg knows, upright, as full-range BT.601. The pixels of an 8-bit grey
// image are the luma, exactly. The picture lives in `arena`.
kg_status kg_image_read(const char *path, kg_arena *arena, kg_picture *picture,
                        const kg_logger *log);
// The same for images that are to be compared, which share one scale if they have over 8 bits.
kg_status kg_images_read(const char *const *paths, int count, kg_image_choice *choice,
                         kg_arena *arena, kg_picture *pictures, const kg_logger *log);

// These write a PNG, and never replace a file: see destination.h.
kg_status kg_png_write_grey(const char *path, const kg_plane *plane, const kg_logger *log);
// Each row of `plane` holds `width` pixels of three bytes.
kg_status kg_png_write_rgb(const char *path, const kg_plane *plane, const kg_logger *log);
kg_status kg_png_write_picture(const char *path, const kg_picture *picture, const kg_logger *log);
// And this a JPEG.
kg_status kg_jpeg_write_picture(const char *path, const kg_picture *picture, const kg_logger *log);
// A JPEG in the arena, shrunk if need be. Null if memory runs out.
const void *kg_jpeg_encode(const kg_picture *picture, int longest_side, kg_arena *arena,
                           size_t *size);

// Shrinks a size that is too large, and keeps its shape.
void kg_fit_within(int *width, int *height, int longest_side);
// Both have the same range and matrix. False if memory runs out.
bool kg_picture_resize(const kg_picture *target, const kg_picture *source);
