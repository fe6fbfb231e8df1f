// A folder of images, a numbered pattern, or the pages of TIFF stacks, as frames.
#pragma once

#include "io/convert/levels.h"
#include "io/read/image_list.h"
#include "io/read/reader.h"
#include "io/read/tiff/layout.h"

typedef struct {
    int file;
    bool is_page; // Of a TIFF that has been listed.
    kg_tiff_page page;
} kg_image_place;

// Zero-initialise.
typedef struct kg_image_series {
    // To open the others of its kind: the channels and planes that there are to choose from, and
    // the choices to make on an axis that has only one. Red, green and blue count as one channel.
    const char *input;
    int sizes[KG_AXES], chosen[KG_AXES];
    kg_image_list files;
    kg_image_place *places; // One for each frame.
    int count, next;
    int missing;     // Frames that were asked for, and could not be read.
    double interval; // Seconds between frames, as the files state it, or 0.
    kg_pixel_size pixel;
    kg_tiff *tiff; // The latest to be read, which is that of `tiff_file`.
    int tiff_file;
    bool has_read;
} kg_image_series;

// A file that exists is never a pattern, whatever its name.
bool kg_is_image_series(const char *input);
// Any single image will do too. KG_INVALID if the settings' channel or plane is needed, or is not
// there. Close it after a failure too.
kg_status kg_image_series_open(kg_image_series *series, const kg_reader_settings *settings,
                               const kg_logger *log);
void kg_image_series_close(kg_image_series *series);

// Any frame, at its own depth.
int kg_image_series_decode(kg_image_series *series, int place, AVFrame *frame);
// Adds some frames from all through the series, since the first may be a dark one.
int kg_image_series_measure(kg_image_series *series, kg_levels *levels);

// Passes over images, to leave at least `warm_up` before the one that is `distance` on.
void kg_image_series_approach(kg_image_series *series, int64_t distance, int warm_up);
// The frame's timestamp is its place. An unreadable image is left out, and counted as missing.
int kg_image_series_next(kg_image_series *series, AVFrame *frame, const kg_logger *log);
