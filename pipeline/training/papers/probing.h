// How well logistic regression tells a sequence's class from the model's mappings.
#pragma once

#include "pipeline/training/papers/supply.h"

// The first layer's mappings of frames 1 and 2, of 2 and 3, both together, and the second layer's.
// A GAE has only the first.
typedef enum {
    KG_FIRST_PAIR,
    KG_SECOND_PAIR,
    KG_BOTH_PAIRS,
    KG_SECOND_LAYER,
    KG_PROBE_INPUTS
} kg_probe_input;

typedef struct {
    double percent[KG_PARTS][KG_PROBE_INPUTS]; // NaN where there is none.
} kg_accuracies;

// Fits on `counts[KG_TRAINING]` sequences, and scores on the other parts.
kg_status kg_probe_mappings(const kg_supply *supply, const int counts[KG_PARTS],
                            kg_accuracies *accuracies);
double kg_top_accuracy(const double percent[KG_PROBE_INPUTS]);
// Adds `accuracy`, of the top layer, and `descriptors` for an HGAE.
void kg_record_accuracies(kg_record *record, const double percent[KG_PROBE_INPUTS]);
