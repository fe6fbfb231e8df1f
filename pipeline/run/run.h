// The life of a pipeline's stages: check, open, start, close.
#pragma once

#include "pipeline/graph/pipeline.h"

// Set `pipeline` and `settings`, zero the rest, and resolve the pipeline into `graph`.
typedef struct kg_run {
    kg_pipeline *pipeline;
    kg_run_settings settings;
    kg_graph graph;
    kg_compute compute; // Its own, unless its seat has one.
    kg_seat seat;       // The pipeline's, or one at a site of its own.
    const char *name;
    _Atomic double epoch; // The time of day at which a live input's time was 0, or else 0.
    kg_source_info source;
    kg_event_pool events;
    kg_progress progress; // For the schedule's totals.
    bool is_wanted_again;
} kg_run;

// Checks the paths and opens the stages, and creates no file.
kg_status kg_run_open(kg_run *run);
// Creates the outputs. After this succeeds, a schedule must finish the stages.
kg_status kg_run_start(kg_run *run);
// Once the stages have finished, puts the outputs in place. Gives `status`, or a failure to do so.
kg_status kg_run_settle(kg_run *run, kg_status status);
// However far it got. A run that failed before its first frame leaves no outputs. It settles too.
kg_status kg_run_close(kg_run *run, kg_status status);
// For the `finish` of the only output: the run starts afresh once it has closed, if it can.
void kg_run_again(const kg_stage *stage);
