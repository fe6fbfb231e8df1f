#pragma once

#include "common/status.h"

#include <stdio.h>

static void print_line(void *user, kg_log_level level, const char *message) {
    (void)user, (void)level;
    fprintf(stderr, "%s\n", message);
}

static const kg_logger BENCH_LOG = {print_line, NULL};
