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

// Unlike fmaxf and fminf, these two compile to one instruction. NaN gives `b`.
static inline float kg_larger(float a, float b) {
    return a > b ? a : b;
}

static inline float kg_smaller(float a, float b) {
    return a < b ? a : b;
}

// NaN gives `low`.
static inline float kg_clampf(float value, float low, float high) {
    return kg_smaller(kg_larger(value, low), high);
}

static inline int kg_divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int kg_round_up(int value, int multiple) {
    return kg_divide_up(value, multiple) * multiple;
}
