// Follows one point. The cells' vectors say where to look, and the place is then measured against
// how the point first looked, so that errors do not add up.
#pragma once

#include "models/velocity/field.h"
#include "models/velocity/pyramid.h"
#include "pipeline/analysis/displacement/subset.h"

typedef struct {
    kg_point place; // While it is hidden, where it is expected.
    bool visible;
    float confidence;
} kg_sighting;

// What all points need of a frame.
typedef struct {
    kg_subset_frame subsets;
    const kg_pyramid *pyramid;
    const kg_field *field; // Null at a start or a cut.
    kg_point drift;        // The median vector, which is mostly the camera's.
} kg_point_frame;

typedef struct {
    kg_point place, velocity;
} kg_course;

enum { KG_LIKENESS = KG_SUBSET / 2 };

typedef struct {
    kg_subset first, recent; // The second is taken once its look has changed.
    kg_subset latest;        // In the frame before, if it was visible there.
    bool has_recent;
    uint8_t likeness[KG_LIKENESS][KG_LIKENESS]; // Its last clear look at half size, to search with.
    kg_point likeness_place;                    // Of the point in that, in full pixels.
    kg_warp warp;
    kg_point velocity; // Pixels a frame, against the drift.
    kg_course steady;  // Without any doubtful jump, such as a passer-by gives it before hiding it.
    float misfit;
    float constancy; // Above 0 if its look has mostly stayed the same.
    int hidden;      // Frames.
} kg_follower;

kg_point_frame kg_point_frame_of(const kg_pyramid *pyramid, const kg_motion *motion,
                                 const kg_velocity_model *model, kg_cpu cpu);
kg_sighting kg_follower_start(kg_follower *follower, const kg_point_frame *frame, kg_point place);
kg_sighting kg_follower_step(kg_follower *follower, const kg_point_frame *frame);
