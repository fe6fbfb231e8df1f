// The YAML files of this folder, compiled in.
#pragma once

#include "config/document.h"

extern const char *const kg_preset_names[]; // Null-terminated.

// The default pipeline.
kg_status kg_base_read(kg_node **root, kg_arena *arena, const kg_logger *log);
// A map from types of stage to the options that the preset gives them.
kg_status kg_preset_read(kg_node **root, const char *name, kg_arena *arena, const kg_logger *log);
