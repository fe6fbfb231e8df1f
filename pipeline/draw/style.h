// The fonts and measures that suit a frame's size, so that views scale from 240p to 4K.
#pragma once

#include "pipeline/draw/palette.h"
#include "pipeline/draw/shapes.h"
#include "pipeline/draw/text.h"

enum { KG_LABEL_SIZE = 160 };

typedef struct {
    kg_font *font, *small;
    int em;       // The font's size, which everything else is measured by.
    int margin;   // Around panels, and inside them. Even.
    float stroke; // The thickness of lines.
} kg_style;

// False if memory runs out. Close it either way.
bool kg_style_open(kg_style *style, int width, int height);
void kg_style_close(kg_style *style);

// The dark ground of a legend or a chart.
void kg_draw_panel(const kg_picture *picture, const kg_style *style, kg_rect area);

// These fill `text`, and give it back.
const char *kg_format_time(char text[KG_LABEL_SIZE], double seconds, bool tenths); // "1:02.5"
// Two figures or more, and a unit of length a second: "0.25 mm/s".
const char *kg_format_speed(char text[KG_LABEL_SIZE], double speed, const char *length);
// The same with a whole unit, as objects have: "48 km/h". An unknown speed gives "".
const char *kg_format_travel(char text[KG_LABEL_SIZE], double speed, const char *unit);

// The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `least`.
double kg_round_step(double least);
