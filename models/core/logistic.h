// Logistic regression over two or more classes.
#pragma once

#include "common/memory.h"

#include <stdint.h>

enum { KG_MOST_CLASSES = 32 };

typedef struct {
    int size, classes;
    float *weights; // [classes][size]
    float bias[KG_MOST_CLASSES];
} kg_logistic;

// Fits features[count][size], in any order, and spoils them. Check `arena->failed`.
kg_logistic kg_logistic_fit(kg_arena *arena, float *features, const uint8_t *labels, int count,
                            int size, int classes);
// For two classes: the weights that give the second one's log odds, where feature `constant` is 1.
void kg_logistic_log_odds(const kg_logistic *model, int constant, float *weights);
// How many of the examples it labels rightly.
int kg_logistic_hits(const kg_logistic *model, const float *features, const uint8_t *labels,
                     int count);
