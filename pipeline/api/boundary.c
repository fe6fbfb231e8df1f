#include "pipeline/api/boundary.h"

#include "common/numbers.h"
#include "io/system/path.h"

#include <cblas.h>
#include <pthread.h>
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

static void write_redacted(void *user, kg_log_level level, const char *message) {
    char shown[2 * KG_PATH_SIZE];
    kg_redact(shown, sizeof shown, message);
    kg_log(user, level, "%s", shown);
}

const kg_logger *kg_redactor_open(kg_redactor *redactor, const kg_logger *caller) {
    redactor->caller = caller ? *caller : (kg_logger){0};
    redactor->log = (kg_logger){write_redacted, &redactor->caller};
    return &redactor->log;
}

static const int WRITE_SIGNALS[] = {SIGPIPE, SIGXFSZ};

sigset_t kg_write_signals_block(void) {
    sigset_t blocked, before;
    sigemptyset(&blocked);
    for (int i = 0; i < KG_COUNT(WRITE_SIGNALS); i++)
        sigaddset(&blocked, WRITE_SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

void kg_write_signals_restore(const sigset_t *before) {
    sigset_t pending, one;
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

static void count_call(int change) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int calls, blas_threads;
    pthread_mutex_lock(&lock);
    if (!calls) {
        blas_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    calls += change;
    if (!calls)
        openblas_set_num_threads(blas_threads);
    pthread_mutex_unlock(&lock);
}

sigset_t kg_call_enter(void) {
    count_call(1);
    return kg_write_signals_block();
}

void kg_call_leave(const sigset_t *before) {
    kg_write_signals_restore(before);
    count_call(-1);
}

kg_status kg_call_begin(kg_call *call, void *own, size_t size, const void *given,
                        const kg_logger *log) {
    call->log = kg_redactor_open(&call->redactor, log);
    call->signals = kg_call_enter();
    return kg_settings_copy(own, size, given, call->log);
}

kg_status kg_call_end(kg_call *call, kg_status status) {
    kg_call_leave(&call->signals);
    return status;
}
