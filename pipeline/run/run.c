#include "pipeline/run/run.h"

#include "common/clock.h"
#include "config/text.h"
#include "pipeline/api/compute.h"
#include "pipeline/run/events.h"
#include "pipeline/run/outputs.h"
#include "pipeline/run/paths.h"
#include "pipeline/run/schedule.h"

static kg_status open_vertex(kg_run *run, kg_vertex *vertex) {
    kg_stage *stage = &vertex->stage;
    if (vertex->opened)
        return KG_OK;
    vertex->run = run;
    stage->compute = *run->seat.compute;
    stage->threads = run->seat.threads;
    stage->site = run->seat.site;
    stage->camera = run->seat.camera;
    stage->camera_name = run->name;
    stage->stop = run->pipeline->halt;
    stage->source = &run->source;
    stage->width = run->source.width;
    stage->height = run->source.height;
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        kg_input *input = &vertex->inputs[i];
        if (!input->type)
            continue;
        const kg_stage *producer = &vertex->from[i]->stage;
        input->width = producer->width;
        input->height = producer->height;
        input->info = producer->info;
    }
    kg_product_pool_open(&vertex->pool, vertex->type, stage);
    vertex->events = &run->events;
    vertex->opened = true;
    kg_status status = kg_outputs_open(&run->graph, vertex, run->settings.overwrite);
    if (!status)
        status = kg_vertex_call(vertex, vertex->type->open);
    if (!stage->width) {
        stage->width = run->source.width;
        stage->height = run->source.height;
    }
    return status;
}

static kg_status start_vertex(kg_vertex *vertex) {
    kg_status status = kg_vertex_call(vertex, vertex->type->start);
    if (!status)
        kg_outputs_note_started(vertex);
    return status;
}

static kg_status announce_to(kg_run *run, kg_vertex *vertex, const kg_event_link *events) {
    kg_status status = open_vertex(run, vertex);
    vertex->announced = !status;
    if (!status) // Its outputs stay however the run ends, since they tell of the outage.
        status = kg_vertex_call(vertex, vertex->type->start);
    return status || !vertex->type->event ? status : kg_events_deliver(vertex, events);
}

kg_status kg_announce(kg_stage *source) {
    kg_run *run = ((kg_vertex *)source)->run;
    kg_event_link *events = NULL;
    kg_site_note_signal(source->site, source->camera, false, true);
    kg_events_set_clock(run, 0, kg_seconds());
    kg_events_collect(&events, (kg_vertex *)source);
    kg_status status = KG_OK;
    for (int i = 0; i < run->graph.running && !status; i++)
        if (run->graph.order[i]->type->frameless)
            status = announce_to(run, run->graph.order[i], events);
    kg_events_recycle(&events, &run->events);
    return status;
}

static kg_status take_seat(kg_run *run) {
    kg_pipeline *pipeline = run->pipeline;
    kg_seat *seat = &run->seat;
    *seat = pipeline->seat;
    run->name = kg_pipeline_camera_name(pipeline);
    if (!seat->site)
        seat->site = kg_site_open(1, false, &pipeline->log);
    if (!seat->site || pipeline->arena.failed)
        return kg_out_of_memory(&pipeline->log);
    kg_site_note_start(seat->site, seat->camera, run->name, kg_pipeline_named_input(pipeline));
    if (seat->compute)
        return KG_OK;
    kg_status status =
        kg_compute_open(&run->compute, run->settings.threads, run->settings.cpu, &pipeline->log);
    seat->compute = &run->compute;
    seat->threads = kg_pool_size(run->compute.pool);
    return status;
}

kg_status kg_run_open(kg_run *run) {
    kg_graph *graph = &run->graph;
    const kg_run_settings *settings = &run->settings;
    kg_event_pool_open(graph->events = &run->events);
    kg_status status = take_seat(run);
    if (!status)
        status = kg_paths_check_clashes(graph, run->pipeline->path);
    if (!status)
        status =
            kg_paths_check_outputs(graph, settings->overwrite || graph->order[0]->stage.seems_live);
    for (int i = 0; i < graph->running && !status; i++)
        status = open_vertex(run, graph->order[i]);
    return status;
}

kg_status kg_run_start(kg_run *run) {
    kg_graph *graph = &run->graph;
    kg_status status = KG_OK;
    int started = 0;
    for (; started < graph->running && !status; started++) {
        kg_vertex *vertex = graph->order[started];
        status = vertex->announced ? KG_OK : start_vertex(vertex);
        vertex->announced = false;
    }
    for (int i = 0; status && i < started; i++)
        kg_vertex_call(graph->order[i], graph->order[i]->type->finish);
    return status;
}

static void close_vertices(kg_graph *graph) {
    for (int i = 0; i < graph->running; i++)
        if (graph->order[i]->opened)
            kg_product_pool_clear(&graph->order[i]->pool);
    for (int i = graph->running; i--;) {
        kg_vertex *vertex = graph->order[i];
        if (!vertex->opened)
            continue;
        if (vertex->announced)
            kg_vertex_call(vertex, vertex->type->finish);
        kg_product_pool_close(&vertex->pool);
        if (vertex->type->close)
            vertex->type->close(&vertex->stage);
        kg_events_recycle(&vertex->emitted, graph->events);
    }
}

kg_status kg_run_settle(kg_run *run, kg_status status) {
    return kg_outputs_close(&run->graph, status, run->progress.frames > 0,
                            &run->pipeline->summary.outputs, &run->pipeline->arena);
}

kg_status kg_run_close(kg_run *run, kg_status status) {
    close_vertices(&run->graph);
    if (run->pipeline)
        status = kg_run_settle(run, status);
    if (run->pipeline && !run->pipeline->seat.site)
        kg_site_close(&run->seat.site);
    if (run->graph.events)
        kg_event_pool_close(run->graph.events);
    kg_compute_close(&run->compute);
    kg_graph_free(&run->graph);
    return status;
}

static const char *gather_findings(const kg_graph *graph, kg_arena *arena) {
    const char *findings = "";
    for (int i = 0; i < graph->running; i++) {
        const kg_vertex *vertex = graph->order[i];
        char text[256] = "";
        if (vertex->type->summarise)
            vertex->type->summarise(&vertex->stage, text, sizeof text);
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
        gather_timings(graph, &pipeline->summary, &pipeline->arena);
    }
    return status;
}

void kg_run_again(const kg_stage *stage) {
    ((const kg_vertex *)stage)->run->is_wanted_again = kg_can_run_again(stage);
}

static kg_status run_once(kg_pipeline *pipeline, const kg_run_settings *settings, bool *again) {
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
    bool live = run.source.width ? run.source.live
                                 : run.graph.running && run.graph.order[0]->stage.seems_live;
    status = kg_run_close(&run, status);
    *again = run.is_wanted_again;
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
    kg_status status = KG_OK;
    for (bool again = true; again;)
        status = run_once(pipeline, settings, &again);
    kg_call_leave(&signals);
    return kg_redactor_report(&pipeline->redactor, status);
}
