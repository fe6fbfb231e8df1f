#include "pipeline/run/events.h"

#include "common/clock.h"
#include "config/text.h"
#include "io/data/destination.h"
#include "pipeline/graph/event_kinds.h"
#include "pipeline/run/run.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kg_event_pool_open(kg_event_pool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pool->idle = NULL;
}

bool kg_events_reserve(kg_event_pool *pool, int count) {
    for (; count; count--) {
        kg_event_link *event = calloc(1, sizeof *event);
        if (!event)
            return false;
        kg_record_moment(&event->event.record, 0, 0); // Gives it room for its entries.
        kg_events_recycle(&event, pool);
    }
    return true;
}

void kg_event_pool_close(kg_event_pool *pool) {
    while (pool->idle) {
        kg_event_link *event = pool->idle;
        pool->idle = event->next;
        kg_record_free(&event->event.record);
        free(event);
    }
    pthread_mutex_destroy(&pool->lock);
}

static kg_event_link *take(kg_event_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    kg_event_link *event = pool->idle;
    if (event)
        pool->idle = event->next;
    pthread_mutex_unlock(&pool->lock);
    return event ? event : calloc(1, sizeof *event);
}

kg_record *kg_emit_at(kg_stage *stage, const kg_event_type *type, int64_t frame, double time) {
    kg_vertex *vertex = (kg_vertex *)stage;
    kg_event_link *event = take(vertex->events);
    if (!event) {
        vertex->arena.failed = vertex->lost_event.failed = true;
        return &vertex->lost_event;
    }
    event->next = vertex->emitted;
    vertex->emitted = event;
    event->event = (kg_stage_event){type, frame, time, event->event.record};
    kg_record_text(&event->event.record, "type", type->name);
    kg_record_moment(&event->event.record, frame, time);
    return &event->event.record;
}

kg_record *kg_emit(kg_stage *stage, const kg_event_type *type) {
    const kg_vertex *vertex = (kg_vertex *)stage;
    return kg_emit_at(stage, type, vertex->latest_frame, vertex->latest_time);
}

const char *kg_event_text(kg_stage *stage, const char *text) {
    kg_event_link *latest = ((kg_vertex *)stage)->emitted;
    if (!latest)
        return "";
    text = kg_text_copy(&latest->texts, text, strlen(text));
    stage->arena->failed |= latest->texts.failed;
    return text;
}

void kg_event_add_file(kg_stage *stage, const kg_stage_event *event, const char *path) {
    kg_event_link *link = (kg_event_link *)event;
    const char *field = ((kg_vertex *)stage)->type->file_field;
    char name[KG_PATH_SIZE];
    kg_output_name(name, path);
    if (!kg_record_find(&event->record, field))
        kg_record_text(&link->event.record, field, kg_text_copy(&link->texts, name, strlen(name)));
    stage->arena->failed |= link->texts.failed;
}

// The name of the event's kind or of a field, if its stage does not declare it.
static const char *undeclared(const kg_stage_type *stage, const kg_stage_event *event) {
    enum { COMMON_FIELDS = 3 };
    bool declared = false;
    for (int i = 0; i < KG_MOST_EVENT_TYPES; i++)
        declared |= stage->events[i] == event->type;
    if (!declared || kg_event_index(event->type) == KG_MOST_EVENT_KINDS)
        return event->type->name;
    const kg_record *record = &event->record;
    for (int i = COMMON_FIELDS; kg_record_continues(record, i); i = kg_record_next(record, i))
        if (!kg_event_field_of(event->type, &record->entries[i]))
            return record->entries[i].name;
    return NULL;
}

kg_status kg_events_check(kg_vertex *vertex) {
    for (const kg_event_link *link = vertex->emitted; link; link = link->next) {
        const char *name = undeclared(vertex->type, &link->event);
        if (!name)
            continue;
        kg_events_recycle(&vertex->emitted, vertex->events);
        return kg_fail(vertex->stage.log, KG_FAILED,
                       "the stage '%s' emitted '%s', which its type does not declare",
                       vertex->stage.name, name);
    }
    return KG_OK;
}

kg_status kg_events_deliver(kg_vertex *vertex, const kg_event_link *list) {
    kg_status status = KG_OK;
    kg_write_policy *outer = kg_write_policy_set(&vertex->writing);
    for (; list && !status; list = list->next)
        if (!vertex->type->reads_events ||
            vertex->stage.event_kinds >> kg_event_index(list->event.type) & 1)
            status = vertex->type->event(&vertex->stage, &list->event);
    kg_write_policy_set(outer);
    return kg_events_check(vertex) ? KG_FAILED : status;
}

void kg_events_set_clock(kg_run *run, double time, double moment) {
    run->epoch = kg_clock_seconds(CLOCK_REALTIME) - (kg_seconds() - moment) - time;
}

// ISO 8601, in local time.
static void format_clock(char *text, size_t size, double seconds) {
    time_t whole = (time_t)floor(seconds);
    struct tm local = {0};
    localtime_r(&whole, &local);
    size_t used = strftime(text, size, "%Y-%m-%dT%H:%M:%S", &local);
    long minutes = labs(local.tm_gmtoff) / 60;
    snprintf(text + used, size - used, ".%03d%c%02ld:%02ld",
             (int)((seconds - (double)whole) * 1000), local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
             minutes % 60);
}

static void add_origin(kg_event_link *link, const kg_run *run) {
    double epoch = run->epoch;
    if (epoch > 0) {
        format_clock(link->clock, sizeof link->clock, epoch + link->event.time);
        kg_record_text(&link->event.record, "clock", link->clock);
    }
    if (epoch > 0 || run->seat.merged)
        kg_record_text(&link->event.record, "source", run->name);
}

void kg_events_collect(kg_event_link **list, kg_vertex *vertex) {
    while (vertex->emitted && *list)
        list = &(*list)->next;
    while (vertex->emitted) {
        kg_event_link *newest = vertex->emitted;
        vertex->emitted = newest->next;
        add_origin(newest, vertex->run);
        newest->next = *list;
        *list = newest;
    }
}

void kg_events_recycle(kg_event_link **list, kg_event_pool *pool) {
    while (*list) {
        kg_event_link *event = *list;
        *list = event->next;
        event->event.record.count = 0;
        kg_arena_free(&event->texts);
        pthread_mutex_lock(&pool->lock);
        event->next = pool->idle;
        pool->idle = event;
        pthread_mutex_unlock(&pool->lock);
    }
}
