// Motion between two frames: the cfgRBM, applied from the coarsest level of a pyramid to the
// finest.
//
//     kg_velocity_estimate(velocity, &now, &before);
//     kg_velocity_report(velocity, &field);   // Where each cell of `now` is found in `before`.
//     kg_field_negate(&field);                // How far it has moved since.
#pragma once

#include "models/velocity/field.h"
#include "models/velocity/model.h"
#include "models/velocity/pyramid.h"
#include "models/velocity/rating_hooks.h"

typedef struct {
    int finest_level;  // 0 is full size, 1 half, and so on.
    int finest_step;   // Pixels between that level's patches: 4 or 8. Coarser levels use 4.
    int passes;        // Rounds of searching, classifying and smoothing at the finest level.
    int coarse_passes; // Rounds at the next level. Each coarser one has one more, unless the frame
                       // is calm.
    int reach;         // How many cells away a patch looks for a better start.
    int probes;        // Places that a badly matched patch tries.
    int sweeps;        // Steps of smoothing in the last pass. Each other has half as many.
    float smoothness;  // The neighbours' weight against a cell's own answer.
    int dense_level;   // Where the dense field's edges are found: the finest level or the next.
    int choices;       // How many of its neighbours' vectors a patch compares with its own.
    int two_way_level; // The finest level that is also measured backwards, as a check.
    int far_cells;     // Levels with up to this many cells are searched far and wide.
    int fill_level;    // The finest level at which the filler is asked.

} kg_velocity_settings;

static inline kg_fineness kg_fineness_of(const kg_velocity_settings *settings) {
    if (settings->finest_level > 0)
        return KG_REDUCED;
    return settings->finest_step == KG_PATCH ? KG_FULL_SIZE : KG_OVERLAPPING;
}

// For one thread at a time. Results depend only on the two frames, the settings and `compute.cpu`.
typedef struct kg_velocity kg_velocity;

// Lives in the arena. The model and the pool must outlive it. Check `arena->failed`.
kg_velocity *kg_velocity_alloc(kg_arena *arena, const kg_velocity_model *model,
                               const kg_velocity_settings *settings, int width, int height,
                               kg_compute compute);

// For training. The hooks must outlive the estimates, which must run on one thread.
void kg_velocity_set_hooks(kg_velocity *velocity, const kg_rating_hooks *hooks);

// The pyramids must stay as they are until the results below have been taken.
void kg_velocity_estimate(kg_velocity *velocity, const kg_pyramid *first, const kg_pyramid *second);
// The same for content that has travelled far. `start` is a guess at what kg_velocity_report will
// give, such as its answer for an earlier second frame. Only its u and v are read, during the call.
void kg_velocity_estimate_from(kg_velocity *velocity, const kg_pyramid *first,
                               const kg_pyramid *second, const kg_field *start);

// From the first frame to the second, on the first's cells.
void kg_velocity_report(const kg_velocity *velocity, const kg_field *field);
// For calibration: the same, with one of the KG_CONFIDENCE_FEATURES in place of the confidence.
void kg_velocity_confidence_feature(const kg_velocity *velocity, int sign, const kg_field *field);
// The vectors for every pixel: flow[height][width][2].
void kg_velocity_dense(kg_velocity *velocity, float *flow);
// For that flow, confidence[height][width], from 0 to 1. It is low where a vector is doubtful or
// its pixel is hidden in the second frame, and 0 where the pixel leaves the frame.
void kg_velocity_dense_confidence(kg_velocity *velocity, const float *flow, float *confidence);
