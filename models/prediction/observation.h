// All that the predictor knows of one frame. It depends on no weights, so training can keep it.
#pragma once

#include "common/plane.h"
#include "models/core/cpu.h"
#include "models/prediction/factors.h"
#include "models/velocity/field.h"

enum {
    KG_CELL_PIXELS = KG_CELL * KG_CELL,
    KG_CELL_GROUP = 16,       // Arrays over cells are padded to a multiple of this.
    KG_OBSERVED_MARGIN = 32,  // Around the luma's whole cells.
    KG_UNCHANGED_LEVEL = 128, // In `change`.
};

// The vectors that a cell's next displacement is a weighted sum of. Near, mid and wide are
// edge-keeping averages over 3, 7 and 15 cells, each given as its difference from the one before.
enum {
    KG_VELOCITY,
    KG_VELOCITY_NEAR,
    KG_VELOCITY_MID,
    KG_VELOCITY_WIDE,
    KG_FIRST_ORDER_VECTORS,                   // The rest take three frames or more to know.
    KG_ACCELERATION = KG_FIRST_ORDER_VECTORS, // Averaged over the mid range.
    KG_ACCELERATION_OWN,
    KG_ACCELERATION_NEAR,
    KG_ACCELERATION_WIDE,
    KG_ACCELERATION_FRAME,
    KG_ACCELERATION_BEFORE,
    KG_ACCELERATION_OLDER,
    KG_VELOCITY_LATELY,
    KG_VECTORS,
};

enum {
    KG_FIRST_CONTEXT = 23,  // What two frames show: texture, fit, speed, and the flow around.
    KG_SECOND_CONTEXT = 31, // What more frames show: how steady the motion has been.
};

// What is known of each cell. The order and meaning of these, and of the vectors and the context
// above, are part of the model file's format.
enum {
    KG_FEATURE_FIRST_CONTEXT,
    KG_FEATURE_MISMATCH = KG_FEATURE_FIRST_CONTEXT + 3, // log2 of the change's mean square.
    KG_FEATURE_CONFIDENCE = KG_FEATURE_FIRST_CONTEXT + 8,
    // Two runs of the context are fixed products of the cell's vectors.
    KG_FEATURE_FIRST_PRODUCTS = KG_FEATURE_FIRST_CONTEXT + 10,
    KG_FEATURE_FIRST_PRODUCTS_END = KG_FEATURE_FIRST_PRODUCTS + 7,
    KG_FEATURE_SECOND_CONTEXT = KG_FEATURE_FIRST_CONTEXT + KG_FIRST_CONTEXT,
    KG_FEATURE_SECOND_PRODUCTS_END = KG_FEATURE_SECOND_CONTEXT + 18,
    KG_FEATURE_TIME_SCALE = KG_FEATURE_SECOND_CONTEXT + KG_SECOND_CONTEXT - 1,
    KG_FEATURE_VECTORS,                                           // u, then v, of each.
    KG_FEATURE_PATCH_SCALE = KG_FEATURE_VECTORS + 2 * KG_VECTORS, // These normalise contrast.
    KG_FEATURE_CHANGE_SCALE,
    KG_FEATURE_MEAN_CHANGE,
    KG_FEATURES,
};

static inline bool kg_is_vector_product(int feature) {
    return (feature >= KG_FEATURE_FIRST_PRODUCTS && feature < KG_FEATURE_FIRST_PRODUCTS_END) ||
           (feature >= KG_FEATURE_SECOND_CONTEXT && feature < KG_FEATURE_SECOND_PRODUCTS_END);
}

typedef struct {
    int width, height, columns, rows, cells;
    int stride;          // The cells, with padding.
    kg_plane luma;       // Of whole cells, with a margin.
    bool omits_products; // Set it if nothing reads the features that are products of vectors.
    bool has_motion;     // If not, this is a scene's first frame and nothing below is set.
    bool any_active;
    float difference; // The mean square, from the frame before.
    double interval;  // Seconds since the frame before.
    kg_plane change;  // Each cell less what its vector brought from the frame before.
    // Null without lags. The first is [cells][64]: the change that an active cell's content had
    // before.
    uint8_t *earlier_changes;
    float *lag_products; // [stride][KG_LAG_PRODUCTS]
    float *features;     // [stride / KG_CELL_GROUP][KG_FEATURES][KG_CELL_GROUP]
    float *texture;      // The mean squared difference of neighbouring pixels.
    uint8_t *active;     // 0 where so little changed that the cell is simply repeated.
    int32_t *origins;    // The cell that each one's content was in, or -1 if that was not active.
} kg_observation;

// Check `arena->failed`.
kg_observation kg_observation_alloc(kg_arena *arena, int width, int height, bool lags);

// The same feature of the rest of the cell's group follows it.
static inline float *kg_observed(const kg_observation *observation, int feature, int cell) {
    size_t group = (size_t)cell / KG_CELL_GROUP, lane = (size_t)cell % KG_CELL_GROUP;
    return observation->features + (group * KG_FEATURES + feature) * KG_CELL_GROUP + lane;
}

// Averaged over the near range. Axis 0 is across, and 1 down.
static inline float kg_observed_acceleration(const kg_observation *observation, int axis,
                                             int cell) {
    return *kg_observed(observation, KG_FEATURE_VECTORS + 2 * KG_ACCELERATION + axis, cell) +
           *kg_observed(observation, KG_FEATURE_VECTORS + 2 * KG_ACCELERATION_NEAR + axis, cell);
}

static inline uint8_t *kg_cell_corner(const kg_plane *plane, int columns, int cell) {
    return kg_plane_row(plane, cell / columns * KG_CELL) + cell % columns * KG_CELL;
}

// The luma at the frame's own size.
kg_plane kg_observed_picture(const kg_observation *observation);
void kg_observation_keep_luma(const kg_observation *observation, const kg_plane *luma);

// How many of the observation's own intervals make `seconds`.
float kg_time_scale(const kg_observation *observation, double seconds);
// Tells the second layer how long the steps that it is to predict are.
void kg_observation_set_time_scale(const kg_observation *observation, float time_scale);

// Follows each cell's content from frame to frame.
typedef struct kg_observer kg_observer;

// Check `arena->failed`.
kg_observer *kg_observer_alloc(kg_arena *arena, int width, int height, bool lags);
// Begins a scene.
void kg_observe_start(kg_observer *observer, kg_observation *now);
// Fills `now`, which has its luma. `before` is the observer's latest observation.
void kg_observe(kg_observer *observer, const kg_observation *before, const kg_field *field,
                double interval, kg_compute compute, kg_observation *now);
