// One line of UTF-8 text at a time, in the compiled-in font.
#pragma once

#include "pipeline/draw/blend.h"

// One size of the font, with its glyphs cached. For one thread at a time.
typedef struct kg_font kg_font;

// `size` is in pixels. Gives null if memory runs out.
kg_font *kg_font_open(int size);
void kg_font_close(kg_font **font);
int kg_font_size(const kg_font *font);

int kg_text_width(kg_font *font, const char *text);
// Starts at `x`, with capitals centred on the height `middle`. Gives the x where it ended.
int kg_draw_text(const kg_picture *picture, kg_font *font, int x, int middle, kg_colour colour,
                 const char *text);

// The size of a label: text on a rounded box.
kg_rect kg_label_size(kg_font *font, const char *text);
// Draws one with its top left corner at (x, y), or as near as keeps it in the picture. Gives where.
kg_rect kg_draw_label(const kg_picture *picture, kg_font *font, int x, int y, kg_colour colour,
                      kg_colour background, const char *text);
