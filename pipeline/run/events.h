// Lists of the events that stages emit.
#pragma once

#include "pipeline/graph/graph.h"

void kg_event_pool_open(kg_event_pool *pool);
// Makes `count` more events ready. False if memory runs out.
bool kg_events_reserve(kg_event_pool *pool, int count);
void kg_event_pool_close(kg_event_pool *pool);

// Fails, and drops what the vertex has emitted, if any of it is not declared.
kg_status kg_events_check(kg_vertex *vertex);
// Calls the vertex's `event` hook for those in `list` that it wants.
kg_status kg_events_deliver(kg_vertex *vertex, const kg_event_link *list);
// Says that a live input's `time` came at `moment`, by kg_seconds(). Each frame does, so that the
// events' clock follows the system's, and not the camera's.
void kg_events_set_clock(struct kg_run *run, double time, double moment);
// Moves what the vertex has emitted to the end of `list`, oldest first. A live input's events gain
// their clock and source here.
void kg_events_collect(kg_event_link **list, kg_vertex *vertex);
// Empties `list` into the pool.
void kg_events_recycle(kg_event_link **list, kg_event_pool *pool);
