#pragma once

#include <time.h>

static inline double kg_clock_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Seconds from an arbitrary start. Never runs backwards.
static inline double kg_seconds(void) {
    return kg_clock_seconds(CLOCK_MONOTONIC);
}
