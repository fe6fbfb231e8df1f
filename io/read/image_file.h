// Image files that FFmpeg decodes, which is all but TIFF.
#pragma once

#include "io/system/libav.h"

// The first frame. A file that is cut short is an error, though FFmpeg would make up the rest.
int kg_image_file_decode(const char *path, AVFrame *frame);
// The longer side of any image, TIFF too, from its header. 0 if that cannot be read.
int kg_image_file_side(const char *path);
