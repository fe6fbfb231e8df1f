// An ordinary run on a thread of its own, whose last stage hands each result to the caller.
#include "common/clock.h"
#include "common/numbers.h"
#include "config/text.h"
#include "io/system/wait.h"
#include "pipeline/api/results.h"
#include "pipeline/graph/pipeline.h"

#include <math.h>
#include <stdlib.h>

struct kg_puller {
    kg_results results; // First, so that the stage's state is the puller too.
    kg_stage_type stage;
    kg_pipeline *pipeline;
    kg_run_settings settings;
    kg_counted *delayed; // A file's latest frame, which gets the closing events if it is the last.
    kg_counted *given;   // To the caller.
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; // Guards all below.
    pthread_cond_t changed;
    kg_counted *ready;
    bool ended, abandoned;
    kg_status status;
};

// ---- On the run's threads ----

// These two are called with the lock held.
static void hand_over(kg_puller *self, kg_counted **result) {
    kg_counted_release(&self->ready);
    self->ready = *result;
    *result = NULL;
    pthread_cond_broadcast(&self->changed);
}

// The newest frame wins, and no event is lost.
static void supersede(kg_puller *self, kg_counted **newer) {
    for (int i = 0; self->ready && i < self->ready->result.event_count; i++)
        kg_counted_insert_event(*newer, kg_min(i, (*newer)->result.event_count),
                                self->ready->result.events[i]);
    hand_over(self, newer);
}

static kg_status send_delayed(kg_stage *stage) {
    kg_puller *self = stage->state;
    pthread_mutex_lock(&self->lock);
    while (self->delayed && self->ready && !self->abandoned)
        pthread_cond_wait(&self->changed, &self->lock);
    if (self->delayed)
        hand_over(self, &self->delayed);
    pthread_mutex_unlock(&self->lock);
    return KG_OK;
}

static kg_status take_frame(kg_stage *stage) {
    kg_puller *self = stage->state;
    kg_status status = kg_results_stage.process(stage);
    if (status)
        return status;
    if (kg_is_live(stage)) {
        pthread_mutex_lock(&self->lock);
        supersede(self, &self->results.filling);
        status = self->ready->overflow.failed ? KG_FAILED : KG_OK;
        pthread_mutex_unlock(&self->lock);
        return status ? kg_out_of_memory(stage->log) : KG_OK;
    }
    send_delayed(stage);
    self->delayed = self->results.filling;
    self->results.filling = NULL;
    return KG_OK;
}

// No frame may come for long after such an event, so it goes at once.
static kg_status send_event(kg_stage *stage, const kg_stage_event *event) {
    kg_puller *self = stage->state;
    if (kg_results_begin(&self->results, stage->log))
        return KG_FAILED;
    pthread_mutex_lock(&self->lock);
    if (!self->ready) {
        self->results.filling->result.frame = event->frame;
        self->results.filling->result.time = event->time;
        hand_over(self, &self->results.filling);
    }
    kg_status status = kg_results_add_event(stage, self->ready, event);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static kg_status take_event(kg_stage *stage, const kg_stage_event *event) {
    kg_puller *self = stage->state;
    if (stage->frame)
        return kg_results_stage.event(stage, event);
    return self->delayed ? kg_results_add_event(stage, self->delayed, event)
                         : send_event(stage, event);
}

static void *run(void *argument) {
    kg_puller *self = argument;
    kg_status status = kg_pipeline_run(self->pipeline, &self->settings, NULL);
    pthread_mutex_lock(&self->lock);
    self->status = status ? status : KG_END;
    self->ended = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

// ---- On the caller's ----

static kg_status start(kg_puller *self, const kg_puller_settings *given) {
    kg_pipeline *pipeline = self->pipeline;
    kg_puller_settings settings;
    kg_status status = kg_settings_read(&settings, given, &pipeline->log);
    if (status || (status = kg_results_choose(&self->results, settings.give, &pipeline->log)))
        return status;
    const char *cpu = settings.cpu ? kg_text_format(&pipeline->arena, "%s", settings.cpu) : NULL;
    self->settings = (kg_run_settings){sizeof self->settings, .threads = settings.threads,
                                       .cpu = cpu, .overwrite = settings.overwrite};
    self->stage = kg_results_stage;
    self->stage.frameless = true;
    self->stage.event = take_event;
    self->stage.process = take_frame;
    self->stage.finish = send_delayed;
    pipeline->sink = (kg_sink){&self->stage, self};
    self->has_thread = !pthread_create(&self->thread, NULL, run, self);
    return self->has_thread ? KG_OK : kg_fail(&pipeline->log, KG_FAILED, "cannot start a thread");
}

kg_status kg_puller_open(kg_puller **puller, const kg_pipeline *pipeline,
                         const kg_puller_settings *settings) {
    kg_puller *self = *puller = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(&pipeline->log);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    kg_status status = kg_pipeline_copy(&self->pipeline, pipeline);
    if (status || (status = start(self, settings)))
        kg_puller_close(puller);
    return status;
}

bool kg_puller_wait(kg_puller *self, double seconds) {
    const double longest = 1e9;
    double end = kg_seconds() + fmin(fmax(seconds, 0), longest);
    pthread_mutex_lock(&self->lock);
    while (!self->ready && !self->ended && kg_wait_for_signal(&self->changed, &self->lock, end))
        continue;
    bool is_ready = self->ready || self->ended;
    pthread_mutex_unlock(&self->lock);
    return is_ready;
}

kg_status kg_puller_next(kg_puller *self, const kg_result **result) {
    kg_counted_release(&self->given);
    pthread_mutex_lock(&self->lock);
    while (!self->ready && !self->ended)
        pthread_cond_wait(&self->changed, &self->lock);
    self->given = self->ready;
    self->ready = NULL;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    *result = self->given ? &self->given->result : NULL;
    return self->given ? KG_OK : kg_redactor_report(&self->pipeline->redactor, self->status);
}

void kg_puller_stop(kg_puller *self) {
    kg_pipeline_stop(self->pipeline);
}

void kg_puller_close(kg_puller **puller) {
    kg_puller *self = *puller;
    if (!self)
        return;
    if (self->has_thread) {
        kg_puller_stop(self);
        pthread_mutex_lock(&self->lock);
        self->abandoned = true;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        pthread_join(self->thread, NULL);
    }
    kg_counted_release(&self->ready);
    kg_counted_release(&self->given);
    kg_pipeline_close(&self->pipeline);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
    *puller = NULL;
}
