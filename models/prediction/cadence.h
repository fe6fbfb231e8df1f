// Learns when a stream repeats its frames, as converted film and screen recordings do.
//
// It works like a branch predictor: for each recent pattern of still and changing frames, it
// remembers whether the model or a plain repeat has scored better on the frame that followed.
#pragma once

#include <stdbool.h>

enum { KG_CADENCE_FRAMES = 6, KG_CADENCE_PATTERNS = 1 << KG_CADENCE_FRAMES };

// Zero-initialise.
typedef struct {
    float advantage[KG_CADENCE_PATTERNS]; // The model's mean, in dB.
    float squares[KG_CADENCE_PATTERNS];   // The mean of its square.
    int seen[KG_CADENCE_PATTERNS];
} kg_cadence;

// A pattern has a bit set for each still frame, the latest lowest. A change is the mean squared
// difference from the frame before.
unsigned kg_cadence_append(unsigned pattern, float change, float change_before);

bool kg_cadence_expects_repeat(const kg_cadence *cadence, unsigned pattern);
void kg_cadence_learn(kg_cadence *cadence, unsigned pattern, float advantage);
