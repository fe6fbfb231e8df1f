// Moves frames through the stages of an open graph, several frames at a time.
#pragma once

#include "pipeline/graph/graph.h"
#include "pipeline/kinegate.h"

typedef struct kg_schedule kg_schedule;

// It lives in the graph's arena. Null if memory runs out.
kg_schedule *kg_schedule_make(kg_graph *graph, const kg_run_settings *settings, atomic_bool *stop);

// Either of these moves the frames, once every vertex has started. `progress` gets the totals.
// This one moves them all, and the units are finished on return.
kg_status kg_schedule_run(kg_schedule *schedule, kg_progress *progress);
// This takes one from the source and through every stage, on the calling thread. The units finish
// when the source ends, or in the call after a failure.
kg_status kg_schedule_advance(kg_schedule *schedule, kg_progress *progress);

// Calls a hook if the vertex has it, and checks the vertex's arena.
kg_status kg_vertex_call(kg_vertex *vertex, kg_status (*hook)(kg_stage *stage));
