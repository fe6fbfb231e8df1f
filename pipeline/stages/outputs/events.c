// Writes one record for each event.
#include "pipeline/run/event_kinds.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path;
    unsigned types;

    const char *columns[12];
    kg_record_file *file;
    int64_t written;
} event_log;

static const kg_option options[] = {
    {KG_OPTION(event_log, path, KG_TEXT), .required = true,
     .help = "One record an event: .jsonl, .csv, or - for standard output"},
    {KG_OPTION(event_log, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,motion_end,cross,cut,lighting,surprise,signal_lost,signal_back",
     .help = "The events to write"},
    {0}};

static const kg_flag flags[] = {{.name = "events", .value = "FILE", .option = "path"}, {0}};

static kg_status plan_events(kg_stage *stage) {
    const event_log *self = stage->state;
    kg_need_events(stage, self->types);
    kg_will_write(stage, self->path);
    return kg_record_file_check(self->path, stage->log);
}

static kg_status start_events(kg_stage *stage) {
    event_log *self = stage->state;
    const char *speed = kg_units_column(&stage->source->units, "speed", stage->arena);
    const char *columns[KG_COUNT(self->columns)] = {"type",     "frame",  "time",      "zone",
                                                    "line",     "object", "direction", speed,
                                                    "duration", "change", "surprise"};
    memcpy(self->columns, columns, sizeof columns);
    return kg_record_file_open(&self->file, self->path, self->columns, stage->log);
}

static kg_status write_event(kg_stage *stage, const kg_record *event) {
    event_log *self = stage->state;
    if (!(self->types >> kg_event_kind_of(event) & 1))
        return KG_OK;
    self->written++;
    return kg_record_file_write(self->file, event);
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
    .inputs = {KG_EVENT_INPUTS},
    .frameless = true,
    .plan = plan_events,
    .start = start_events,
    .event = write_event,
    .finish = finish_events,
    .summarise = summarise_events,
};
