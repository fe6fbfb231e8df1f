// A ring of slots is the one queue. The source fills a slot, each stage takes the slots in order as
// its inputs become ready, and a slot is free again when every stage has passed it. So a full ring
// holds a file back, and makes a live input drop frames.
//
// Workers take whichever stage has the oldest slot, which keeps few frames in memory. What a stage
// is given never depends on timing, so neither does the data.
#include "pipeline/run/schedule.h"

#include "common/clock.h"
#include "common/numbers.h"
#include "io/system/ffmpeg_log.h"
#include "pipeline/run/events.h"
#include "pipeline/run/outputs.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SLOTS = 8, LIVE_SLOTS = 3 };
static const double PROGRESS_SECONDS = 0.2;

typedef struct {
    const void *products[KG_MOST_STAGES]; // The first is null in a slot that only carries events.
    kg_event_link *events[KG_MOST_STAGES];
    uint64_t passed; // A bit for each vertex.
    bool wanted;     // By an output that had not ended.
    bool last;       // The stages finish.
} slot;

typedef struct kg_schedule {
    kg_graph *graph;
    const kg_run_settings *settings;
    atomic_bool *stop;
    bool live;
    int workers, depth;
    uint64_t readers[KG_MOST_STAGES]; // Of each vertex's product.

    pthread_mutex_t lock; // Guards all below, except a slot's entries for a busy vertex.
    pthread_cond_t changed;
    slot slots[MOST_SLOTS];
    int64_t done[KG_MOST_STAGES], retired;
    uint64_t busy, failed;
    uint64_t open_outputs;     // That still want frames.
    const void *waiting_frame; // From the source, until a slot is free.
    kg_event_link *waiting_events;
    bool input_ended, last_admitted, reporting;
    kg_status status;
    kg_progress progress;
    double began, reported;
} schedule;

static uint64_t bit(int index) {
    return (uint64_t)1 << index;
}

static slot *slot_at(schedule *run, int64_t number) {
    return &run->slots[number % run->depth];
}

static bool has_room(const schedule *run) {
    return run->done[0] - run->retired < run->depth;
}

static bool is_over(const schedule *run) {
    return run->last_admitted && run->retired == run->done[0];
}

static void note_failure(schedule *run, kg_status status) {
    if (run->status == KG_OK || run->status == KG_INTERRUPTED || run->status == KG_INCOMPLETE)
        run->status = status;
    *run->stop = true;
}

static double thread_seconds(void) {
    return kg_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

kg_status kg_vertex_call(kg_vertex *vertex, kg_status (*hook)(kg_stage *stage)) {
    kg_write_policy *outer = kg_write_policy_set(&vertex->writing);
    kg_status status = hook ? hook(&vertex->stage) : KG_OK;
    kg_write_policy_set(outer);
    if (status >= 0 && vertex->arena.failed)
        return kg_out_of_memory(vertex->stage.log);
    return kg_events_check(vertex) ? KG_FAILED : status;
}

static kg_status process(kg_vertex *vertex, const void **product) {
    kg_stage *stage = &vertex->stage;
    *product = stage->product = vertex->type->product ? kg_product_take(&vertex->pool) : NULL;
    if (vertex->type->product && !*product)
        return kg_out_of_memory(stage->log);
    stage->no_frame = false;
    kg_status status = kg_vertex_call(vertex, vertex->type->process);
    if (status || stage->no_frame)
        kg_hold(product, NULL);
    stage->product = NULL;
    return status;
}

// ---- The source ----

static void admit(schedule *run) {
    while (has_room(run) && !run->last_admitted &&
           (run->waiting_frame || run->waiting_events || run->input_ended)) {
        slot *next = slot_at(run, run->done[0]++);
        next->products[0] = run->waiting_frame;
        next->events[0] = run->waiting_events;
        next->last = run->last_admitted = !run->waiting_frame && !run->waiting_events;
        next->passed = bit(0);
        next->wanted = false;
        run->waiting_frame = NULL;
        run->waiting_events = NULL;
    }
}

// The newest frame wins. So does news with no frame, or events would come out of order.
static void offer(schedule *run, kg_frame *frame) {
    kg_vertex *source = run->graph->order[0];
    const kg_frame *older = run->waiting_frame;
    if (older && (frame || (source->emitted && !run->input_ended))) {
        if (frame)
            frame->restart |= older->restart;
        kg_hold(&run->waiting_frame, NULL);
        run->progress.dropped++;
    }
    if (frame) {
        run->waiting_frame = frame;
        source->latest_frame = frame->number;
        source->latest_time = frame->time;
    }
    kg_events_collect(&run->waiting_events, source);
    admit(run);
}

// No frame means an outage.
static void note_arrival(const schedule *run, const kg_frame *frame) {
    kg_vertex *source = run->graph->order[0];
    kg_site_note_signal(source->stage.site, source->stage.camera, frame, run->live);
    if (frame && run->live)
        kg_events_set_clock(source->run, frame->time, frame->arrival);
    if (frame)
        kg_outputs_tell_news(run->graph, frame);
}

// This and run_stage are entered and left with the lock held.
static void run_source(schedule *run) {
    kg_vertex *source = run->graph->order[0];
    pthread_mutex_unlock(&run->lock);
    const void *frame = NULL;
    double before = thread_seconds();
    kg_status status = *run->stop ? KG_INTERRUPTED : process(source, &frame);
    if (!status)
        note_arrival(run, frame);
    kg_status finished = status ? kg_vertex_call(source, source->type->finish) : KG_OK;
    source->cpu_seconds += thread_seconds() - before;
    pthread_mutex_lock(&run->lock);
    if (status < 0 && !run->status)
        run->status = status;
    if (finished < 0)
        note_failure(run, finished);
    run->input_ended = status != KG_OK;
    offer(run, (kg_frame *)frame);
}

static void *read_live(void *argument) {
    schedule *run = argument;
    kg_ffmpeg_log_own_thread();
    pthread_mutex_lock(&run->lock);
    while (!run->input_ended) {
        run_source(run);
        pthread_cond_broadcast(&run->changed);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

// ---- The other stages ----

static kg_status deliver_events(const schedule *run, kg_vertex *vertex, const slot *at) {
    kg_status status = KG_OK;
    for (int i = 0; vertex->type->event && i < run->graph->running && !status; i++)
        if (vertex->awaited & bit(i))
            status = kg_events_deliver(vertex, at->events[i]);
    return status;
}

// False if a producer has failed, and so has nothing for this frame.
static bool gather_inputs(kg_vertex *vertex, const slot *at) {
    bool has_all = true;
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        kg_input *input = &vertex->inputs[i];
        input->product = input->type ? at->products[vertex->from[i]->place] : NULL;
        has_all &= !input->type || input->product;
    }
    return has_all;
}

static kg_status take_slot(const schedule *run, kg_vertex *vertex, slot *at, bool idle) {
    const kg_frame *frame = vertex->stage.frame = at->products[0];
    bool is_margin = frame && frame->is_margin;
    idle |= is_margin && !vertex->stage.history;
    if (frame && !is_margin) {
        vertex->latest_frame = frame->number;
        vertex->latest_time = frame->time;
    }
    bool has_inputs = gather_inputs(vertex, at);
    kg_status status = idle ? KG_OK : deliver_events(run, vertex, at);
    if (frame && !idle && !status && has_inputs)
        status = process(vertex, &at->products[vertex->place]);
    if (at->last) {
        kg_status finished = kg_vertex_call(vertex, vertex->type->finish);
        status = status < 0 ? status : finished;
    }
    if (is_margin)
        kg_events_recycle(&vertex->emitted, run->graph->events);
    kg_events_collect(&at->events[vertex->place], vertex);
    return status;
}

static void count_frame(schedule *run, const kg_frame *frame) {
    const kg_stage *first = &run->graph->order[0]->stage;
    const kg_source_info *source = first->source;
    bool has_end = !source->live && source->end > source->start;
    if (frame->is_margin)
        return;
    run->progress.frames++;
    run->progress.time = frame->time;
    kg_site_note_frames(first->site, first->camera, run->progress.frames, run->progress.dropped);
    run->progress.share =
        has_end ? fmin(fmax((frame->time - source->start) / (source->end - source->start), 0), 1)
                : -1;
}

static void release_products(schedule *run, slot *at) {
    for (int i = 1; i < run->graph->running; i++)
        if (at->passed & bit(i) && !(run->readers[i] & ~at->passed))
            kg_hold(&at->products[i], NULL);
    if (__builtin_popcountll(at->passed) < run->graph->running)
        return;
    if (at->products[0] && at->wanted && !run->failed)
        count_frame(run, at->products[0]);
    kg_hold(&at->products[0], NULL);
    for (int i = 0; i < run->graph->running; i++)
        kg_events_recycle(&at->events[i], run->graph->events);
    run->retired++;
    admit(run);
}

static void run_stage(schedule *run, int index) {
    slot *at = slot_at(run, run->done[index]);
    bool ended = run->graph->order[index]->stage.is_output && !(run->open_outputs & bit(index));
    bool idle = ended || run->failed & bit(index);
    pthread_mutex_unlock(&run->lock);
    double before = thread_seconds();
    kg_status status = take_slot(run, run->graph->order[index], at, idle);
    run->graph->order[index]->cpu_seconds += thread_seconds() - before;
    pthread_mutex_lock(&run->lock);
    if (status < 0) {
        run->failed |= bit(index);
        note_failure(run, status);
    }
    at->wanted |= (run->open_outputs & bit(index)) != 0;
    if (status == KG_END)
        run->open_outputs &= ~bit(index);
    if (!run->open_outputs)
        *run->stop = true;
    run->done[index]++;
    at->passed |= bit(index);
    release_products(run, at);
}

// ---- Workers ----

static bool is_ready(schedule *run, int index) {
    if (run->busy & bit(index))
        return false;
    if (index == 0)
        return !run->live && !run->input_ended && has_room(run);
    return run->done[index] < run->done[0] &&
           !(run->graph->order[index]->awaited & ~slot_at(run, run->done[index])->passed);
}

// Among stages at the same slot, an output goes first: someone may be waiting for it.
static int choose(schedule *run, int *ready) {
    int best = -1;
    for (int i = 0; i < run->graph->running; i++) {
        if (!is_ready(run, i))
            continue;
        ++*ready;
        if (best < 0 || run->done[i] < run->done[best] ||
            (run->done[i] == run->done[best] && run->graph->order[i]->stage.is_output))
            best = i;
    }
    return best;
}

static void report(schedule *run) {
    double now = kg_seconds();
    if (!run->settings->progress || run->reporting || now < run->reported + PROGRESS_SECONDS)
        return;
    kg_progress progress = run->progress;
    progress.seconds = now - run->began;
    run->reported = now;
    run->reporting = true;
    pthread_mutex_unlock(&run->lock);
    run->settings->progress(run->settings->user, &progress);
    pthread_mutex_lock(&run->lock);
    run->reporting = false;
}

static void *work(void *argument) {
    schedule *run = argument;
    kg_ffmpeg_log_own_thread();
    pthread_mutex_lock(&run->lock);
    while (!is_over(run)) {
        int ready = 0, index = choose(run, &ready);
        if (!ready) {
            pthread_cond_wait(&run->changed, &run->lock);
            continue;
        }
        if (ready > 1)
            pthread_cond_signal(&run->changed);
        run->busy |= bit(index);
        if (index)
            run_stage(run, index);
        else
            run_source(run);
        run->busy &= ~bit(index);
        report(run);
    }
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static void run_threads(schedule *run) {
    pthread_t threads[KG_MOST_STAGES + 1];
    int count = 0;
    if (run->live && pthread_create(&threads[count++], NULL, read_live, run)) {
        note_failure(run, kg_fail(run->graph->log, KG_FAILED, "cannot start a thread"));
        run->live = false;
        count = 0;
    }
    // The calling thread is a worker too, so the run does not depend on these.
    for (int i = 1; i < run->workers; i++)
        count += !pthread_create(&threads[count], NULL, work, run);
    work(run);
    while (count--)
        pthread_join(threads[count], NULL);
}

static void survey(schedule *run) {
    for (int i = 0; i < run->graph->running; i++) {
        const kg_vertex *vertex = run->graph->order[i];
        run->open_outputs |= vertex->stage.is_output ? bit(i) : 0;
        for (int input = 0; input < KG_MOST_INPUTS; input++)
            if (vertex->inputs[input].type)
                run->readers[vertex->from[input]->place] |= bit(i);
    }
}

kg_schedule *kg_schedule_make(kg_graph *graph, const kg_run_settings *settings, atomic_bool *stop) {
    schedule *run = kg_arena_alloc(&graph->arena, 1, sizeof *run);
    if (!run)
        return NULL;
    const kg_stage *source = &graph->order[0]->stage;
    int workers = kg_min(source->threads, graph->running);
    *run = (schedule){.graph = graph,
                      .settings = settings,
                      .stop = stop,
                      .live = source->source->live,
                      .workers = workers,
                      .depth = source->source->live ? LIVE_SLOTS : kg_min(workers + 2, MOST_SLOTS),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .progress.share = -1};
    survey(run);
    return run;
}

kg_status kg_schedule_run(kg_schedule *run, kg_progress *progress) {
    run->reported = run->began = kg_seconds();
    offer(run, NULL); // What the source emitted while it opened.
    run_threads(run);
    *progress = run->progress;
    return run->status == KG_INTERRUPTED && !run->open_outputs ? KG_OK : run->status;
}

kg_status kg_schedule_advance(kg_schedule *run, kg_progress *progress) {
    pthread_mutex_lock(&run->lock);
    if (!run->input_ended)
        run_source(run);
    while (run->retired < run->done[0])
        for (int i = 1; i < run->graph->running; i++)
            run_stage(run, i);
    *progress = run->progress;
    pthread_mutex_unlock(&run->lock);
    return run->status;
}
