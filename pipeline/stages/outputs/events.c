// Writes one record for each event.
#include "pipeline/graph/event_kinds.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *path;
    unsigned types;

    kg_record_file *file;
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

static kg_status start_events(kg_stage *stage) {
    event_log *self = stage->state;
    const char **columns = kg_event_columns(&stage->source->units, stage->arena);
    return columns ? kg_record_file_open(&self->file, self->path, columns, stage->log) : KG_OK;
}

static kg_status write_event(kg_stage *stage, const kg_stage_event *event) {
    event_log *self = stage->state;
    self->written++;
    return kg_record_file_write(self->file, &event->record);
}

static kg_status finish_events(kg_stage *stage) {
    event_log *self = stage->state;
    return kg_record_file_close(&self->file);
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
    .plan = plan_events,
    .start = start_events,
    .event = write_event,
    .finish = finish_events,
    .summarise = summarise_events,
};
