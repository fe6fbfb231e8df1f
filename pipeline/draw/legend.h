// Keys to the colours and other small panels, stacked upwards from a picture's bottom corners.
#pragma once

#include "pipeline/draw/arrows.h"
#include "pipeline/draw/style.h"

typedef enum { KG_LEFT_CORNER, KG_RIGHT_CORNER } kg_corner;

// Set the first two, and zero the rest.
typedef struct {
    const kg_picture *picture;
    const kg_style *style;
    struct {
        int width, height;
    } stacks[2]; // What earlier panels took, in each corner.
} kg_legend;

// Draws a panel around content of that size, and gives the content's place. False if the picture
// has no room for it.
bool kg_legend_panel(kg_legend *legend, kg_corner corner, kg_rect *content);

// Direction by hue, and speed by strength. Check `arena->failed`.
kg_sprite kg_wheel_alloc(kg_arena *arena, const kg_picture *like, const kg_style *style);

// The wheel if there is one, and two speeds up to `full_speed` unless that is 0: as arrows, or as
// swatches if `arrows` is null.
void kg_legend_speeds(kg_legend *legend, const kg_sprite *wheel, kg_arrows *arrows,
                      double full_speed, const char *length);
// The ramp of kg_level_colour.
void kg_legend_levels(kg_legend *legend, const char *title, const char *low, const char *high);
