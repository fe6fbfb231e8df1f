// Standard error, and the signals that a terminal sends.
#pragma once

#include "common/status.h"

#include <stdbool.h>

// Prints each message as one line, with passwords hidden.
extern const kg_logger terminal;

// Leaves out progress, and all below warnings.
void be_quiet(void);
// A line that the next one replaces. Shown only on a terminal.
__attribute__((format(printf, 1, 2))) void show_progress(const char *format, ...);
void clear_progress(void);

typedef struct {
    char text[24];
} duration_text;
duration_text format_duration(double seconds); // "4.2 s", "1:05" or "2:01:05".

// Turns a closed pipe and a file-size limit into errors of writing, and fills closed standard
// descriptors so that no output takes their place.
void prepare_process(void);
// From now on SIGINT, SIGTERM and SIGHUP call `stop`. Another
// one, a second or more later, ends the process at once.
void catch_signals(void (*stop)(void));
