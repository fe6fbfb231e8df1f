// The connected pixels of a plane that are above zero.
#pragma once

#include "pipeline/analysis/objects/cues.h"

enum { KG_MOST_BLOBS = 1024 };

typedef struct kg_pixel_run {
    int16_t y, left, right; // `right` is just past its end.
    int root;
    const struct kg_pixel_run *next; // In its blob, from the top down.
} kg_pixel_run;

typedef struct {
    kg_box box;
    int area;
    const kg_pixel_run *runs;
} kg_blob;

typedef struct {
    kg_pixel_run *runs;
    kg_blob *all; // Of any size, at the index of its first run.
    int count;
    kg_blob blobs[KG_MOST_BLOBS]; // Largest first.
    float least_area; // Of an object. It rises above the size of snow or rain, while there is any.
} kg_blobs;

// Check `arena->failed`.
void kg_blobs_alloc(kg_blobs *found, kg_arena *arena, const kg_raster *raster);
// Keeps those with at least a third of `least_area`, since they may be pieces of an object.
void kg_blobs_find(kg_blobs *found, const float *plane, const kg_cues *cues);
// How many of a blob's pixels lie in a box.
int kg_blob_inside(const kg_blob *blob, kg_box box);
