#include "pipeline/events.h"

#include <stdlib.h>

kg_record *kg_emit_at(kg_stage *stage, const char *type, int64_t frame, double time) {
    kg_unit *unit = (kg_unit *)stage;
    kg_event *event = calloc(1, sizeof *event);
    if (!event) {
        unit->arena.failed = unit->lost_event.failed = true;
        return &unit->lost_event;
    }
    event->next = unit->emitted;
    unit->emitted = event;
    kg_record_text(&event->record, "type", type);
    kg_record_moment(&event->record, frame, time);
    return &event->record;
}

kg_record *kg_emit(kg_stage *stage, const char *type) {
    const kg_unit *unit = (kg_unit *)stage;
    return kg_emit_at(stage, type, unit->latest_frame, unit->latest_time);
}

void kg_events_collect(kg_event **list, kg_unit *unit) {
    while (unit->emitted && *list)
        list = &(*list)->next;
    while (unit->emitted) {
        kg_event *newest = unit->emitted;
        unit->emitted = newest->next;
        newest->next = *list;
        *list = newest;
    }
}

void kg_events_free(kg_event **list) {
    while (*list) {
        kg_event *event = *list;
        *list = event->next;
        kg_record_free(&event->record);
        free(event);
    }
}
