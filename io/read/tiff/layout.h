// What a TIFF's description says of its pages: which channel, plane and time each one holds.
#pragma once

#include "io/read/tiff/page.h"

// A stack's axes other than time. A plane is one depth of focus.
enum { KG_CHANNEL, KG_PLANE, KG_AXES };

typedef struct {
    kg_tiff_page page;
    uint32_t width, height;
    bool is_left_out;   // A thumbnail, or a page of another series.
    int place[KG_AXES]; // From 0.
    int64_t time;       // Only its order counts.
} kg_labelled_page;

// Start with sizes and strides of 1, and the size of the pages.
typedef struct {
    uint32_t width, height;
    int samples; // In a pixel, alpha too.
    // Unless pages are labelled one by one, page N is at N / stride % size on each axis.
    int sizes[KG_AXES], strides[KG_AXES];
    bool has_time;
    bool has_plain_slices; // ImageJ's word for the pages of any stack, so they are mostly times.
    bool is_unbroken;      // The pixels follow the first page's, whatever became of their tags.
    bool has_other_files, has_other_series;
    int claimed;     // Pages.
    double interval; // Seconds, or 0.
    kg_pixel_size pixel;
} kg_stack_layout;

// Reads the current directory's resolution, and a description by ImageJ or by Python's tifffile.
void kg_layout_read(kg_stack_layout *layout, kg_tiff *tiff);
void kg_layout_label(const kg_stack_layout *layout, kg_labelled_page *pages, int count);

// For the readers of descriptions. An unknown unit gives 0.
double kg_seconds_of(double count, const char *unit);
kg_pixel_size kg_pixel_size_of(double width, double height, const char *unit);
// Whatever the locale. `fallback` if the text is null or no number.
double kg_number_in(const char *text, double fallback);
// The same, kept from `least` to a number of pages that no file has.
int kg_count_in(const char *text, int least);
