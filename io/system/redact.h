// Replaces the passwords and tokens in URLs, mistyped ones included, with ***.
#pragma once

#include <stddef.h>

// For a message, where a space ends a URL. Everything that is logged passes through here.
void kg_redact(char *shown, size_t size, const char *text);
// For one name of an input or an output, whose secrets may hold spaces.
void kg_redact_name(char *shown, size_t size, const char *name);
