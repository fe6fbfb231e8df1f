// Moves frames through the stages of an open graph, several frames at a time.
#pragma once

#include "pipeline/graph.h"
#include "pipeline/kinegate.h"

// Every unit has started, and is finished on return. `progress` holds the totals.
kg_status kg_schedule_run(kg_graph *graph, const kg_run_settings *settings, atomic_bool *stop,
                          kg_progress *progress);

// Calls a hook if the unit has it, and checks the unit's arena.
kg_status kg_unit_call(kg_unit *unit, kg_status (*hook)(kg_stage *stage));
