// Spoils seed frames as a long roll-out does. A model that must predict clean frames from them
// learns to repair its own output, where otherwise it would blur and fade.
#pragma once

#include "common/random.h"

// Frames of scratch space that kg_augment needs.
enum { KG_AUGMENT_SCRATCH = 4 };

// Blurs and fades frames[count][side][side] unevenly, and adds grain and a ghost of as many
// `others`. Each frame is worn alike, because a roll-out's faults last.
void kg_augment(float *frames, const float *others, int count, int side, kg_random *random,
                float *scratch);
