#pragma once

#define KG_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int kg_min(int a, int b) {
    return a < b ? a : b;
}

static inline int kg_max(int a, int b) {
    return a > b ? a : b;
}

static inline int kg_clamp(int value, int low, int high) {
    return kg_min(kg_max(value, low), high);
}

// NaN gives `low`.
static inline float kg_clampf(float value, float low, float high) {
    float raised = value > low ? value : low;
    return raised < high ? raised : high;
}

static inline int kg_divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int kg_round_up(int value, int multiple) {
    return kg_divide_up(value, multiple) * multiple;
}
