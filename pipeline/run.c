#include "pipeline/run.h"

#include "common/clock.h"
#include "config/text.h"
#include "pipeline/compute.h"
#include "pipeline/events.h"
#include "pipeline/paths.h"
#include "pipeline/schedule.h"

static kg_status open_unit(kg_run *run, kg_unit *unit) {
    kg_stage *stage = &unit->stage;
    if (unit->opened)
        return KG_OK;
    unit->run = run;
    stage->compute = run->compute;
    stage->threads = kg_pool_size(run->compute.pool);
    stage->overwrite = run->settings.overwrite;
    stage->stop = run->pipeline->halt;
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
    unit->events = &run->events;
    unit->opened = true;
    kg_status status = kg_unit_call(unit, unit->type->open);
    if (!stage->width) {
        stage->width = run->clip.width;
        stage->height = run->clip.height;
    }
    return status;
}

static kg_status announce_to(kg_run *run, kg_unit *unit, const kg_event_link *events) {
    kg_status status = open_unit(run, unit);
    unit->announced = !status;
    if (!status)
        status = kg_unit_call(unit, unit->type->start);
    for (; events && !status; events = events->next)
        status = unit->type->event(&unit->stage, &events->record);
    return status;
}

kg_status kg_announce(kg_stage *source) {
    kg_run *run = ((kg_unit *)source)->run;
    kg_event_link *events = NULL;
    kg_events_collect(&events, (kg_unit *)source);
    kg_status status = KG_OK;
    for (int i = 0; i < run->graph.running && !status; i++)
        if (run->graph.order[i]->type->frameless)
            status = announce_to(run, run->graph.order[i], events);
    kg_events_recycle(&events, &run->events);
    return status;
}

kg_status kg_run_open(kg_run *run) {
    kg_graph *graph = &run->graph;
    const kg_run_settings *settings = &run->settings;
    kg_event_pool_open(graph->events = &run->events);
    kg_status status = kg_compute_open(&run->compute, settings->threads, settings->cpu, graph->log);
    if (!status)
        status = kg_paths_check(graph, run->pipeline->path, settings->overwrite);
    for (int i = 0; i < graph->running && !status; i++)
        status = open_unit(run, graph->order[i]);
    return status;
}

kg_status kg_run_start(kg_run *run) {
    kg_graph *graph = &run->graph;
    run->starting = true;
    kg_status status = kg_paths_prepare(graph);
    int started = 0;
    for (; started < graph->running && !status; started++) {
        kg_unit *unit = graph->order[started];
        status = unit->announced ? KG_OK : kg_unit_call(unit, unit->type->start);
        unit->announced = false;
    }
    for (int i = 0; status && i < started; i++)
        kg_unit_call(graph->order[i], graph->order[i]->type->finish);
    return status;
}

static void close_units(kg_graph *graph) {
    for (int i = 0; i < graph->running; i++)
        if (graph->order[i]->opened)
            kg_product_pool_clear(&graph->order[i]->pool);
    for (int i = graph->running; i--;) {
        kg_unit *unit = graph->order[i];
        if (!unit->opened)
            continue;
        if (unit->announced)
            kg_unit_call(unit, unit->type->finish);
        kg_product_pool_close(&unit->pool);
        if (unit->type->close)
            unit->type->close(&unit->stage);
        kg_events_recycle(&unit->emitted, graph->events);
    }
}

void kg_run_close(kg_run *run, kg_status status) {
    close_units(&run->graph);
    if (run->starting && status && !run->progress.frames)
        kg_paths_abandon(&run->graph);
    if (run->graph.events)
        kg_event_pool_close(run->graph.events);
    kg_compute_close(&run->compute);
    kg_graph_free(&run->graph);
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
    const kg_timing **list = kg_arena_alloc(arena, graph->running, sizeof(kg_timing *));
    for (int i = 0; timings && list && i < graph->running; i++) {
        timings[i] = (kg_timing){graph->order[i]->stage.name, graph->order[i]->cpu_seconds};
        list[summary->stage_count++] = &timings[i];
    }
    summary->timings = list;
}

static kg_status move_frames(kg_run *run) {
    kg_pipeline *pipeline = run->pipeline;
    kg_graph *graph = &run->graph;
    kg_schedule *schedule = kg_schedule_make(graph, &run->settings, pipeline->halt);
    kg_status status = schedule ? kg_run_start(run) : kg_out_of_memory(graph->log);
    if (!status)
        status = kg_schedule_run(schedule, &run->progress);
    if (run->progress.frames) {
        pipeline->summary.findings = gather_findings(graph, &pipeline->arena);
        pipeline->summary.outputs = kg_paths_describe(graph, &pipeline->arena);
        gather_timings(graph, &pipeline->summary, &pipeline->arena);
    }
    return status;
}

static kg_status run_once(kg_pipeline *pipeline, const kg_run_settings *settings) {
    double began = kg_seconds();
    pipeline->summary = (kg_summary){.progress = &pipeline->totals, .findings = "", .outputs = ""};
    kg_run run = {.pipeline = pipeline};
    kg_status status = kg_settings_read(&run.settings, settings, &pipeline->log);
    if (!status)
        status = kg_pipeline_resolve(pipeline, &run.graph);
    if (!status)
        status = kg_run_open(&run);
    if (!status)
        status = move_frames(&run);
    bool live = run.clip.live || (run.graph.running && run.graph.order[0]->stage.seems_live);
    kg_run_close(&run, status);
    pipeline->totals = run.progress;
    pipeline->totals.seconds = kg_seconds() - began;
    return status == KG_INTERRUPTED && live ? KG_OK : status;
}

kg_status kg_pipeline_run(kg_pipeline *pipeline, const kg_run_settings *settings,
                          const kg_summary **summary) {
    if (summary)
        *summary = &pipeline->summary;
    if (pipeline->has_run)
        return kg_fail(&pipeline->log, KG_INVALID, "a pipeline runs once; run copies of it");
    pipeline->has_run = true;
    sigset_t signals = kg_call_enter();
    kg_status status = run_once(pipeline, settings);
    kg_call_leave(&signals);
    return status;
}
