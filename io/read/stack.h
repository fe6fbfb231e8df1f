// The pages of one TIFF, in which microscopes save a time series. FFmpeg reads only the first.
#pragma once

#include "io/read/decoder.h"

// Zero-initialise. It must not move while it is open.
typedef struct {
    uint32_t *pages; // Where each one's directory lies in the file.
    int count;
    kg_decoder decoder;
    AVPacket *file;
} kg_stack;

// Whether `path` is a TIFF file of several pages.
bool kg_is_stack(const char *path);
// Reads the whole file into memory. Close it after a failure too.
int kg_stack_open(kg_stack *stack, const char *path);
void kg_stack_close(kg_stack *stack);
int kg_stack_decode(kg_stack *stack, int page, AVFrame *frame);
