// A grid of arrows that follows a field calmly: each changes only when its motion clearly has,
// which is easier to watch and cheaper to encode.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/draw/blend.h"

typedef struct kg_arrows kg_arrows;

// For pictures like this one. `spacing` is in pixels, and 0 suits the size. Null if memory runs
// out. All memory comes from `arena`, some of it while drawing: check `arena->failed`.
kg_arrows *kg_arrows_alloc(kg_arena *arena, const kg_picture *like, int spacing);
int kg_arrows_spacing(const kg_arrows *arrows);

// Speeds are in pixels a frame. Cells slower than `least_speed` count as still.
void kg_arrows_follow(kg_arrows *arrows, const kg_field *field, double interval, float least_speed,
                      float full_speed);
void kg_arrows_forget(kg_arrows *arrows);

void kg_draw_arrows(const kg_picture *picture, kg_arrows *arrows);
// One arrow centred on (x, y), for a legend. `level` is as kg_speed_level gives.
void kg_draw_arrow(const kg_picture *picture, kg_arrows *arrows, int x, int y, float radians,
                   float level);
