#include "pipeline/run/events.h"

#include <stdlib.h>

void kg_event_pool_open(kg_event_pool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pool->idle = NULL;
}

bool kg_events_reserve(kg_event_pool *pool, int count) {
    for (; count; count--) {
        kg_event_link *event = calloc(1, sizeof *event);
        if (!event)
            return false;
        kg_record_moment(&event->record, 0, 0); // Gives it room for its entries.
        kg_events_recycle(&event, pool);
    }
    return true;
}

void kg_event_pool_close(kg_event_pool *pool) {
    while (pool->idle) {
        kg_event_link *event = pool->idle;
        pool->idle = event->next;
        kg_record_free(&event->record);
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

kg_record *kg_emit_at(kg_stage *stage, const char *type, int64_t frame, double time) {
    kg_vertex *vertex = (kg_vertex *)stage;
    kg_event_link *event = take(vertex->events);
    if (!event) {
        vertex->arena.failed = vertex->lost_event.failed = true;
        return &vertex->lost_event;
    }
    event->next = vertex->emitted;
    vertex->emitted = event;
    kg_record_text(&event->record, "type", type);
    kg_record_moment(&event->record, frame, time);
    return &event->record;
}

kg_record *kg_emit(kg_stage *stage, const char *type) {
    const kg_vertex *vertex = (kg_vertex *)stage;
    return kg_emit_at(stage, type, vertex->latest_frame, vertex->latest_time);
}

void kg_events_collect(kg_event_link **list, kg_vertex *vertex) {
    while (vertex->emitted && *list)
        list = &(*list)->next;
    while (vertex->emitted) {
        kg_event_link *newest = vertex->emitted;
        vertex->emitted = newest->next;
        newest->next = *list;
        *list = newest;
    }
}

void kg_events_recycle(kg_event_link **list, kg_event_pool *pool) {
    while (*list) {
        kg_event_link *event = *list;
        *list = event->next;
        event->record.count = 0;
        pthread_mutex_lock(&pool->lock);
        event->next = pool->idle;
        pool->idle = event;
        pthread_mutex_unlock(&pool->lock);
    }
}
