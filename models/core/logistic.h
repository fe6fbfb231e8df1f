// Logistic regression with one yes-or-no outcome.
#pragma once

#include <stdbool.h>

enum { KG_MOST_FEATURES = 32 };

// Newton's method on features[count][size], with a slight pull of the weights towards zero.
void kg_logistic_fit(const float *features, const bool *outcomes, int count, int size,
                     float *weights);
