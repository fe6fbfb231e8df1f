// Writes one record for each event.
#include "config/text.h"
#include "io/system/write_policy.h"
#include "pipeline/graph/event_kinds.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// The file, which several cameras may write.
typedef struct {
    pthread_mutex_t lock;
    kg_record_file *file;
    kg_arena arena;
    const char *unit; // That the names of its columns end in.
} log_file;

typedef struct {
    const char *path;
    unsigned types;

    log_file own, *log;
    int64_t written;
} event_log;

static const kg_option options[] = {
    {KG_OPTION(event_log, path, KG_TEXT), .required = true,
     .help = "One record an event: .jsonl, .csv, or - for standard output"},
    {KG_OPTION(event_log, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = kg_usual_events,
     .help = "The events to write; surprise and unusual need the predictor, and must be named"},
    {0}};

static const kg_flag flags[] = {{.name = "events", .value = "FILE", .option = "path"},
                                {.name = "event-types", .value = "LIST", .option = "types"},
                                {0}};

static kg_status plan_events(kg_stage *stage) {
    const event_log *self = stage->state;
    stage->event_kinds = self->types;
    kg_will_write(stage, self->path);
    return kg_record_file_check(self->path, stage->log);
}

static kg_status open_log(void *shared, const void *first, const kg_logger *log) {
    const kg_stage *stage = first;
    log_file *self = shared;
    pthread_mutex_init(&self->lock, NULL);
    self->unit = kg_text_format(&self->arena, "%s", stage->source->units.column);
    const char **columns = kg_event_columns(&stage->source->units, &self->arena);
    const char *path = ((const event_log *)stage->state)->path;
    return self->arena.failed ? kg_out_of_memory(log)
                              : kg_record_file_open(&self->file, path, columns, log);
}

static void close_log(void *shared) {
    log_file *self = shared;
    // The runs are over, and a disk that is still full has failed none of them.
    kg_write_policy policy = {.outlives_full_disk = true}, *outer = kg_write_policy_set(&policy);
    kg_record_file_close(&self->file);
    kg_write_policy_set(outer);
    kg_arena_free(&self->arena);
}

static kg_status start_events(kg_stage *stage) {
    static const kg_shared_type MERGED = {sizeof(log_file), open_log, close_log};
    event_log *self = stage->state;
    if (!stage->is_merged)
        return open_log(self->log = &self->own, stage, stage->log);
    kg_status status = kg_site_share(stage->site, &MERGED, self->path, stage, (void **)&self->log);
    if (!status && kg_path_ends_with(self->path, ".csv") &&
        strcmp(self->log->unit, stage->source->units.column) != 0)
        return kg_fail(stage->log, KG_INVALID,
                       "%s has speeds in another unit; use .jsonl, or put {name} in its name",
                       self->path);
    return status;
}

static kg_status write_event(kg_stage *stage, const kg_stage_event *event) {
    event_log *self = stage->state;
    self->written++;
    pthread_mutex_lock(&self->log->lock);
    kg_status status = kg_record_file_write(self->log->file, &event->record);
    pthread_mutex_unlock(&self->log->lock);
    return status;
}

static kg_status finish_events(kg_stage *stage) {
    event_log *self = stage->state;
    return kg_record_file_close(&self->own.file);
}

static void close_events(kg_stage *stage) {
    close_log(&((event_log *)stage->state)->own);
}

static void summarise_events(const kg_stage *stage, char *text, size_t size) {
    const event_log *self = stage->state;
    snprintf(text, size, "%" PRId64 " event%s", self->written, self->written == 1 ? "" : "s");
}

const kg_stage_type kg_events_stage = {
    .name = "events",
    .help = "Writes events: motion, crossings, cuts, lighting, surprise and signal",
    .state_size = sizeof(event_log),
    .options = options,
    .flags = flags,
    .reads_events = true,
    .frameless = true,
    .can_idle = true,
    .merges_cameras = true,
    .plan = plan_events,
    .start = start_events,
    .event = write_event,
    .finish = finish_events,
    .summarise = summarise_events,
    .close = close_events,
};
