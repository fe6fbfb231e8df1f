// A folder of images, a numbered pattern, or the pages of a TIFF, as frames.
#pragma once

#include "common/status.h"
#include "io/convert/depth.h"
#include "io/read/stack.h"

// Zero-initialise.
typedef struct {
    char **names;   // In natural order: f2 before f10.
    kg_stack stack; // In their place, if it has pages.
    int count, next;
    int missing;     // Images that were left out, each with its reason given.
    double interval; // Seconds between images, where their files say. Otherwise 0.
    kg_depth depth;  // One for all, or they would flicker.
    bool incomplete, has_read;
} kg_image_series;

// A file that exists is never a pattern, whatever its name.
bool kg_is_image_series(const char *input);
// Close it after a failure too.
kg_status kg_image_series_open(kg_image_series *series, const char *input, const kg_logger *log);
void kg_image_series_close(kg_image_series *series);
// Passes over images, to leave at least `warm_up` before the one that is `distance` on.
void kg_image_series_approach(kg_image_series *series, int64_t distance, int warm_up);
// The frame's timestamp is its place in the list. An unreadable image is left out, with a warning.
int kg_image_series_next(kg_image_series *series, AVFrame *frame, const kg_logger *log);
