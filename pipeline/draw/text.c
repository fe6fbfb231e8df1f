#include "pipeline/draw/text.h"

#include "common/numbers.h"
#include "pipeline/draw/shapes.h"

#include <freetype/freetype.h>
#include <freetype/ftglyph.h>
#include <libavutil/avstring.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char kg_font_file[];
extern const size_t kg_font_file_size;

enum { CACHE_SLOTS = 512, REPLACEMENT_CHARACTER = 0xfffd };

typedef struct {
    int32_t code;
    FT_Glyph bitmap;
} cached_glyph;

struct kg_font {
    FT_Library library;
    FT_Face face;
    int size, capital_height;
    cached_glyph cache[CACHE_SLOTS];
};

// Null if it cannot be rendered.
static FT_BitmapGlyph glyph_for(kg_font *font, int32_t code) {
    cached_glyph *slot = &font->cache[code % CACHE_SLOTS];
    if (slot->code != code || !slot->bitmap) {
        FT_Done_Glyph(slot->bitmap);
        *slot = (cached_glyph){code, NULL};
        if (FT_Load_Char(font->face, code, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP) ||
            FT_Get_Glyph(font->face->glyph, &slot->bitmap))
            return NULL;
    }
    return (FT_BitmapGlyph)slot->bitmap;
}

kg_font *kg_font_open(int size) {
    kg_font *font = calloc(1, sizeof *font);
    if (!font)
        return NULL;
    font->size = size;
    FT_BitmapGlyph capital = NULL;
    if (!FT_Init_FreeType(&font->library) &&
        !FT_New_Memory_Face(font->library, kg_font_file, (FT_Long)kg_font_file_size, 0,
                            &font->face) &&
        !FT_Set_Pixel_Sizes(font->face, 0, size))
        capital = glyph_for(font, 'H');
    if (capital)
        font->capital_height = capital->top;
    else
        kg_font_close(&font);
    return font;
}

void kg_font_close(kg_font **font) {
    if (!*font)
        return;
    for (int i = 0; i < CACHE_SLOTS; i++)
        FT_Done_Glyph((*font)->cache[i].bitmap);
    FT_Done_FreeType((*font)->library);
    free(*font);
    *font = NULL;
}

int kg_font_size(const kg_font *font) {
    return font->size;
}

// Advances along the text from `x`, and draws it too unless `picture` is null.
static int set_text(const kg_picture *picture, kg_font *font, int x, int baseline, kg_ink ink,
                    const char *text) {
    const uint8_t *next = (const uint8_t *)text, *end = next + strlen(text);
    while (next < end) {
        int32_t code;
        if (av_utf8_decode(&code, &next, end, 0) < 0)
            code = REPLACEMENT_CHARACTER;
        FT_BitmapGlyph glyph = glyph_for(font, code);
        if (!glyph)
            continue;
        const FT_Bitmap *bitmap = &glyph->bitmap;
        kg_plane mask = {bitmap->buffer, bitmap->pitch, (int)bitmap->width, (int)bitmap->rows};
        if (picture)
            kg_draw_mask(picture, &mask, x + glyph->left, baseline - glyph->top, ink);
        x += (int)((glyph->root.advance.x + 0x8000) >> 16);
    }
    return x;
}

int kg_text_width(kg_font *font, const char *text) {
    return set_text(NULL, font, 0, 0, (kg_ink){0}, text);
}

int kg_draw_text(const kg_picture *picture, kg_font *font, int x, int middle, kg_colour colour,
                 const char *text) {
    return set_text(picture, font, x, middle + (font->capital_height + 1) / 2,
                    kg_ink_for(picture, colour), text);
}

static int label_margin(const kg_font *font) {
    return font->size * 2 / 5;
}

kg_rect kg_label_size(kg_font *font, const char *text) {
    return (kg_rect){.width = kg_text_width(font, text) + 2 * label_margin(font),
                     .height = font->capital_height + 2 * label_margin(font)};
}

kg_rect kg_draw_label(const kg_picture *picture, kg_font *font, int x, int y, kg_colour colour,
                      kg_colour background, const char *text) {
    kg_rect box = kg_label_size(font, text);
    box.x = kg_max(kg_min(x, picture->planes[0].width - box.width), 0);
    box.y = kg_max(kg_min(y, picture->planes[0].height - box.height), 0);
    kg_draw_box(picture, box, font->size / 4, background);
    kg_draw_text(picture, font, box.x + label_margin(font), box.y + box.height / 2, colour, text);
    return box;
}
