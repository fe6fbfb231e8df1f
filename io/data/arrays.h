// Arrays of floats in files. These never replace a file: see destination.h.
#pragma once

#include "common/status.h"

// Middlebury's .flo. `flow` holds u, v for each pixel, row by row. NaN is written as unknown.
kg_status kg_flo_write(const char *path, const float *flow, int width, int height,
                       const kg_logger *log);

// NumPy's .npy, growing along its first axis. The file loads after every append.
typedef struct kg_npy kg_npy;

// `shape` is that of one entry, with up to three axes.
kg_status kg_npy_open(kg_npy **npy, const char *path, const int *shape, int axes,
                      const kg_logger *log);
kg_status kg_npy_append(kg_npy *npy, const float *entries, int count);
// Accepts a null array.
kg_status kg_npy_close(kg_npy **npy);
