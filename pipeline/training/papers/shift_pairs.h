// Sorokin's data: binary images, each paired with a copy that is shifted sideways.
#pragma once

#include "io/data/idx.h"
#include "pipeline/training/training.h"

typedef struct {
    const char *train, *test;
    int validation, largest_shift, wander;
} kg_shift_data;

extern const kg_option kg_shift_data_options[];

typedef struct {
    kg_idx_images images;
    int largest_shift;
    uint8_t *classes; // Each image's shift, counted from the leftmost.
    int *starts;      // Where the first image of its pair lies.
} kg_shift_pairs;

static inline int kg_shift_classes(const kg_shift_pairs *pairs) {
    return 2 * pairs->largest_shift + 1;
}

static inline int kg_shift_pixels(const kg_shift_pairs *pairs) {
    return pairs->images.width * pairs->images.height;
}

// With `validation`, the scored pairs are the last training images, and `test` is not opened.
kg_status kg_shift_pairs_read(kg_training *training, const kg_shift_data *data, int seed,
                              kg_shift_pairs *taught, kg_shift_pairs *scored);

// x and y have a value for each pixel.
void kg_shift_pair(const kg_shift_pairs *pairs, int index, float *x, float *y);
