// Matches a stage's `from` to its inputs by type, and infers the inputs that it leaves out.
#pragma once

#include "pipeline/graph/vertex.h"

// Producers that are missing are added to the graph, and to its document, which is in `arena`.
kg_status kg_graph_connect(kg_graph *graph, kg_vertex *vertex, kg_arena *arena);
