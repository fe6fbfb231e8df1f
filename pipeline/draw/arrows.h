// An arrow for each square of the frame in which something moves. Each shows its own frame's
// motion, in steps that change only when the motion clearly has: that is easier to watch, and
// cheaper to encode.
#pragma once

#include "pipeline/draw/movement.h"
#include "pipeline/draw/pen.h"

typedef struct kg_arrows kg_arrows;

// For pictures like this one. `spacing` is in pixels, and 0 suits the size. Null if memory runs
// out. All memory comes from `arena`, some of it while drawing: check `arena->failed`.
kg_arrows *kg_arrows_alloc(kg_arena *arena, const kg_picture *like, int spacing, const kg_pen *pen);

// `full_speed` is in pixels a frame.
void kg_arrows_follow(kg_arrows *arrows, const kg_movement *movement, float full_speed);
void kg_arrows_forget(kg_arrows *arrows);

void kg_draw_arrows(const kg_picture *picture, kg_arrows *arrows);
// One arrow centred on (x, y), for a legend. `level` is as kg_speed_level gives.
void kg_draw_arrow(const kg_picture *picture, kg_arrows *arrows, int x, int y, float radians,
                   float level);
int kg_arrow_length(const kg_arrows *arrows, float level);
