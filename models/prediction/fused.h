// The tuned path: the model with whitening and standardising folded in, run on groups of cells.
#pragma once

#include "models/core/filter_bank.h"
#include "models/prediction/model.h"

// Each dense matrix is [outputs][inputs], and a bias is a last input of 1.
typedef struct {
    kg_predictor_sizes sizes;
    int vectors, controls;
    const kg_context *context;
    kg_side_inputs sides[KG_LAYERS];
    kg_vector_factors vector_factors[KG_LAYERS];
    kg_filter_bank patch_filters, change_filters;
    float *first;               // From the factors' products and the context, to the drives.
    float *second_u, *second_v; // From a mapping, and from its change, to factors.
    float *second;              // Like `first`.
    float *second_gating;       // From the second mapping to gates.
    float *second_decoding;     // From gated factors to the change in the first layer's drives.
    float *readout;             // From a mapping to the controls, then the first layer's gates.
    float *corrections;         // [factors][64]: each gated factor's pixels.
} kg_fused;

// The model must outlive the result. Check `arena->failed`.
kg_fused kg_fuse(const kg_predictor_model *model, kg_arena *arena);

// The first layer's mapping for each cell. Cell -1 is all zero.
typedef struct {
    float *values;
    int pitch;
} kg_mappings;

kg_mappings kg_mappings_alloc(kg_arena *arena, const kg_fused *fused, int cells);

typedef struct {
    const kg_fused *fused;
    const kg_observation *seen;
    kg_mappings earlier, latest; // Of the observation before, and to fill for this one.
    int steps;
    float time_scale; // Of each step.
    const kg_canvas *canvas;
    const kg_painting_kernels *painting;
} kg_mapping_job;

typedef struct {
    // Retouches and aims cells `first` to `last`, which are multiples of KG_CELL_GROUP.
    void (*map)(const kg_mapping_job *job, int first, int last);
} kg_mapping_kernels;

const kg_mapping_kernels *kg_mapping_kernels_for(kg_cpu cpu);
