// Which pages of a TIFF are frames, in the order of time.
#pragma once

#include "io/read/tiff/layout.h"

typedef struct {
    kg_stack_layout layout; // Its sizes are those to choose from.
    kg_labelled_page *pages;
    int count;
    int strays;       // Pages of another size that the file does not call thumbnails.
    bool is_colour;   // Its channels are red, green and blue, and need not be chosen from.
    int axis_as_time; // KG_AXES, unless one stands in for a missing axis of time.
} kg_stack;

// `chosen` counts from 1, and 0 takes the first. `is_alone` says that no other file adds frames.
// Pages that are lost are listed too. Close it after a failure too.
int kg_stack_open(kg_stack *stack, const char *path, const int chosen[KG_AXES], bool is_alone);
void kg_stack_close(kg_stack *stack);
