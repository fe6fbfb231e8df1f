// What a model file holds.
#pragma once

#include "common/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t struct_size;
    bool overwrite;
    const char *model;   // A model or checkpoint file, "builtin:cfgrbm" or "builtin:hgae".
    const char *picture; // A .png file for the model's filter pairs. Null for none.
} kg_inspect_settings;

// Gives the model's kind, format, sizes, tensors and recipe as YAML, which the caller frees.
kg_status kg_inspect(const kg_inspect_settings *settings, char **text, const kg_logger *log);
