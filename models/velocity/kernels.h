// The velocity stage's kernels. Each table is defined by the file of its name in models/kernels/.
#pragma once

#include "models/core/cpu.h"
#include "models/velocity/field.h"
#include "models/velocity/grid.h"
#include "models/velocity/rating_hooks.h"

typedef struct {
    // From the two rows at `source`, and the ones above and below them.
    void (*halve_row)(uint8_t *target, const uint8_t *source, ptrdiff_t stride, int width);
    void (*sample)(const kg_plane *plane, int x, int y, float values[KG_PATCH_AREA]);
} kg_patch_kernels;

enum { KG_MOST_REACH = 8 };

// One round of searching, classifying, judging and smoothing.
typedef struct {
    const kg_velocity_model *model;
    const kg_rating_hooks *hooks; // Usually null.
    int number;                   // From 0 at each level.
    int reach;      // Neighbours offer their vectors from 1, 2, 4 and 8 cells away, up to this.
    int choices;    // How many of those are rated.
    float sure;     // A start that is this likely to be right is not challenged.
    float faintest; // Nor is one whose patch has less variance.
    bool grainy; // The frame is all fine grain, such as particles, among which chance matches are
                 // common.
    bool overlapping; // This level is one of the two finest, and their patches overlap.
    int probes;       // Places to try around a patch that matches badly.
} kg_pass;

typedef struct {
    // Starts a row from the coarser grid, or if there is none from its hint or from rest.
    void (*start_row)(const kg_grid *grid, int row);
    void (*slope_row)(const kg_grid *grid, int row);
} kg_start_kernels;

typedef struct {
    // Writes to `start` and `next` the offer that is rated best.
    void (*search_row)(const kg_grid *grid, const kg_pass *pass, int row);
} kg_search_kernels;

enum { KG_DESCRIPTOR_PLANES = 5, KG_DESCRIPTOR_MARGIN = 2, KG_DESCRIPTOR_RUN = 32 };

// What a level looks like around every other pixel: how much it brightens in each of four
// directions, and its tone. A place's descriptor is those at 3x3 places, KG_DESCRIPTOR_MARGIN
// apart.
typedef struct {
    int columns, rows, stride, size; // `size` floats lie between planes.
    float *planes;
    float *lengths; // Half of each descriptor's square.
    float *scratch; // KG_DESCRIPTOR_PLANES planes.
} kg_descriptors;

typedef struct {
    // Tones are taken times `gain`, plus `offset`.
    void (*describe)(const kg_descriptors *target, const kg_plane *level, float gain, float offset);
    // Hints at the likest place in the second frame, for each cell that is in doubt.
    void (*match_row)(const kg_grid *grid, const kg_descriptors *first,
                      const kg_descriptors *second, int row);
} kg_match_kernels;

// The posterior over the labels, in pixels.
typedef struct {
    float u, v, uu, uv, vv;
} kg_shift_moments;

typedef struct {
    // Classifies each patch that is bent, or whose `next` has left the place last tried, and moves
    // it to the answer.
    void (*classify_rows)(const kg_grid *grid, const kg_folded_cfgrbm *model, int row, int end);
    // One pair of patches alone, to check the kernel and to time it.
    void (*classify_pairs)(const kg_folded_cfgrbm *model, const uint8_t *first,
                           const uint8_t *second, int count, kg_shift_moments *moments);
} kg_classify_kernels;

typedef struct {
    // Enters each cell's `next` in the claims, which start at zero.
    void (*claim_row)(const kg_grid *grid, int row);
    // Rates each answer, and writes it to `next`, or else the start if it is not believed.
    void (*judge_row)(const kg_grid *grid, const kg_pass *pass, int row);
} kg_judge_kernels;

typedef struct {
    // Writes to `next` a vector between the cell's own answer and its neighbours `reach` away.
    void (*smooth_row)(const kg_grid *grid, float smoothness, int reach, int row);
} kg_smooth_kernels;

typedef struct {
    // In this order. The filters may be repeated.
    void (*lend_row)(const kg_grid *grid, int row);
    void (*filter_rows)(const kg_grid *grid, int row, int end);
    void (*filter_columns)(const kg_grid *grid, int column, int end);
    void (*fill_row)(const kg_grid *grid, int row);
} kg_fill_kernels;

typedef struct {
    // Refits the grid's dominant motion to its trusted cells, and finds what is usual among them.
    void (*fit)(kg_grid *grid);
} kg_dominant_kernels;

// `rays` has room for KG_RAYS * KG_RAY_PLANES of a grid's arrays, and for a margin.
enum { KG_RAYS = KG_FILL_OFFERS - 2, KG_RAY_PLANES = 13 };

typedef struct {
    // Finds what each cell sees in one direction. All come before any row is borrowed for.
    void (*trace)(const kg_grid *grid, float *rays, int direction);
    void (*borrow_row)(const kg_grid *grid, const kg_pass *pass, const float *rays, int row);
} kg_ray_kernels;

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
    // For each column of those cells, its linear weight times `scale` in u and v along a row.
    _Alignas(64) float tent[4][2 * KG_PATCH];
    float bell[KG_MOST_BLENDED][KG_PATCH_AREA]; // For each cell and pixel, a wider weight.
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
const kg_start_kernels *kg_start_kernels_for(kg_cpu cpu);
const kg_match_kernels *kg_match_kernels_for(kg_cpu cpu);
const kg_judge_kernels *kg_judge_kernels_for(kg_cpu cpu);
const kg_fill_kernels *kg_fill_kernels_for(kg_cpu cpu);
const kg_dominant_kernels *kg_dominant_kernels_for(kg_cpu cpu);
const kg_ray_kernels *kg_ray_kernels_for(kg_cpu cpu);
const kg_smooth_kernels *kg_smooth_kernels_for(kg_cpu cpu);
const kg_dense_kernels *kg_dense_kernels_for(kg_cpu cpu);
const kg_report_kernels *kg_report_kernels_for(kg_cpu cpu);
