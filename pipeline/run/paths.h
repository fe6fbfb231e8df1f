// Keeps a run's outputs off its inputs, off each other, and off files that exist.
#pragma once

#include "pipeline/graph/graph.h"

// These touch nothing. `document` is the pipeline's own file, or null.
kg_status kg_paths_check_clashes(const kg_graph *graph, const char *document);
// Finds early what would be refused once the input is open, which may take long.
kg_status kg_paths_check_outputs(const kg_graph *graph, bool overwrite);
