// Dense flow between two still images.
#pragma once

#include "pipeline/stages/cfgrbm.h"

// The cfgRBM stage's options under a preset, with no model loaded. Strings live in the arena.
kg_status kg_velocity_preset(kg_velocity_setup *setup, const char *preset, kg_arena *arena,
                             const kg_logger *log);

typedef struct {
    const char *first, *second;
    const char *output; // .flo, .npy, or .png for a picture.
    const char *preset;
    const char *model; // Null for the built-in one.
    bool overwrite;
    kg_compute compute;
} kg_image_flow_request;

kg_status kg_image_flow(const kg_image_flow_request *request, const kg_logger *log);
