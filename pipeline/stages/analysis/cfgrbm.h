#pragma once

#include "models/velocity/velocity.h"
#include "pipeline/stage.h"

#include <string.h>

// A kg_motion.
extern const kg_product_type kg_motion_product;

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
