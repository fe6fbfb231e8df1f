// How functions report failure: one message to the caller's logger, and a negative status.
#pragma once

typedef enum {
    KG_OK = 0,
    KG_END = 1,          // There is no more input. Not a failure.
    KG_FAILED = -1,      // The work could not be done.
    KG_INVALID = -2,     // Wrong usage or configuration.
    KG_INTERRUPTED = -3, // The caller asked to stop.
} kg_status;

typedef enum { KG_LOG_ERROR, KG_LOG_WARNING, KG_LOG_INFO } kg_log_level;

// `write` gets one line with no newline, from any thread. A null logger discards everything.
typedef struct {
    void (*write)(void *user, kg_log_level level, const char *message);
    void *user;
} kg_logger;

__attribute__((format(printf, 3, 4))) void kg_log(const kg_logger *log, kg_log_level level,
                                                  const char *format, ...);

// Log an error and give `status`. Only the function that finds a failure logs it.
#define kg_fail(log, status, ...) (kg_log(log, KG_LOG_ERROR, __VA_ARGS__), status)
#define kg_out_of_memory(log) kg_fail(log, KG_FAILED, "out of memory")
