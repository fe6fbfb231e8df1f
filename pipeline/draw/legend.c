#include "pipeline/draw/legend.h"

kg_sprite kg_wheel_alloc(kg_arena *arena, const kg_picture *like, const kg_style *style) {
    int size = style->em * 3 & ~1;
    kg_sprite wheel = kg_sprite_alloc(arena, like, size, size);
    float radius = (float)size / 2;
    for (int y = 0; y < size && !arena->failed; y++)
        for (int x = 0; x < size; x++) {
            float u = (float)x + 0.5f - radius, v = (float)y + 0.5f - radius;
            float inside = kg_clampf(radius - 0.5f - kg_length(u, v), 0, 1);
            kg_ink ink =
                kg_ink_for(like, kg_colour_fade(kg_direction_colour(u, v),
                                                inside * kg_speed_level(kg_length(u, v), radius)));
            for (int p = 0; p < 3; p++)
                kg_plane_row(&wheel.picture.planes[p], y >> (p > 0))[x >> (p > 0)] = ink.yuv[p];
            kg_plane_row(&wheel.opacity[0], y)[x] = ink.alpha;
            kg_plane_row(&wheel.opacity[1], y / 2)[x / 2] += ink.alpha / 4;
        }
    return wheel;
}

// Draws a panel around content of that size, and gives the content's place. False if the picture is
// too small to spare the room.
static bool make_room(kg_legend *legend, kg_rect *content) {
    const kg_plane *luma = &legend->picture->planes[0];
    int margin = legend->style->margin;
    kg_rect panel = {0, 0, content->width + 2 * margin, content->height + 2 * margin};
    panel.x = luma->width - margin - panel.width;
    panel.y = luma->height - margin - panel.height - legend->used;
    if (panel.x < luma->width * 6 / 11 + margin || panel.y < 3 * legend->style->em)
        return false;
    kg_draw_panel(legend->picture, legend->style, panel);
    legend->used += panel.height + margin / 2;
    content->x = panel.x + margin;
    content->y = panel.y + margin;
    return true;
}

void kg_legend_speeds(kg_legend *legend, const kg_sprite *wheel, kg_arrows *arrows,
                      double full_speed, const char *length) {
    static const float levels[] = {0.25f, 0.5f, 1};
    const kg_style *style = legend->style;
    char texts[KG_COUNT(levels)][KG_LABEL_SIZE];
    int text_width = 0, size = wheel->opacity[0].width, gap = style->margin * 2 / 3;
    for (int i = 0; i < KG_COUNT(levels); i++) {
        kg_format_speed(texts[i], full_speed * levels[i] * levels[i], length);
        text_width = kg_max(text_width, kg_text_width(style->small, texts[i]));
    }
    int sample = arrows ? kg_arrows_spacing(arrows) : style->em;
    int row = kg_max(size / 3, sample / 3);
    kg_rect area = {0, 0, size + sample + text_width + 3 * gap, 3 * row};
    if (!make_room(legend, &area))
        return;
    kg_draw_sprite(legend->picture, wheel, area.x & ~1, (area.y + (area.height - size) / 2) & ~1,
                   255);
    for (int i = 0, x = area.x + size + gap; i < KG_COUNT(levels); i++) {
        int middle = (area.y + row * i + row / 2 + 1) & ~1;
        if (arrows)
            kg_draw_arrow(legend->picture, arrows, x + sample / 2, middle, 0, levels[i]);
        else
            kg_draw_box(legend->picture, (kg_rect){x, middle - row / 3, sample, row * 2 / 3},
                        row / 6, kg_colour_fade(kg_direction_colour(1, 0), levels[i]));
        kg_draw_text(legend->picture, style->small,
                     area.x + area.width - kg_text_width(style->small, texts[i]), middle, KG_WHITE,
                     texts[i]);
    }
}

void kg_legend_levels(kg_legend *legend, const char *title, const char *low, const char *high) {
    const kg_picture *picture = legend->picture;
    kg_font *font = legend->style->small;
    int em = legend->style->em;
    kg_rect area = {0, 0, kg_max(9 * em, kg_text_width(font, title)), em * 14 / 5};
    if (!make_room(legend, &area))
        return;
    kg_draw_text(picture, font, area.x, area.y + em / 3, KG_WHITE, title);
    for (int x = area.x & ~1; x < area.x + area.width; x += 2)
        kg_draw_box(picture, (kg_rect){x, (area.y + em * 6 / 5) & ~1, 2, (em / 2 + 1) & ~1}, 0,
                    kg_level_colour((float)(x - area.x) / (float)area.width));
    int middle = area.y + area.height - em / 3;
    kg_draw_text(picture, font, area.x, middle, KG_MUTED, low);
    kg_draw_text(picture, font, area.x + area.width - kg_text_width(font, high), middle, KG_MUTED,
                 high);
}
