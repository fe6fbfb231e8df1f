// The velocity stage's kernels. Each table is defined by the file of its name in models/kernels/.
#pragma once

#include "models/core/cpu.h"
#include "models/velocity/field.h"
#include "models/velocity/grid.h"

typedef struct {
    // From the two rows at `source`, and the ones above and below them.
    void (*halve_row)(uint8_t *target, const uint8_t *source, ptrdiff_t stride, int width);
    void (*sample)(const kg_plane *plane, int x, int y, float values[KG_PATCH_AREA]);
} kg_patch_kernels;

enum { KG_MOST_REACH = 8 };

typedef struct {
    int reach;  // Neighbours this far off offer their vectors, then those at a third of that.
    int probes; // Places to try around a patch that matches badly.
    int turn;   // Changes which places those are.
} kg_search;

typedef struct {
    // Starts a row from the coarser grid, or if that is null from its hint or from rest.
    void (*start_row)(const kg_grid *grid, const kg_grid *coarser, int row);
    // Writes to `next` the starting point that matches best.
    void (*search_row)(const kg_grid *grid, const kg_search *search, int row);
} kg_search_kernels;

// The posterior over the labels, in pixels.
typedef struct {
    float u, v, uu, uv, vv;
} kg_shift_moments;

typedef struct {
    // Classifies each patch whose `next` has left the place last tried, and moves it to the answer.
    void (*classify_rows)(const kg_grid *grid, const kg_folded_cfgrbm *model, int row, int end);
    // One pair of patches alone, to check the kernel and to time it.
    void (*classify_pairs)(const kg_folded_cfgrbm *model, const uint8_t *first,
                           const uint8_t *second, int count, kg_shift_moments *moments);
} kg_classify_kernels;

typedef struct {
    // Enters each cell's `next` in the claims, which start at zero.
    void (*claim_row)(const kg_grid *grid, int row);
    // Copies `flow` to `next`, except that a cell whose claim was beaten keeps the vector there.
    void (*contest_row)(const kg_grid *grid, int row);
} kg_claim_kernels;

typedef struct {
    // Writes to `next` a vector between the cell's own answer and its neighbours `reach` away.
    void (*smooth_row)(const kg_grid *grid, float smoothness, int reach, int row);
} kg_smooth_kernels;

// u, v for each pixel, row by row with no padding.
typedef struct {
    float *values;
    int width, height;
} kg_dense;

enum { KG_MOST_BLENDED = 16 };

// Makes a dense field at the level of `first` and `second`, in tiles of 8x8 pixels.
typedef struct {
    const kg_grid *grid;
    const kg_plane *first, *second;
    float scale; // Their pixels to one of the grid's.
    int spacing; // Their pixels to a cell: 4 or 8.
    int span;    // A tile blends span x span cells: its own, and one more on every side.
    // For each of those cells and each pixel: its bilinear weight, and a wider one.
    _Alignas(64) float tent[KG_MOST_BLENDED][KG_PATCH_AREA], bell[KG_MOST_BLENDED][KG_PATCH_AREA];
    kg_dense target;
} kg_blend;

typedef struct {
    void (*blend_tiles)(const kg_blend *blend, int tile_row);
    // Bilinear, by 2^shift. `scratch` holds two rows of the target, each rounded up to 2^shift.
    void (*enlarge_rows)(const kg_dense *source, const kg_dense *target, int shift, int row,
                         int end, float *scratch);
} kg_dense_kernels;

// What a report gives as `confidence`: the weighted sum of the features, the chance that the vector
// is right, or that chance reduced where the cell's own pixels cannot fix it.
typedef enum { KG_REPORT_EVIDENCE, KG_REPORT_CHANCE, KG_REPORT_CONFIDENCE } kg_report_kind;

typedef struct {
    const kg_grid *grid;            // The finest.
    const kg_plane *first, *second; // At full size.
    const float *weights;           // [KG_CONFIDENCE_FEATURES]
    kg_report_kind kind;
    const kg_field *field;
} kg_report;

typedef struct {
    // Fills a row of the grid's `evidence`. All rows come before any of the field's.
    void (*weigh_row)(const kg_report *report, int row);
    void (*report_row)(const kg_report *report, int row);
} kg_report_kernels;

const kg_patch_kernels *kg_patch_kernels_for(kg_cpu cpu);
const kg_search_kernels *kg_search_kernels_for(kg_cpu cpu);
const kg_classify_kernels *kg_classify_kernels_for(kg_cpu cpu);
const kg_claim_kernels *kg_claim_kernels_for(kg_cpu cpu);
const kg_smooth_kernels *kg_smooth_kernels_for(kg_cpu cpu);
const kg_dense_kernels *kg_dense_kernels_for(kg_cpu cpu);
const kg_report_kernels *kg_report_kernels_for(kg_cpu cpu);
