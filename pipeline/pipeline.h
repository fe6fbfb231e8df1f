// The inside of a kg_pipeline.
#pragma once

#include "pipeline/boundary.h"
#include "pipeline/graph.h"
#include "pipeline/kinegate.h"

struct kg_pipeline {
    kg_arena arena;
    kg_logger log; // Hides passwords, and passes the line to the caller's.
    kg_redactor redactor;
    const char *path;
    kg_node *stages;
    kg_node *waiting; // Each --set whose stage a default output may yet bring.
    kg_sink sink;
    atomic_bool stop;
    bool has_run;
    kg_summary summary;
    kg_progress totals;
};

// Completes the document, with the default output if it has none, and builds its graph, which the
// caller frees even on failure.
kg_status kg_pipeline_resolve(kg_pipeline *pipeline, kg_graph *graph);

// Applies the settings that were waiting for their stages.
kg_status kg_pipeline_set_waiting(kg_pipeline *pipeline);
// Gives `value` to the stages that `flag` would edit, where they lack its option.
void kg_pipeline_fill(kg_pipeline *pipeline, const char *flag, const char *value);
