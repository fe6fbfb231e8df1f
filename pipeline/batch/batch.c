// A pipeline run on many inputs, one after the other.
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/batch/clashes.h"
#include "pipeline/batch/template.h"
#include "pipeline/graph/catalogue.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    kg_pipeline *pipeline;
    kg_batch_settings batch;
    kg_run_settings run;
    const kg_job_plan *plan; // Null for a plain run.
    const char *input;       // The one in hand.
} batch_state;

static bool has_template(const kg_pipeline *pipeline) {
    for (const kg_node *entry = pipeline->stages->first; entry; entry = entry->next) {
        const kg_stage_type *type = kg_entry_type(entry);
        for (const kg_node *option = entry->first; type && option; option = option->next)
            if (!type->product && kg_is_template(option->text))
                return true;
    }
    return false;
}

// Among many inputs, each message must say which it is about.
static void log_with_input(void *user, kg_log_level level, const char *message) {
    const batch_state *state = user;
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, state->input);
    bool names_it = strstr(message, shown);
    kg_log(&state->pipeline->log, level, "%s%s%s", names_it ? "" : shown, names_it ? "" : ": ",
           message);
}

static kg_status run_copy(batch_state *state, kg_pipeline *copy, const kg_clash *clash) {
    kg_pipeline *pipeline = state->pipeline;
    // A failure sets the flag too, so each copy needs it anew, and it must outlive them.
    copy->halt = &pipeline->stop_copy;
    pipeline->stop_copy = false;
    if (pipeline->stop)
        pipeline->stop_copy = true;
    if (state->batch.input_count > 1)
        copy->redactor.caller = (kg_logger){log_with_input, state};
    if (clash->is_redundant) {
        kg_log(&copy->log, KG_LOG_INFO, "skipped: it is named twice, or is another input's output");
        return KG_END;
    }
    if (clash->threatened)
        return kg_fail(&copy->log, KG_INVALID, "%s is an input, and is never overwritten",
                       clash->threatened);
    if (state->plan)
        return kg_job_run(copy, state->plan, state->input, &state->run);
    kg_status status = state->input ? kg_pipeline_input(copy, state->input) : KG_OK;
    return status ? status : kg_pipeline_run(copy, &state->run, NULL);
}

static kg_status run_input(batch_state *state, const char *input, const kg_clash *clash) {
    kg_pipeline *copy;
    state->input = input;
    kg_status status =
        kg_pipeline_copy(&copy, state->plan ? state->plan->pipeline : state->pipeline);
    if (!status)
        status = run_copy(state, copy, clash);
    const kg_summary *summary = copy && copy->has_run ? &copy->summary : NULL;
    if (state->batch.report)
        state->batch.report(state->batch.user, &(kg_outcome){input, status, summary});
    kg_pipeline_close(&copy);
    return status;
}

static kg_status run_inputs(batch_state *state, const char *const *inputs, int count,
                            const kg_clash *clashes) {
    int failed = 0, refused = 0, incomplete = 0;
    for (int i = 0; i < count; i++) {
        kg_status status =
            state->pipeline->stop ? KG_INTERRUPTED : run_input(state, inputs[i], &clashes[i]);
        if (status == KG_INTERRUPTED)
            return status;
        incomplete += status == KG_INCOMPLETE;
        failed += status < 0 && status != KG_INCOMPLETE;
        refused += status == KG_INVALID;
    }
    return refused == count ? KG_INVALID : failed ? KG_FAILED : incomplete ? KG_INCOMPLETE : KG_OK;
}

static kg_status run_planned(batch_state *state, const char *const *inputs, int count) {
    kg_job_plan plan = {0};
    kg_clash *clashes = calloc(count, sizeof *clashes);
    kg_status status = clashes ? kg_job_plan_make(&plan, state->pipeline)
                               : kg_out_of_memory(&state->pipeline->log);
    if (!status)
        status = kg_clashes_find(clashes, &plan, inputs, count);
    state->plan = &plan;
    if (!status)
        status = run_inputs(state, inputs, count, clashes);
    state->plan = NULL;
    kg_job_plan_free(&plan);
    free(clashes);
    return status;
}

kg_status kg_pipeline_run_each(kg_pipeline *pipeline, const kg_batch_settings *batch,
                               const kg_run_settings *settings) {
    batch_state state = {.pipeline = pipeline};
    kg_status status = kg_settings_read(&state.batch, batch, &pipeline->log);
    if (!status)
        status = kg_settings_read(&state.run, settings, &pipeline->log);
    if (status)
        return status;
    state.run.struct_size = sizeof state.run;
    int count = state.batch.input_count;
    const char *only = count > 0 ? state.batch.inputs[0] : kg_pipeline_named_input(pipeline);
    sigset_t signals = kg_call_enter();
    if (count > 1)
        status = run_planned(&state, state.batch.inputs, count);
    else if (only && has_template(pipeline))
        status = run_planned(&state, &only, 1);
    else
        status = run_input(&state, only, &(kg_clash){0});
    kg_call_leave(&signals);
    return status;
}
