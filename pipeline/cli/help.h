// The commands and their flags, written out for people, for man and for bash.
#pragma once

#include "pipeline/cli/arguments.h"

#include <stdio.h>

void print_overview(FILE *stream);
void print_help(const command *self);
void print_manual(void);
void print_completion(void);

// The heading that goes before a flag. Null if it is of the same group as the one before.
const char *heading_at(const command *self, int index);
