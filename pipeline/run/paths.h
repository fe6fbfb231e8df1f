// Keeps a run's outputs off its inputs, off each other, and off files that exist.
#pragma once

#include "pipeline/graph/graph.h"

// Touches nothing. `document` is the pipeline's own file, or null.
kg_status kg_paths_check(kg_graph *graph, const char *document, bool overwrite);
// Creates the folders of numbered outputs.
kg_status kg_paths_prepare(const kg_graph *graph);
// Removes what a run that never began has created.
void kg_paths_abandon(const kg_graph *graph);
// The outputs, for showing.
const char *kg_paths_describe(const kg_graph *graph, kg_arena *arena);
// Adds an output to such a list.
const char *kg_paths_append(const char *names, const char *path, kg_arena *arena);
