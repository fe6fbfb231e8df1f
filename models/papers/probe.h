// Logistic regression over several classes, to tell how plainly features show a label.
#pragma once

#include "common/memory.h"

#include <stdint.h>

enum { KG_MOST_CLASSES = 32 };

typedef struct {
    int size, classes;
    float *weights; // [classes][size]
    float bias[KG_MOST_CLASSES];
} kg_probe;

// Fits features[count][size], in any order, and spoils them. Check `arena->failed`.
kg_probe kg_probe_fit(kg_arena *arena, float *features, const uint8_t *labels, int count, int size,
                      int classes);
// How many of the examples it labels rightly.
int kg_probe_hits(const kg_probe *probe, const float *features, const uint8_t *labels, int count);
