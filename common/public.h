// What calls return, and where their messages go. The installed kinegate.h holds this file's text.
#ifndef KINEGATE_STATUS_H
#define KINEGATE_STATUS_H

typedef enum {
    KG_OK = 0,
    KG_END = 1,          // There is no more input. Not a failure.
    KG_FAILED = -1,      // The work could not be done.
    KG_INVALID = -2,     // Wrong usage or configuration.
    KG_INTERRUPTED = -3, // The caller asked to stop.
    KG_INCOMPLETE = -4,  // The input could be read only in part. The outputs hold that part.
} kg_status;

typedef enum { KG_LOG_ERROR, KG_LOG_WARNING, KG_LOG_INFO } kg_log_level;

// `write` gets one line with no newline, from any thread, and perhaps from several at once. A null
// logger discards everything. This struct never grows.
typedef struct {
    void (*write)(void *user, kg_log_level level, const char *message);
    void *user;
} kg_logger;

#endif
