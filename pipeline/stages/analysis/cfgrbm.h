#pragma once

#include "models/velocity/flow.h"
#include "pipeline/stage.h"

#include <string.h>

// The dense flow is null unless a reader wants it. It is NaN at a start or a cut, and 0 for a
// duplicate. With a reference, both flows have that in the place of the previous frame.
typedef struct {
    kg_motion motion;
    kg_flow forward;        // From the previous frame to this one, on the previous frame's pixels.
    kg_flow backward;       // From this frame to the previous one, on this frame's pixels.
    kg_motion displacement; // From the reference, on its cells. With none, its field is null.
} kg_motion_and_flow;

// What the outputs give as the vectors. Other stages take the step from the frame before.
static inline const kg_motion *kg_reported_motion(const kg_motion_and_flow *product) {
    return product->displacement.field.u ? &product->displacement : &product->motion;
}

// A kg_motion_and_flow, which most readers take as the kg_motion that it starts with.
extern const kg_product_type kg_motion_product;
// For `wants`. The cells are measured backwards, so only the forward flow costs another estimate.
enum { KG_WANT_FLOW = 2, KG_WANT_BACKWARD_FLOW = 4, KG_WANT_FLOW_CONFIDENCE = 8 };
// A reader that fits one motion to the whole frame. If all do, a large frame is measured at half
// size.
enum { KG_WANT_ROUGH = 64 };

// As the records show it: the mean vector, weighted by confidence, and the interval. It sets no
// pointer.
kg_vectors_result kg_motion_summary(const kg_motion *motion);

// The stage's options, and the `info` that it gives its readers.
typedef struct {
    const char *model;
    kg_velocity_settings settings;
    kg_velocity_model weights; // Once open.
} kg_velocity_setup;

extern const kg_option kg_velocity_options[];

// For the `plan` of a stage whose model is a file or "builtin".
static inline void kg_will_read_model(kg_stage *stage, const char *model) {
    if (strcmp(model, "builtin") != 0)
        kg_will_read(stage, model);
}
