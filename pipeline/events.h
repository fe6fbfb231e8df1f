// Lists of the events that stages emit.
#pragma once

#include "pipeline/graph.h"

// Moves what the unit has emitted to the end of `list`, oldest first.
void kg_events_collect(kg_event **list, kg_unit *unit);
void kg_events_free(kg_event **list);
