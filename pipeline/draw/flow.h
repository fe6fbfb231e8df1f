// Colours whatever moves by its direction, out to the picture's own edges.
#pragma once

#include "pipeline/draw/movement.h"
#include "pipeline/draw/tint.h"

typedef struct kg_flow_view kg_flow_view;

// For pictures like this one. Null if memory runs out.
kg_flow_view *kg_flow_view_alloc(kg_arena *arena, const kg_picture *like);
// `backward` leads from each of the frame's pixels to the frame before, or is null to make do with
// the cells. `full_speed` is in pixels a frame, and `opacity` from 0 to 1.
void kg_flow_view_follow(kg_flow_view *view, const kg_movement *movement, const kg_picture *frame,
                         const float *backward, float full_speed, float opacity);
void kg_flow_view_forget(kg_flow_view *view);
void kg_draw_flow(const kg_picture *picture, const kg_flow_view *view);
