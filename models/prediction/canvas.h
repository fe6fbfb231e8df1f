// Paints a prediction: each cell is retouched where it lies, then splatted to where it is going.
//
// A cell lands as a 16x16 window that fades towards its edges. Windows are averaged by their
// importance, so that of a near thing hides what it lands on. Each cell also leaves a share of the
// old pixels in place.
#pragma once

#include "models/prediction/observation.h"

#include <math.h>

enum {
    KG_BLURS = 4, // Each blurs the one before, with taps 1, 2, 4 and 8 pixels apart.
    KG_WINDOW = 2 * KG_CELL,
    KG_CANVAS_MARGIN = KG_WINDOW,
};

// What the mapping units decide for a cell. Their order and meaning are part of the model file's
// format.
enum {
    KG_CONTROL_VECTORS, // The share of each vector in its displacement.
    KG_CONTROL_NUDGE_X = KG_CONTROL_VECTORS + KG_VECTORS, // Pixels that the vectors missed.
    KG_CONTROL_NUDGE_Y,
    KG_CONTROL_BLURS,                                // How much of each band to take out.
    KG_CONTROL_CHANGE = KG_CONTROL_BLURS + KG_BLURS, // How much of its last change recurs.
    KG_CONTROL_MEAN_CHANGE,
    KG_CONTROL_IMPORTANCE,
    KG_CONTROL_STAY,
    KG_BASIC_CONTROLS,                   // The rest are for a model with lags.
    KG_CONTROL_LAGS = KG_BASIC_CONTROLS, // How much of the last change recurs at each lag.
    KG_CONTROL_EARLIER_CHANGE = KG_CONTROL_LAGS + KG_LAGS,
    KG_CONTROL_COLUMN_BLURS, // How much more of each band to take out vertically.
    KG_CONTROLS = KG_CONTROL_COLUMN_BLURS + KG_BLURS,
};

// A positive importance from a control. Opposite controls give reciprocal ones.
static inline float kg_importance_of(float control) {
    float root = fabsf(control) + sqrtf(1 + control * control);
    return control < 0 ? 1 / (root * root) : root * root;
}

// This puts the backdrop within a stay's reach, so a cell can leave a blur instead of its pixels.
#define KG_STAY_SCALE 0.01f

static inline float kg_importance_derivative(float control, float importance) {
    return 2 * importance / sqrtf(1 + control * control);
}

typedef struct {
    float x, y;             // Pixels.
    float importance, stay; // The weights of its window, and of the pixels that it leaves.
} kg_splat;

#define KG_RESTING ((kg_splat){.stay = 1})

// Floats with KG_CANVAS_MARGIN more on every side.
typedef struct {
    float *values;
    ptrdiff_t stride;
} kg_sheet;

static inline float *kg_sheet_row(const kg_sheet *sheet, int y) {
    return sheet->values + y * sheet->stride;
}

typedef struct {
    int columns, rows;
    kg_plane source;            // Of whole cells, with a margin.
    kg_plane blurred[KG_BLURS]; // The last shows through where nothing lands.
    // Half way to each of those: blurred only vertically. With basic controls, one row of scratch.
    kg_plane column_blurred[KG_BLURS];
    bool basic; // It is retouched by the basic controls alone.
    kg_sheet retouched;
    kg_splat *splats;
    float *reaches; // How far up or down each row of cells is splatted.
} kg_canvas;

// Rows `top` to `bottom` of a canvas being added up. Row 0 of each sheet is `top`.
typedef struct {
    int top, bottom;
    kg_sheet sum, weight;
    kg_sheet stays; // Two rows of scratch.
} kg_band;

// Check `arena->failed`.
kg_sheet kg_sheet_alloc(kg_arena *arena, int width, int height);
kg_canvas kg_canvas_alloc(kg_arena *arena, int columns, int rows, bool basic);
kg_band kg_band_alloc(kg_arena *arena, int columns, int height);

// Call between setting the splats and painting.
void kg_canvas_find_reaches(const kg_canvas *canvas);

typedef struct {
    // Fills `blurred`, and the margin of `retouched`, from `source`.
    void (*prime)(const kg_canvas *canvas);
    // Fills a cell of `retouched`. A control is `pitch` floats from the next.
    void (*retouch)(const kg_canvas *canvas, const kg_observation *seen, int cell,
                    const float *controls, int pitch, const float correction[KG_CELL_PIXELS]);
    void (*copy_cell)(const kg_canvas *canvas, int cell);
    // Leaves the picture in `sum` and its total weight in `weight`, or else writes it to `pixels`,
    // whose rows have room for a multiple of 16.
    void (*paint)(const kg_canvas *canvas, const kg_band *band, const kg_plane *pixels);
    // Fills the mean squared difference of each cell of one row, and gives the row's sum.
    double (*compare)(const kg_plane *a, const kg_plane *b, int row, float *errors);
} kg_painting_kernels;

const kg_painting_kernels *kg_painting_kernels_for(kg_cpu cpu);

// The backward passes, for training.
typedef struct {
    // `band` covers the canvas, and holds the gradients of the sum and of the weight in their
    // place. Sets the splats' gradients, and adds to those of `retouched`.
    void (*paint)(const kg_canvas *canvas, const kg_band *band, kg_splat *splat_gradients,
                  const kg_sheet *retouched_gradient);
    void (*retouch)(const kg_canvas *canvas, const kg_observation *seen, int cell,
                    const kg_sheet *retouched_gradient, float *control_gradients,
                    float correction_gradient[KG_CELL_PIXELS]);
} kg_painting_gradient_kernels;

const kg_painting_gradient_kernels *kg_painting_gradient_kernels_for(kg_cpu cpu);
