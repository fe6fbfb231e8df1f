// Names of outputs that are made from the name of an input.
#pragma once

#include "common/memory.h"

// A template is text with any of these. Other braces are text.
#define KG_TEMPLATE_FIELDS "{name}, {ending} or {folder}"

bool kg_is_template(const char *text);
// Less any slashes at its end. Of a URL, mistyped or not, the host and the path, with no secret.
const char *kg_template_path_of(const char *input, kg_arena *arena);
// Whether a field touches the number of a pattern, so that two inputs could give one name.
bool kg_template_is_ambiguous(const char *pattern);
// What comes from the input stays text: if `is_pattern`, its percent signs are doubled. A URL's
// password and query are no part of it. `name` is for {name}, or null for the input's own.
const char *kg_template_fill(const char *template, const char *input, const char *name,
                             bool is_pattern, kg_arena *arena);
