#include "pipeline/batch/job.h"

#include "config/text.h"
#include "io/system/path.h"
#include "pipeline/batch/fingerprint.h"
#include "pipeline/batch/first_recipe.h"
#include "pipeline/batch/template.h"
#include "pipeline/run/outputs.h"
#include "pipeline/run/paths.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// ---- The plan ----

static kg_status add_targets(kg_job_plan *plan, const kg_vertex *vertex) {
    const kg_logger *log = &plan->pipeline->log;
    const char *beside = NULL;
    int first = plan->target_count;
    for (const kg_path_use *use = vertex->paths; use; use = use->next) {
        const kg_node *option = vertex->entry->first;
        while (option && strcmp(option->text, use->path) != 0)
            option = option->next;
        bool is_numbered = use->use == KG_USE_WRITE_NUMBERED;
        if (is_numbered && kg_path_is_pattern(use->path) && kg_template_is_ambiguous(use->path))
            return kg_fail(log, KG_INVALID, "%s needs a - or a / between a field and its number",
                           use->path);
        if (is_numbered && kg_pattern_check_form(use->path, log))
            return KG_INVALID;
        bool has_segments = use->goes_on && kg_node_find(vertex->entry, "segment");
        if (has_segments) {
            option = kg_node_find(vertex->entry, "path");
            is_numbered = kg_path_is_series(option->text);
        }
        if (is_numbered && !option)
            beside = kg_text_format(&plan->pipeline->arena, "%s", use->path);
        else if (use->use != KG_USE_READ && option)
            plan->targets[plan->target_count++] =
                (kg_target){vertex->entry->key,
                            option->key,
                            option->text,
                            is_numbered ? option->text : NULL,
                            use->goes_on || strstr(option->text, KG_CLOCK_FIELD),
                            has_segments,
                            vertex->type->merges_cameras};
    }
    if (beside)
        plan->targets[first].pattern = beside;
    return KG_OK;
}

// With every connection written down, leaving a finished output out cannot change another.
static kg_status spell_out(kg_pipeline *pipeline, const kg_graph *graph) {
    pipeline->stages = kg_node_make(&pipeline->arena, KG_NODE_MAP, NULL);
    kg_graph_write(graph, pipeline->stages, &pipeline->arena);
    return pipeline->arena.failed ? kg_out_of_memory(&pipeline->log) : KG_OK;
}

kg_status kg_job_plan_make(kg_job_plan *plan, const kg_pipeline *pipeline, bool is_camera) {
    kg_graph graph = {0};
    kg_status status = kg_pipeline_copy(&plan->pipeline, pipeline);
    // With this for a name, the default output is a template too.
    if (!status)
        status = kg_pipeline_input(plan->pipeline, is_camera ? "rtsp://camera/{name}" : "{name}");
    if (!status)
        status = kg_pipeline_resolve(plan->pipeline, &graph);
    size_t uses = 0;
    for (int i = 0; i < graph.running; i++)
        for (const kg_path_use *use = graph.order[i]->paths; use; use = use->next)
            uses++;
    if (!status) {
        kg_arena *arena = &plan->pipeline->arena;
        plan->targets = kg_arena_alloc(arena, uses, sizeof(kg_target));
        plan->listings = kg_arena_alloc(arena, 1, sizeof(kg_listings));
        status = arena->failed ? kg_out_of_memory(graph.log) : KG_OK;
    }
    for (int i = 0; i < graph.running && !status; i++)
        status = add_targets(plan, graph.order[i]);
    if (!status)
        status = spell_out(plan->pipeline, &graph);
    kg_graph_free(&graph);
    return status;
}

void kg_job_plan_free(kg_job_plan *plan) {
    if (plan->listings)
        kg_listings_free(plan->listings);
    kg_pipeline_close(&plan->pipeline);
}

kg_status kg_target_fill(kg_receipt *output, const kg_target *target, const kg_listed_input *listed,
                         kg_arena *arena) {
    const kg_job_plan *plan = listed->plan;
    // With its folder, an input needs no longer name to tell it from the others.
    bool is_named = listed->is_name_given || !strstr(target->template, "{folder}");
    const char *input = listed->input, *name = is_named ? listed->name : NULL;
    kg_destination *to = &output->destination;
    *to = (kg_destination){.listings = plan->listings, .log = &plan->pipeline->log};
    if (target->pattern)
        to->pattern = kg_template_fill(target->pattern, input, name, true, arena);
    to->path = target->pattern == target->template
                   ? to->pattern
                   : kg_template_fill(target->template, input, name, false, arena);
    return kg_destination_locate(to);
}

// ---- One input ----

typedef struct {
    const kg_target *target;
    kg_receipt receipt;
    bool is_kept; // It has a receipt.
    bool is_finished;
} output;

typedef struct {
    kg_pipeline *pipeline;
    const char *input;
    kg_graph graph;
    output *outputs;
    int count;
} job_state;

#define FOR_EACH_OUTPUT(job, each)                                                                 \
    for (output * (each) = (job)->outputs; (each) < (job)->outputs + (job)->count; (each)++)

static void set_path(job_state *job, const kg_target *target, const char *path) {
    kg_node *entry = kg_node_find(job->pipeline->stages, target->stage);
    kg_node_find(entry, target->option)->text = path;
}

static kg_status name_outputs(job_state *job, const kg_listed_input *listed, bool overwrite) {
    const kg_job_plan *plan = listed->plan;
    kg_pipeline *pipeline = job->pipeline;
    job->outputs = kg_arena_alloc(&pipeline->arena, plan->target_count + 1, sizeof(output));
    kg_status status = job->outputs ? KG_OK : kg_out_of_memory(&pipeline->log);
    for (; !status && job->count < plan->target_count; job->count++) {
        output *each = &job->outputs[job->count];
        kg_destination *to = &each->receipt.destination;
        each->target = &plan->targets[job->count];
        status = kg_target_fill(&each->receipt, each->target, listed, &pipeline->arena);
        to->overwrite = overwrite;
        to->log = &pipeline->log;
        set_path(job, each->target, to->path);
    }
    return status ? status : kg_pipeline_resolve(pipeline, &job->graph);
}

// What a camera or a pipe gave cannot be had again, so its outputs are written in place.
static kg_status take_fingerprints(job_state *job) {
    const kg_graph *graph = &job->graph;
    if (graph->order[0]->stage.seems_live ||
        (!kg_path_is_url(job->input) && !kg_is_file_output(job->input)))
        return KG_OK;
    struct stat file;
    if (!kg_path_is_url(job->input) && !kg_path_is_pattern(job->input) && stat(job->input, &file))
        return kg_fail(graph->log, KG_FAILED, "cannot read %s: %s", job->input, strerror(errno));
    uint64_t input = kg_input_fingerprint(job->input);
    bool is_url = kg_path_is_url(job->input);
    uint64_t name = is_url ? input : kg_text_fingerprint(job->input);
    uint64_t first_input = is_url ? kg_url_first_fingerprint(job->input) : input;
    FOR_EACH_OUTPUT(job, each) {
        int place = 0;
        while (strcmp(graph->order[place]->stage.name, each->target->stage) != 0)
            place++;
        each->is_kept = !each->target->goes_on && kg_is_file_output(each->receipt.destination.path);
        if (each->target->has_segments)
            return kg_fail(graph->log, KG_INVALID,
                           "the segments of a file take one input, and no template for their name");
        each->receipt.name = name;
        each->receipt.first_input = first_input;
        each->receipt.input = input;
        each->receipt.recipe =
            kg_vertex_fingerprint(graph, graph->order[place], &job->pipeline->arena);
        uint64_t first = kg_receipt_first_recipe(&each->receipt);
        if (first && kg_is_first_recipe(graph, graph->order[place], first, &job->pipeline->arena))
            each->receipt.first_recipe = first;
    }
    return job->pipeline->arena.failed ? kg_out_of_memory(graph->log) : KG_OK;
}

// KG_END if all are finished.
static kg_status check_outputs(job_state *job) {
    int finished = 0;
    FOR_EACH_OUTPUT(job, each) {
        kg_status status =
            each->is_kept ? kg_receipt_check(&each->receipt, &each->is_finished) : KG_OK;
        if (status)
            return status;
        finished += each->is_finished;
    }
    return finished && finished == job->count ? KG_END : KG_OK;
}

static kg_status lock_outputs(job_state *job) {
    // The run itself will see only the drafts.
    kg_status status = kg_paths_check_clashes(&job->graph, job->pipeline->path);
    FOR_EACH_OUTPUT(job, each) {
        kg_destination *to = &each->receipt.destination;
        if (!status && kg_is_file_output(to->path))
            status =
                each->is_kept ? kg_destination_lock(to) : kg_path_make_folders(to->folder, to->log);
        if (!status && each->is_kept && to->place)
            status = kg_path_check(to->path, true, to->log);
    }
    return status ? status : check_outputs(job); // Another run may have been at them meanwhile.
}

static bool is_stage_finished(const job_state *job, const char *name) {
    bool has_outputs = false;
    FOR_EACH_OUTPUT(job, each) {
        if (strcmp(each->target->stage, name) != 0)
            continue;
        if (!each->is_finished)
            return false;
        has_outputs = true;
    }
    return has_outputs;
}

static void drop_finished_stages(job_state *job) {
    FOR_EACH_OUTPUT(job, each) {
        if (is_stage_finished(job, each->target->stage))
            kg_node_remove(job->pipeline->stages, each->target->stage);
    }
}

static kg_status write_outputs(job_state *job, const kg_run_settings *settings) {
    kg_pipeline *pipeline = job->pipeline;
    kg_status status = KG_OK;
    FOR_EACH_OUTPUT(job, each) {
        if (status || !each->is_kept)
            continue;
        kg_destination *to = &each->receipt.destination;
        status = kg_destination_begin(to);
        set_path(job, each->target, kg_text_format(&pipeline->arena, "%s", to->draft));
    }
    drop_finished_stages(job);
    if (!status)
        status = kg_pipeline_run(pipeline, settings, NULL);
    bool has_whole_input = !status, is_written = !status || status == KG_INCOMPLETE;
    kg_status moved = KG_OK;
    const char *names = "";
    FOR_EACH_OUTPUT(job, each) {
        if (each->is_finished || (each->is_kept && !is_written))
            continue;
        if (each->is_kept && !moved)
            moved = kg_receipt_finish(&each->receipt, has_whole_input);
        names = kg_outputs_append(names, each->receipt.destination.path, &pipeline->arena);
    }
    pipeline->summary.outputs = names;
    return moved ? moved : status;
}

kg_status kg_job_run(kg_pipeline *pipeline, const kg_listed_input *listed,
                     const kg_run_settings *settings) {
    job_state job = {.pipeline = pipeline, .input = listed->input};
    kg_status status = name_outputs(&job, listed, settings->overwrite);
    if (!status)
        status = take_fingerprints(&job);
    if (!status)
        status = check_outputs(&job); // First with no lock, so that skipping writes nothing.
    if (!status)
        status = lock_outputs(&job);
    kg_graph_free(&job.graph);
    if (!status)
        status = write_outputs(&job, settings);
    for (int i = 0; i < job.count; i++)
        kg_receipt_release(&job.outputs[i].receipt);
    return status;
}
