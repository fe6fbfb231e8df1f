// Reads the recipes in receipts of format 1, which are hashes of how release 0.1.0 wired its
// stages.
#pragma once

#include "pipeline/graph/graph.h"

// Whether that release would have given `recipe` to this output, with these options.
bool kg_is_first_recipe(const kg_graph *graph, const kg_vertex *output, uint64_t recipe,
                        kg_arena *arena);
