// One run of a pipeline: check, open, start, schedule, summarise, close.
#include "pipeline/pipeline.h"

#include "common/clock.h"
#include "config/text.h"
#include "pipeline/compute.h"
#include "pipeline/events.h"
#include "pipeline/paths.h"
#include "pipeline/schedule.h"

typedef struct {
    kg_pipeline *pipeline;
    const kg_run_settings *settings;
    kg_graph graph;
    kg_compute compute;
    kg_clip clip;
} run_state;

static kg_status open_unit(run_state *run, kg_unit *unit) {
    kg_stage *stage = &unit->stage;
    stage->compute = run->compute;
    stage->threads = kg_pool_size(run->compute.pool);
    stage->overwrite = run->settings->overwrite;
    stage->stop = &run->pipeline->stop;
    stage->clip = &run->clip;
    stage->width = run->clip.width;
    stage->height = run->clip.height;
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        kg_input *input = &stage->inputs[i];
        if (!input->type)
            continue;
        const kg_stage *producer = &unit->from[i]->stage;
        input->width = producer->width;
        input->height = producer->height;
        input->info = producer->info;
    }
    kg_product_pool_open(&unit->pool, unit->type, stage);
    unit->opened = true;
    kg_status status = kg_unit_call(unit, unit->type->open);
    if (!stage->width) {
        stage->width = run->clip.width;
        stage->height = run->clip.height;
    }
    return status;
}

static kg_status start_units(kg_graph *graph) {
    kg_status status = kg_paths_prepare(graph);
    int started = 0;
    for (; started < graph->running && !status; started++)
        status = kg_unit_call(graph->order[started], graph->order[started]->type->start);
    for (int i = 0; status && i < started; i++)
        kg_unit_call(graph->order[i], graph->order[i]->type->finish);
    return status;
}

static void close_units(kg_graph *graph) {
    int opened = 0;
    for (; opened < graph->running && graph->order[opened]->opened; opened++)
        kg_product_pool_clear(&graph->order[opened]->pool);
    while (opened--) {
        kg_unit *unit = graph->order[opened];
        kg_product_pool_close(&unit->pool);
        if (unit->type->close)
            unit->type->close(&unit->stage);
        kg_events_free(&unit->emitted);
    }
}

static const char *gather_findings(const kg_graph *graph, kg_arena *arena) {
    const char *findings = "";
    for (int i = 0; i < graph->running; i++) {
        const kg_unit *unit = graph->order[i];
        char text[256] = "";
        if (unit->type->summarise)
            unit->type->summarise(&unit->stage, text, sizeof text);
        if (*text)
            findings = kg_text_format(arena, "%s%s%s", findings, *findings ? ", " : "", text);
    }
    return findings;
}

static void gather_timings(const kg_graph *graph, kg_summary *summary, kg_arena *arena) {
    kg_timing *timings = kg_arena_alloc(arena, graph->running, sizeof *timings);
    for (int i = 0; timings && i < graph->running; i++)
        timings[summary->stage_count++] =
            (kg_timing){graph->order[i]->stage.name, graph->order[i]->cpu_seconds};
    summary->timings = timings;
}

static kg_status run_graph(run_state *run, kg_summary *summary) {
    kg_pipeline *pipeline = run->pipeline;
    kg_graph *graph = &run->graph;
    kg_status status = kg_paths_check(graph, pipeline->path, run->settings->overwrite);
    for (int i = 0; i < graph->running && !status; i++)
        status = open_unit(run, graph->order[i]);
    bool opened = !status;
    if (!status)
        status = start_units(graph);
    if (!status)
        status = kg_schedule_run(graph, run->settings, &pipeline->stop, &summary->progress);
    if (summary->progress.frames) {
        summary->findings = gather_findings(graph, &pipeline->arena);
        gather_timings(graph, summary, &pipeline->arena);
        summary->outputs = kg_paths_describe(graph, &pipeline->arena);
    }
    bool live = run->clip.live || graph->order[0]->stage.seems_live;
    close_units(graph);
    if (opened && status && !summary->progress.frames)
        kg_paths_abandon(graph);
    return status == KG_INTERRUPTED && live ? KG_OK : status;
}

kg_status kg_pipeline_run(kg_pipeline *pipeline, const kg_run_settings *settings,
                          kg_summary *summary) {
    double began = kg_seconds();
    kg_summary result = {.findings = "", .outputs = ""};
    run_state run = {.pipeline = pipeline, .settings = settings};
    kg_status status = kg_pipeline_resolve(pipeline, &run.graph);
    if (!status)
        status = kg_compute_open(&run.compute, settings->threads, settings->cpu, &pipeline->log);
    if (!status)
        status = run_graph(&run, &result);
    kg_compute_close(&run.compute);
    kg_graph_free(&run.graph);
    result.progress.seconds = kg_seconds() - began;
    if (summary)
        *summary = result;
    return status;
}
