// A run whose source is the caller's frames, and which moves one frame at a time.
#include "io/read/intake.h"
#include "pipeline/api/results.h"
#include "pipeline/run/events.h"
#include "pipeline/run/run.h"
#include "pipeline/run/schedule.h"
#include "pipeline/stages/analysis/source.h"

#include <stdlib.h>

// A stage fills one product while the last frame's is held.
enum { PRODUCTS_A_STAGE = 2 };

struct kg_analyser {
    kg_run run;
    kg_schedule *schedule; // Null unless the stages have started.
    kg_intake *intake;
    kg_source_settings settings;
    const kg_image *image; // Null ends the stream.
    bool finished, has_rate;
    kg_status status;
    kg_results results;
};

static kg_pixels pixels_of(const kg_image *image) {
    return (kg_pixels){image->planes, image->strides, image->timestamp};
}

static kg_status open_source(kg_stage *stage) {
    const kg_analyser *self = stage->state;
    kg_status status = kg_source_describe(stage, kg_intake_info(self->intake), &self->settings);
    stage->source->is_rate_assumed = !self->has_rate;
    return status;
}

static void make_frame(kg_stage *stage, void *product) {
    ((kg_source_frame *)product)->video.picture =
        kg_picture_alloc(stage->arena, stage->width, stage->height);
}

static kg_status take_frame(kg_stage *stage) {
    const kg_analyser *self = stage->state;
    if (!self->image)
        return KG_END;
    kg_source_frame *product = stage->product;
    kg_pixels pixels = pixels_of(self->image);
    kg_status status = kg_intake_take(self->intake, &pixels, &product->video);
    kg_source_give(stage, self->image->restart);
    return status;
}

static const kg_stage_type PUSHED_SOURCE = {.name = "source",
                                            .product = &kg_source_product,
                                            .open = open_source,
                                            .make_product = make_frame,
                                            .process = take_frame};

static kg_status open_intake(kg_analyser *self, const kg_analyser_settings *given) {
    kg_intake_settings settings = {
        .width = given->width,
        .height = given->height,
        .pixel_format = given->pixel_format ? given->pixel_format : "yuv420p",
        .full_range = given->full_range,
        .bt709 = given->bt709,
        .rate = given->rate != 0 ? given->rate : 25,
        .pixel_aspect = given->pixel_aspect != 0 ? given->pixel_aspect : 1,
        .ticks_per_second = given->ticks_per_second ? given->ticks_per_second : 1000000};
    self->has_rate = given->rate != 0;
    return kg_intake_open(&self->intake, &settings, &self->run.pipeline->log);
}

// The graph is built as for a file, and then its source is exchanged.
static kg_status build_graph(kg_analyser *self) {
    kg_pipeline *pipeline = self->run.pipeline;
    pipeline->sink = (kg_sink){&kg_results_stage, &self->results};
    kg_status status = kg_pipeline_input(pipeline, "frames");
    if (status || (status = kg_pipeline_resolve(pipeline, &self->run.graph)))
        return status;
    kg_vertex *source = self->run.graph.order[0];
    self->settings = *kg_source_settings_of(&source->stage);
    source->type = &PUSHED_SOURCE;
    source->stage.state = self;
    source->stage.seems_live = false;
    source->paths = NULL;
    return KG_OK;
}

static bool reserve(kg_graph *graph) {
    bool reserved = kg_events_reserve(graph->events, KG_RESERVED_EVENTS);
    for (int i = 0; i < graph->running && reserved; i++)
        reserved = kg_product_pool_reserve(&graph->order[i]->pool, PRODUCTS_A_STAGE);
    return reserved;
}

static kg_status start(kg_analyser *self, const kg_analyser_settings *given) {
    kg_run *run = &self->run;
    const kg_logger *log = &run->pipeline->log;
    kg_analyser_settings settings;
    kg_status status = kg_settings_read(&settings, given, log);
    if (status || (status = kg_results_choose(&self->results, settings.give, log)))
        return status;
    run->settings = (kg_run_settings){
        .threads = settings.threads, .cpu = settings.cpu, .overwrite = settings.overwrite};
    if ((status = open_intake(self, &settings)) || (status = build_graph(self)) ||
        (status = kg_run_open(run)))
        return status;
    kg_schedule *schedule = kg_schedule_make(&run->graph, &run->settings, &run->pipeline->stop);
    if (!schedule || !reserve(&run->graph))
        return kg_out_of_memory(log);
    if (!(status = kg_run_start(run)))
        self->schedule = schedule;
    return status;
}

kg_status kg_analyser_open(kg_analyser **analyser, const kg_pipeline *pipeline,
                           const kg_analyser_settings *settings) {
    kg_analyser *self = *analyser = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(&pipeline->log);
    sigset_t signals = kg_call_enter();
    kg_status status = kg_pipeline_copy(&self->run.pipeline, pipeline);
    if (!status)
        status = start(self, settings);
    if ((self->status = status))
        kg_analyser_close(analyser);
    kg_call_leave(&signals);
    return status;
}

// Lets go of the last result, whose frame and time the next has unless it brings a frame.
static kg_status begin_result(kg_results *results, const kg_logger *log) {
    kg_result last = results->filling ? results->filling->result : (kg_result){0};
    kg_counted_release(&results->filling);
    kg_status status = kg_results_begin(results, log);
    if (!status)
        results->filling->result =
            (kg_result){.frame = last.frame, .time = last.time, .unusual = NAN};
    return status;
}

static kg_status advance(kg_analyser *self, const kg_image *image, const kg_result **result) {
    self->image = image;
    self->finished = !image;
    sigset_t signals = kg_call_enter();
    kg_status begun = begin_result(&self->results, &self->run.pipeline->log);
    kg_status status = kg_schedule_advance(self->schedule, &self->run.progress);
    self->status = begun || (status && status != KG_INTERRUPTED) ? KG_FAILED : KG_OK;
    if (self->finished)
        self->status = kg_run_settle(&self->run, self->status);
    kg_call_leave(&signals);
    self->image = NULL;
    status = self->status || self->finished ? self->status : status;
    if (result)
        *result = status ? NULL : &self->results.filling->result;
    return status;
}

static kg_status check_running(const kg_analyser *self, const kg_result **result) {
    if (result)
        *result = NULL;
    if (self->status)
        return kg_fail(&self->run.pipeline->log, KG_FAILED, "the analyser has failed; close it");
    return self->finished
               ? kg_fail(&self->run.pipeline->log, KG_INVALID, "the analyser has finished")
               : KG_OK;
}

kg_status kg_analyser_push(kg_analyser *analyser, const kg_image *given, const kg_result **result) {
    kg_image image;
    kg_status status = check_running(analyser, result);
    if (status || (status = kg_settings_read(&image, given, &analyser->run.pipeline->log)))
        return status;
    if (analyser->run.pipeline->stop)
        return KG_INTERRUPTED;
    kg_pixels pixels = pixels_of(&image);
    status = kg_intake_check(analyser->intake, &pixels);
    return status ? status : advance(analyser, &image, result);
}

kg_status kg_analyser_finish(kg_analyser *analyser, const kg_result **result) {
    kg_status status = check_running(analyser, result);
    return status ? status : advance(analyser, NULL, result);
}

void kg_analyser_stop(kg_analyser *analyser) {
    kg_pipeline_stop(analyser->run.pipeline);
}

void kg_analyser_close(kg_analyser **analyser) {
    kg_analyser *self = *analyser;
    if (!self)
        return;
    if (self->schedule && !self->finished)
        advance(self, NULL, NULL);
    sigset_t signals = kg_call_enter();
    kg_run_close(&self->run, self->status);
    kg_call_leave(&signals);
    kg_intake_close(&self->intake);
    kg_pipeline_close(&self->run.pipeline);
    free(self);
    *analyser = NULL;
}
