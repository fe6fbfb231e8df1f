// Specks that ride on whatever moves, and leave fading streaks as lights do in a long exposure.
#pragma once

#include "pipeline/draw/movement.h"
#include "pipeline/draw/pen.h"

typedef struct kg_trails kg_trails;

// For pictures like this one. Null if memory runs out.
kg_trails *kg_trails_alloc(kg_arena *arena, const kg_picture *like, const kg_pen *pen);
void kg_trails_follow(kg_trails *trails, const kg_movement *movement);
void kg_trails_forget(kg_trails *trails);
void kg_draw_trails(const kg_picture *picture, const kg_trails *trails);
