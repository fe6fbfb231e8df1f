// What a function of kinegate.h does at the boundary with the program that calls it.
#pragma once

#include "common/status.h"

#include <signal.h>
#include <stddef.h>

// Copies a struct that starts with `struct_size` from a caller that may be older or newer than the
// library. What the caller's lacks is zero, and so is all of it if `given` is null. So that a new
// member never lies in an older struct's padding, such structs end in a member of eight bytes.
kg_status kg_settings_copy(void *own, size_t size, const void *given, const kg_logger *log);
#define kg_settings_read(own, given, log) kg_settings_copy(own, sizeof *(own), given, log)

// Passes each line to the caller's logger with its passwords hidden. It must not move.
typedef struct {
    kg_logger log, caller;
} kg_redactor;
const kg_logger *kg_redactor_open(kg_redactor *redactor, const kg_logger *caller);

// Between these, a closed pipe or a file-size limit is an error of writing and does not end the
// process, on this thread and on those that it starts.
sigset_t kg_write_signals_block(void);
void kg_write_signals_restore(const sigset_t *before);

// The same, and OpenBLAS is held to one thread, because the pool does the sharing out. That count
// is the whole process's, so it is put back when the last call leaves.
sigset_t kg_call_enter(void);
void kg_call_leave(const sigset_t *before);

// All of the above, for a call that keeps nothing. End it whatever the status, which is passed on.
typedef struct {
    const kg_logger *log;
    kg_redactor redactor;
    sigset_t signals;
} kg_call;
kg_status kg_call_begin(kg_call *call, void *own, size_t size, const void *given,
                        const kg_logger *log);
kg_status kg_call_end(kg_call *call, kg_status status);
