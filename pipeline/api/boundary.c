#include "pipeline/api/boundary.h"

#include "common/numbers.h"
#include "io/system/ffmpeg_log.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/kinegate.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST_STRUCT = 4096 };

kg_status kg_settings_copy(void *own, size_t size, const void *given, const kg_logger *log) {
    memset(own, 0, size);
    if (!given)
        return KG_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size <= sizeof given_size || given_size > LARGEST_STRUCT)
        return kg_fail(log, KG_INVALID, "struct_size must be set to the sizeof its struct");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return kg_fail(log, KG_INVALID, "a setting needs a newer libkinegate than this one");
    memcpy(own, given, given_size < size ? given_size : size);
    return KG_OK;
}

static _Thread_local char last_error[KG_ERROR_SIZE];

const char *kg_last_error(void) {
    return last_error;
}

static void write_redacted(void *user, kg_log_level level, const char *message) {
    kg_redactor *redactor = user;
    char shown[2 * KG_PATH_SIZE];
    kg_redact(shown, sizeof shown, message);
    if (level == KG_LOG_ERROR) {
        snprintf(last_error, sizeof last_error, "%.*s", KG_ERROR_SIZE - 1, shown);
        pthread_mutex_lock(&redactor->lock);
        memcpy(redactor->error, last_error, sizeof last_error);
        pthread_mutex_unlock(&redactor->lock);
    }
    kg_log(&redactor->caller, level, "%s", shown);
}

const kg_logger *kg_redactor_open(kg_redactor *redactor, const kg_logger *caller) {
    *redactor = (kg_redactor){{write_redacted, redactor},
                              caller ? *caller : (kg_logger){0},
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    return &redactor->log;
}

kg_status kg_redactor_report(kg_redactor *redactor, kg_status status) {
    if (status != KG_FAILED && status != KG_INVALID)
        return status;
    pthread_mutex_lock(&redactor->lock);
    if (*redactor->error)
        memcpy(last_error, redactor->error, sizeof last_error);
    pthread_mutex_unlock(&redactor->lock);
    return status;
}

static const int WRITE_SIGNALS[] = {SIGPIPE, SIGXFSZ};

sigset_t kg_call_enter(void) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (int i = 0; i < KG_COUNT(WRITE_SIGNALS); i++)
        sigaddset(&blocked, WRITE_SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    kg_ffmpeg_log_enter();
    return before;
}

void kg_call_leave(const sigset_t *before) {
    sigset_t pending, one;
    kg_ffmpeg_log_exit();
    sigpending(&pending);
    for (int i = 0; i < KG_COUNT(WRITE_SIGNALS); i++) {
        int number = WRITE_SIGNALS[i];
        if (sigismember(before, number))
            continue;
        sigemptyset(&one);
        sigaddset(&one, number);
        if (sigismember(&pending, number))
            sigwait(&one, &number);
        pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    }
}

const kg_logger *kg_call_open(kg_call *call, const kg_logger *log) {
    call->signals = kg_call_enter();
    return call->log = kg_redactor_open(&call->redactor, log);
}

kg_status kg_call_begin(kg_call *call, void *own, size_t size, const void *given,
                        const kg_logger *log) {
    return kg_settings_copy(own, size, given, kg_call_open(call, log));
}

kg_status kg_call_end(kg_call *call, kg_status status) {
    kg_call_leave(&call->signals);
    return kg_redactor_report(&call->redactor, status);
}
