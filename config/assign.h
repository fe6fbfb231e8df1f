// One change to a document, as `--set` gives it.
#pragma once

#include "config/document.h"

// Applies "KEY=VALUE" or "KEY.KEY=VALUE" to a map, less its first `skipped` characters, and makes
// the maps on the way. A value in brackets or braces is YAML, unless `as_text`. Any other is text.
kg_status kg_node_assign(kg_node *map, const char *assignment, size_t skipped, bool as_text,
                         kg_arena *arena, const kg_logger *log);
