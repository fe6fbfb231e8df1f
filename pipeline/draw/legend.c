#include "pipeline/draw/legend.h"

kg_sprite kg_wheel_alloc(kg_arena *arena, const kg_picture *like, const kg_style *style) {
    int size = style->em * 3 / 2 & ~3;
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

// A panel that would meet those of the other corner goes above them.
bool kg_legend_panel(kg_legend *legend, kg_corner corner, kg_rect *content) {
    const kg_plane *luma = &legend->picture->planes[0];
    int margin = legend->style->margin,
        padding = content->height > 2 * legend->style->em ? margin : margin / 2;
    kg_rect panel = {0, 0, content->width + 2 * margin, content->height + 2 * padding};
    int below = legend->stacks[corner].height;
    if (panel.width + legend->stacks[!corner].width + 3 * margin > luma->width)
        below = kg_max(below, legend->stacks[!corner].height);
    panel.x = corner == KG_LEFT_CORNER ? margin : luma->width - margin - panel.width;
    panel.y = luma->height - margin - panel.height - below;
    if (panel.width + 2 * margin > luma->width || panel.y < 4 * legend->style->em)
        return false;
    kg_draw_panel(legend->picture, legend->style, panel);
    legend->stacks[corner].height = below + panel.height + margin / 2;
    legend->stacks[corner].width = kg_max(legend->stacks[corner].width, panel.width);
    content->x = panel.x + margin;
    content->y = panel.y + padding;
    return true;
}

// A key would hide too much of a smaller frame.
static bool make_room(kg_legend *legend, kg_rect *content) {
    return 3 * content->width < 2 * legend->picture->planes[0].width &&
           kg_legend_panel(legend, KG_RIGHT_CORNER, content);
}

void kg_legend_speeds(kg_legend *legend, const kg_sprite *wheel, kg_arrows *arrows,
                      double full_speed, const char *length) {
    static const float shares[] = {0.1f, 1};
    const kg_style *style = legend->style;
    char texts[KG_COUNT(shares)][KG_LABEL_SIZE];
    int samples[KG_COUNT(shares)], gap = style->em / 3,
                                   wheel_size = wheel ? wheel->opacity[0].width : 0;
    int count = full_speed > 0 ? KG_COUNT(shares) : 0;
    kg_rect area = {0, 0, wheel_size, kg_max(wheel_size, style->em)};
    for (int i = 0; i < count; i++) {
        kg_format_speed(texts[i], full_speed * shares[i], length);
        samples[i] = arrows ? kg_arrow_length(arrows, kg_speed_level(shares[i], 1)) : style->em;
        area.width +=
            (i || wheel ? 3 * gap : gap) + samples[i] + kg_text_width(style->small, texts[i]);
    }
    if (!area.width || !make_room(legend, &area))
        return;
    int x = area.x + wheel_size, middle = (area.y + area.height / 2 + 1) & ~1;
    if (wheel)
        kg_draw_sprite(legend->picture, wheel, area.x & ~1, (middle - wheel_size / 2) & ~1, 255);
    for (int i = 0; i < count; i++) {
        float level = kg_speed_level(shares[i], 1);
        x += i || wheel ? 2 * gap : 0;
        if (arrows)
            kg_draw_arrow(legend->picture, arrows, x + samples[i] / 2, middle, 0, level);
        else
            kg_draw_box(legend->picture, (kg_rect){x, middle - gap, samples[i], 2 * gap}, gap / 2,
                        kg_colour_fade(kg_direction_colour(1, 0), level));
        x = kg_draw_text(legend->picture, style->small, x + samples[i] + gap, middle, KG_WHITE,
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
