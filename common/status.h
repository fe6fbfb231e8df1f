// How functions report failure: one message to the caller's logger, and a negative status.
#pragma once

#include "common/public.h"

__attribute__((format(printf, 3, 4))) void kg_log(const kg_logger *log, kg_log_level level,
                                                  const char *format, ...);

// Log an error and give `status`. Only the function that finds a failure logs it.
#define kg_fail(log, status, ...) (kg_log(log, KG_LOG_ERROR, __VA_ARGS__), status)
#define kg_out_of_memory(log) kg_fail(log, KG_FAILED, "out of memory")
