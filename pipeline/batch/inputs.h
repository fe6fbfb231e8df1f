// The inputs of a batch, from its settings or the pipeline's `cameras`, each with its name and any
// stages of its own.
#pragma once

#include "pipeline/graph/pipeline.h"

typedef enum {
    KG_INPUT_FILE,
    KG_INPUT_UNSURE, // On a web server, which may be sending a file or a live stream.
    KG_INPUT_CAMERA,
} kg_input_kind;

typedef struct {
    const char *input; // Null if the pipeline has none.
    const char *name;  // Null for a file that was given none.
    bool is_name_given;
    kg_input_kind kind;
    kg_pipeline *own; // With the edits that are for this input alone. Null if there are none.

    // For the batch to fill.
    const struct kg_job_plan *plan; // Null for a plain run.
    bool is_redundant;      // It is named twice, or is what an earlier run made of another input.
    const char *threatened; // An input that one of its outputs would replace, or null.
    kg_status status;
} kg_listed_input;

typedef struct {
    kg_arena arena;
    kg_listed_input *inputs;
    int count; // At least 1.
} kg_input_list;

#define KG_FOR_EACH_INPUT(list, each)                                                              \
    for (kg_listed_input * (each) = (list)->inputs; (each) < (list)->inputs + (list)->count;       \
         (each)++)

// Each of `words` is an input, NAME=INPUT, or the name of one of the pipeline's cameras. With none,
// the pipeline's own inputs are listed. Free the list even on failure.
kg_status kg_input_list_make(kg_input_list *list, kg_pipeline *pipeline, const char *const *words,
                             int word_count);
void kg_input_list_free(kg_input_list *list);
// Gives a copy of the pipeline this input and its name.
kg_status kg_listed_input_apply(const kg_listed_input *listed, kg_pipeline *copy);
