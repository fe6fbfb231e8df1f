// The pixels of one page of a TIFF file, by libtiff.
#pragma once

#include "io/system/libav.h"

typedef struct tiff kg_tiff; // libtiff's TIFF.

typedef struct {
    uint64_t directory; // Where its tags lie in the file. 0 if they are lost.
    int repeat;         // ImageJ describes a large stack once, and stores its pages end to end.
    int sample;         // Which of a pixel's samples is wanted, from 1. 0 is all.
} kg_tiff_page;

// By the file's first bytes.
bool kg_is_tiff(const char *path);
// It is then at its first directory.
int kg_tiff_open(kg_tiff **tiff, const char *path);
// A new file to write. One of over 4 GB must be big.
int kg_tiff_create(kg_tiff **tiff, const char *path, bool is_big);
void kg_tiff_close(kg_tiff **tiff);

// Gives grey or RGB at the page's own depth: 8 bits, 16 bits or floats. Signed integers of up to 16
// bits are offset, so that the lowest is 0.
int kg_tiff_decode(kg_tiff *tiff, const kg_tiff_page *page, AVFrame *frame);

// These describe the current directory. Alpha is not counted as a sample.
int kg_tiff_samples(kg_tiff *tiff);
bool kg_tiff_is_colour(kg_tiff *tiff);
// The bytes of its pixels, or 0 if they are compressed or tiled.
int64_t kg_tiff_plain_size(kg_tiff *tiff);
// Empty if it has none. Valid until the directory changes.
const char *kg_tiff_description(kg_tiff *tiff);
