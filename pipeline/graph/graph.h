// A pipeline's document, resolved into checked and connected stages.
#pragma once

#include "pipeline/graph/vertex.h"

// Adds missing producers to `stages`, whose nodes are in `arena`. Free the graph even on failure.
kg_status kg_graph_build(kg_graph *graph, kg_node *stages, kg_sink sink, kg_arena *arena,
                         const kg_logger *log);
void kg_graph_free(kg_graph *graph);
// Adds each stage to `stages`, with every option and input.
void kg_graph_write(const kg_graph *graph, kg_node *stages, kg_arena *arena);
