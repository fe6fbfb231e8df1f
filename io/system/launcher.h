// Runs a program once for each line of text, with that line on its standard input. No shell is
// involved. A thread of its own starts, watches and kills the programs.
#pragma once

#include "common/status.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { KG_MOST_LAUNCHED = 64 };

typedef struct {
    const char *const *arguments; // Null-terminated, from the program's name on.
    int parallel;                 // How many may run at once.
    double timeout;               // Seconds after which one is killed.
} kg_launcher_settings;

typedef struct kg_launcher kg_launcher;

// KG_INVALID if there is no such program. The arguments and the logger must outlast the launcher.
kg_status kg_launcher_open(kg_launcher **launcher, const kg_launcher_settings *settings,
                           const kg_logger *log);
// Takes `line` over, and frees it. It is skipped if too many wait already.
void kg_launcher_offer(kg_launcher *launcher, char *line);
// For a caller that can wait, so that no line is skipped. False if `stop` cut the wait short.
bool kg_launcher_await_room(const kg_launcher *launcher, const atomic_bool *stop);
bool kg_launcher_await_all(const kg_launcher *launcher, const atomic_bool *stop);
// Waits for one timeout at most, and warns of failures and skipped lines.
void kg_launcher_close(kg_launcher **launcher);
