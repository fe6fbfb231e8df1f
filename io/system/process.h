// Starting another program. No shell is involved.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *const *arguments; // Null-terminated, from the program's name on.
    char *const *environment;     // Null for our own.
    bool is_silent;               // Otherwise it prints to standard error, clear of our data.
    // In a process group of its own it is spared a Ctrl-C, and can be killed with all that it
    // starts.
    bool has_own_group;
    const char *line; // If not null, its whole input, less the newline.
} kg_process_settings;

// Whether the program is at that path, or on PATH.
bool kg_process_can_start(const char *program);
// With no `line`, `*input` becomes a pipe to its standard input, which never blocks. Gives an errno
// value.
int kg_process_start(pid_t *id, int *input, const kg_process_settings *settings);
