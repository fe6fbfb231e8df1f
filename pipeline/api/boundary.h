// What a function of kinegate.h does at the boundary with the program that calls it.
#pragma once

#include "common/status.h"

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

// Copies a struct that starts with `struct_size` from a caller that may be older or newer than the
// library. What the caller's lacks is zero, and so is all of it if `given` is null. So that a new
// member never lies in an older struct's padding, such structs end in a member of eight bytes.
kg_status kg_settings_copy(void *own, size_t size, const void *given, const kg_logger *log);
#define kg_settings_read(own, given, log) kg_settings_copy(own, sizeof *(own), given, log)

enum { KG_ERROR_SIZE = 2048 };

// Passes each line to the caller's logger with its passwords hidden, and keeps the latest error for
// kg_last_error. It must not move.
typedef struct {
    kg_logger log, caller;
    pthread_mutex_t lock;
    char error[KG_ERROR_SIZE];
} kg_redactor;
const kg_logger *kg_redactor_open(kg_redactor *redactor, const kg_logger *caller);
// If `status` is a failure that any thread has logged, makes that this thread's last error.
kg_status kg_redactor_report(kg_redactor *redactor, kg_status status);

// Between these, on this thread and on those that it starts, a closed pipe or a file-size limit is
// an error of writing and does not end the process. And this thread's lines of FFmpeg's log are
// ours.
sigset_t kg_call_enter(void);
void kg_call_leave(const sigset_t *before);

// All of the above, for a call that keeps nothing. End it whatever the status, which is passed on.
typedef struct {
    const kg_logger *log;
    kg_redactor redactor;
    sigset_t signals;
} kg_call;
const kg_logger *kg_call_open(kg_call *call, const kg_logger *log); // For one with no settings.
kg_status kg_call_begin(kg_call *call, void *own, size_t size, const void *given,
                        const kg_logger *log);
kg_status kg_call_end(kg_call *call, kg_status status);
