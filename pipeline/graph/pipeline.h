// The inside of a kg_pipeline.
#pragma once

#include "pipeline/api/boundary.h"
#include "pipeline/graph/graph.h"
#include "pipeline/kinegate.h"

enum { KG_PIPELINE_VERSION = 1 }; // Of the YAML.

// What a batch lends to each copy of the pipeline that it runs. Zero for a run on its own.
typedef struct {
    kg_site *site;
    int camera;
    const kg_compute *compute; // Null unless cameras share it.
    int threads;               // This camera's part of those.
    const char *const *merged; // The files that it writes with other cameras. Null-terminated.
} kg_seat;

struct kg_pipeline {
    kg_arena arena;
    kg_logger log; // Hides passwords, and passes the line to the caller's.
    kg_redactor redactor;
    const char *path;
    kg_node *stages;
    kg_node *cameras;      // As in the document. Empty if it has none.
    kg_node *camera_edits; // For a camera's name, a list of flags that are for it alone.
    kg_node *waiting;      // Each --set whose stage a default output may yet bring.
    kg_sink sink;
    kg_seat seat;
    atomic_bool stop;
    atomic_bool stop_copy; // Set with `stop`, for the copy that kg_pipeline_run_each is running.
    atomic_bool *halt; // What a run polls, and sets when it fails: `stop`, unless it is that copy.
    bool has_run;
    kg_summary summary;
    kg_progress totals;
};

// Completes the document, with the default output if it has none, and builds its graph, which the
// caller frees even on failure.
kg_status kg_pipeline_resolve(kg_pipeline *pipeline, kg_graph *graph);

const char *kg_default_video(const char *input, kg_arena *arena);
// Null if it has none.
const char *kg_pipeline_named_input(const kg_pipeline *pipeline);
const char *kg_pipeline_source_option(const kg_pipeline *pipeline, const char *option);
// The name that it was given, or else its input's. It must have an input.
const char *kg_pipeline_camera_name(kg_pipeline *pipeline);

// Applies the settings that were waiting for their stages.
kg_status kg_pipeline_set_waiting(kg_pipeline *pipeline);
// Gives `value` to the stages that `flag` would edit, where they lack its option.
void kg_pipeline_fill(kg_pipeline *pipeline, const char *flag, const char *value);
