#include "pipeline/batch/at_once.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "io/system/wait.h"
#include "pipeline/api/compute.h"

#include <stdlib.h>

// It polls, because a stop comes from a signal handler, which can only set a flag.
static const double POLL_SECONDS = 0.1, QUEUE_POLL_SECONDS = 0.005;
// How long a web server has to show that it sends a file, before the next input starts beside it.
static const double DOUBT_SECONDS = 0.5;
// Before a camera that has failed starts again. Cameras lock out those who keep guessing.
static const double SHORTEST_PAUSE = 5, LONGEST_PAUSE = 300;

typedef enum { QUEUED, RUNNING, PAUSED, OVER } phase;

typedef struct {
    kg_turn turn;
    phase phase;
    pthread_t thread;
    atomic_bool halt, has_returned;
    double since; // When it last started or failed.
    double pause;
} runner;

typedef struct {
    kg_batch *batch;
    runner *runners;
    int count;
    kg_run_settings callers; // With the caller's own `progress`.
    atomic_bool has_live;
    double began;
} supervisor;

static void *run_turn(void *argument) {
    runner *self = argument;
    kg_turn_run(&self->turn);
    self->has_returned = true;
    return NULL;
}

static void start(runner *self) {
    kg_turn *turn = &self->turn;
    self->halt = self->has_returned = false;
    self->since = kg_seconds();
    self->phase = pthread_create(&self->thread, NULL, run_turn, self) ? OVER : RUNNING;
    if (self->phase == RUNNING)
        return;
    turn->listed->status = kg_fail(&turn->batch->pipeline->log, KG_FAILED, "cannot start a thread");
    kg_turn_report(turn, NULL);
}

static void collect(runner *self) {
    pthread_join(self->thread, NULL);
    bool was_brief = kg_seconds() < self->since + LONGEST_PAUSE;
    self->pause = fmin(fmax(was_brief ? 2 * self->pause : 0, SHORTEST_PAUSE), LONGEST_PAUSE);
    self->since = kg_seconds();
    self->phase = self->turn.may_retry && self->turn.listed->status == KG_FAILED ? PAUSED : OVER;
}

typedef struct {
    int running, queued;
    bool has_live, has_file;
    kg_progress total; // Of the live ones.
} census;

static void count_running(census *all, const runner *each) {
    kg_input_kind kind = each->turn.listed->kind;
    kg_health health = kg_site_health(each->turn.batch->seat.site, each->turn.camera);
    bool is_live = kind == KG_INPUT_CAMERA || health.is_live;
    bool is_slow = kind == KG_INPUT_UNSURE && health.state == KG_CAMERA_STARTING &&
                   kg_seconds() > each->since + DOUBT_SECONDS;
    all->running++;
    all->has_live |= is_live;
    all->has_file |= kind == KG_INPUT_FILE || (!is_live && !is_slow);
    all->total.frames += is_live ? health.frames : 0;
    all->total.dropped += is_live ? health.dropped : 0;
}

static census take_census(supervisor *self, bool is_stopped) {
    census all = {0};
    for (runner *each = self->runners; each < self->runners + self->count; each++) {
        if (each->phase == RUNNING && each->has_returned)
            collect(each);
        if (each->phase == RUNNING)
            count_running(&all, each);
        if (is_stopped)
            each->halt = true;
        all.queued += each->phase == QUEUED && !is_stopped;
    }
    return all;
}

// Files keep their order, and go one at a time.
static void start_due(supervisor *self, census all) {
    for (runner *each = self->runners; each < self->runners + self->count; each++) {
        bool is_camera = each->turn.listed->kind == KG_INPUT_CAMERA;
        if (each->phase == QUEUED && (is_camera || !all.has_file)) {
            all.has_file |= !is_camera;
            start(each);
        } else if (each->phase == PAUSED && all.has_live &&
                   kg_seconds() > each->since + each->pause) {
            kg_log(&self->batch->pipeline->log, KG_LOG_INFO, "%s: starting again",
                   each->turn.listed->name);
            start(each);
        }
    }
}

static void tell_progress(supervisor *self, const kg_progress *progress) {
    pthread_mutex_lock(&self->batch->lock);
    self->callers.progress(self->callers.user, progress);
    pthread_mutex_unlock(&self->batch->lock);
}

static void pass_on_progress(void *user, const kg_progress *progress) {
    supervisor *self = user;
    if (!self->has_live)
        tell_progress(self, progress);
}

static void supervise(supervisor *self) {
    for (;;) {
        bool is_stopped = self->batch->pipeline->stop;
        census all = take_census(self, is_stopped);
        if (!all.running && !all.queued)
            return;
        if (!is_stopped)
            start_due(self, all);
        self->has_live = all.has_live;
        all.total.time = all.total.seconds = kg_seconds() - self->began;
        all.total.share = -1;
        if (all.has_live && self->callers.progress)
            tell_progress(self, &all.total);
        kg_wait_until(kg_seconds() + (all.queued ? QUEUE_POLL_SECONDS : POLL_SECONDS), NULL);
    }
}

// Gives how many are certainly cameras.
static int seat_inputs(supervisor *self) {
    kg_batch *batch = self->batch;
    int places = 0, cameras = 0;
    for (int i = 0; i < self->count; i++) {
        kg_listed_input *listed = &batch->list.inputs[i];
        runner *each = &self->runners[i];
        bool has_place = kg_has_own_place(listed);
        int place = has_place ? places++ : kg_site_count(batch->seat.site) - 1;
        each->turn = (kg_turn){batch, listed, place, &each->halt, .may_retry = has_place};
        cameras += has_place && listed->kind == KG_INPUT_CAMERA;
        if (has_place)
            kg_site_note_start(batch->seat.site, place, listed->name, listed->input);
    }
    return cameras;
}

kg_status kg_batch_run_at_once(kg_batch *batch) {
    const kg_logger *log = &batch->pipeline->log;
    supervisor self = {batch, calloc(batch->list.count, sizeof(runner)), batch->list.count,
                       batch->run, .began = kg_seconds()};
    kg_compute compute = {0};
    kg_status status = self.runners
                           ? kg_compute_open(&compute, batch->run.threads, batch->run.cpu, log)
                           : kg_out_of_memory(log);
    if (!status) {
        batch->seat.compute = &compute;
        batch->seat.threads =
            kg_divide_up(kg_pool_size(compute.pool), kg_max(seat_inputs(&self), 1));
        batch->run.progress = self.callers.progress ? pass_on_progress : NULL;
        batch->run.user = &self;
        supervise(&self);
        batch->seat.compute = NULL;
        batch->run = self.callers;
    }
    for (int i = 0; !status && i < self.count; i++)
        if (self.runners[i].phase == PAUSED)
            kg_turn_report(&self.runners[i].turn, NULL);
    kg_compute_close(&compute);
    free(self.runners);
    return status;
}
