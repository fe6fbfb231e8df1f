// Tells a picture that is shown again from a scene that has come to rest.
//
// Both are frames in which nothing moves or changes. A video repeats its pictures in a rhythm, so
// a still frame is a repeat only while the picture has been held no longer than those before it.
#pragma once

#include <stdbool.h>

// Set `first_limit`, and zero the rest.
typedef struct {
    int first_limit; // Repeats to allow while the rhythm is unknown. At least one always is.
    float change;    // Of the latest steps that moved. 0 once the picture has changed otherwise.
    float distance;  // Of the latest.
    int unchanged;   // Frames since that step.
    int holds[8];    // For how many frames the latest pictures were shown, or 0.
    bool follows_freeze; // This step ends a still spell that was no part of the rhythm.
} kg_repeats;

// Whether a frame that seems to move has only been compressed differently.
bool kg_is_encoder_noise(float distance, float change);
// `distance` is how far the movers went, in pixels, or 0. `change` is the mean squared difference
// from the frame before.
bool kg_is_repeat(kg_repeats *repeats, float distance, float change);
// After a cut, or at a start.
void kg_repeats_forget(kg_repeats *repeats);
