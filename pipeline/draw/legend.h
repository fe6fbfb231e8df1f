// Keys to the colours, stacked upwards from a picture's bottom right corner.
#pragma once

#include "pipeline/draw/arrows.h"
#include "pipeline/draw/style.h"

typedef struct {
    const kg_picture *picture;
    const kg_style *style;
    int used; // The height that earlier keys took. Start from 0.
} kg_legend;

// Direction by hue, and speed by strength. Check `arena->failed`.
kg_sprite kg_wheel_alloc(kg_arena *arena, const kg_picture *like, const kg_style *style);

// The wheel, and three speeds up to `full_speed`: as arrows, or as swatches if `arrows` is null.
void kg_legend_speeds(kg_legend *legend, const kg_sprite *wheel, kg_arrows *arrows,
                      double full_speed, const char *length);
// The ramp of kg_level_colour.
void kg_legend_levels(kg_legend *legend, const char *title, const char *low, const char *high);
