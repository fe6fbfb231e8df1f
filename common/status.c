#include "common/status.h"

#include <stdarg.h>
#include <stdio.h>

void kg_log(const kg_logger *log, kg_log_level level, const char *format, ...) {
    if (!log || !log->write)
        return;
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log->write(log->user, level, message);
}
