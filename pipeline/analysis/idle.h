// Tells when a picture shows nothing new but noise, so that a watch need not measure its motion.
//
// A thumbnail of each frame is compared, tile by tile, with the one before, which shows a sudden
// change, and with one from about a second ago, which shows a slow one.
#pragma once

#include "models/velocity/pyramid.h"

// The answer depends on no frame further back than this.
enum { KG_IDLE_FRAMES = 52 };

typedef struct kg_idle kg_idle;

// Check `arena->failed`.
kg_idle *kg_idle_alloc(kg_arena *arena, int width, int height);
// Call it for every frame. `before` is null at a start.
bool kg_is_idle(kg_idle *idle, const kg_pyramid *now, const kg_pyramid *before, int64_t number);
