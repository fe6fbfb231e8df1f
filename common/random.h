// Seeded random numbers (SplitMix64), the same on every machine.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// Initialise `state` with any seed.
typedef struct {
    uint64_t state;
} kg_random;

static inline uint64_t kg_random_bits(kg_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

// From 0 to count - 1.
static inline int kg_random_below(kg_random *random, int count) {
    return (int)((kg_random_bits(random) >> 32) * (uint64_t)count >> 32);
}

static inline float kg_random_between(kg_random *random, float low, float high) {
    return low + (high - low) * (float)(kg_random_bits(random) >> 40) * 0x1p-24f;
}

static inline bool kg_random_chance(kg_random *random, float probability) {
    return kg_random_between(random, 0, 1) < probability;
}

// Uniform in its logarithm.
static inline float kg_random_scale(kg_random *random, float low, float high) {
    return low * powf(high / low, kg_random_between(random, 0, 1));
}

// Mean 0 and variance 1: a sum of four uniform draws, close enough to a normal for noise.
static inline float kg_random_normal(kg_random *random) {
    uint64_t bits = kg_random_bits(random);
    int sum = (int)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (float)(sum - 2 * 0xffff) * (sqrtf(3) / 0x10000);
}

static inline void kg_random_fill(kg_random *random, float *values, int count, float deviation) {
    for (int i = 0; i < count; i++)
        values[i] = deviation * kg_random_normal(random);
}
