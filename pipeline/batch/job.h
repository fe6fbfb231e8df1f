// One input of many: its outputs' names, and a run of those that are not finished.
#pragma once

#include "pipeline/batch/inputs.h"
#include "pipeline/batch/receipt.h"

// An option that names an output.
typedef struct {
    const char *stage, *option;
    const char *template;
    const char *pattern; // The same if it is numbered, or that of files beside it. May be null.
    bool goes_on;        // Each run adds files of its own, so it has no receipt.
    bool has_segments;
    bool merges; // Several cameras may write it.
} kg_target;

// What inputs with the same stages share.
typedef struct kg_job_plan {
    kg_pipeline *pipeline; // Resolved, with templates for its outputs.
    kg_target *targets;
    int target_count;
    kg_listings *listings;
} kg_job_plan;

// Checks the pipeline, once for all inputs. Free the plan even on failure.
kg_status kg_job_plan_make(kg_job_plan *plan, const kg_pipeline *pipeline, bool is_camera);
void kg_job_plan_free(kg_job_plan *plan);
// Gives `output` the names that a target has for this input, and locates it. Release it later.
kg_status kg_target_fill(kg_receipt *output, const kg_target *target, const kg_listed_input *listed,
                         kg_arena *arena);

// `job` is a copy of the plan's pipeline, with the input in it. Gives KG_END if everything was
// finished already.
kg_status kg_job_run(kg_pipeline *job, const kg_listed_input *listed,
                     const kg_run_settings *settings);
