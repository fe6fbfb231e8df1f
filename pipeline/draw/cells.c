#include "pipeline/draw/cells.h"

#include "pipeline/analysis/camera.h"

#include <stdio.h>
#include <stdlib.h>

// Labels the surest moving cell of a block, if there is one, and rings it.
static void label_block(const kg_picture *picture, const kg_style *style, const kg_field *field,
                        kg_rect block) {
    int best = -1;
    float best_score = 0.4f;
    for (int y = block.y; y < kg_min(block.y + block.height, field->rows); y++)
        for (int x = block.x; x < kg_min(block.x + block.width, field->columns); x++) {
            int i = y * field->columns + x;
            // Nearness to the block's corner keeps the label from hopping about.
            float score = kg_smaller(field->confidence[i], 0.6f) -
                          0.001f * (float)(x - block.x + y - block.y);
            if (score > best_score && (lrintf(field->u[i]) || lrintf(field->v[i]))) {
                best = i;
                best_score = score;
            }
        }
    if (best < 0)
        return;
    char text[KG_LABEL_SIZE];
    snprintf(text, sizeof text, "%ld, %ld", lrintf(field->u[best]), lrintf(field->v[best]));
    kg_point centre = kg_cell_centre(best % field->columns, best / field->columns);
    kg_draw_stroke(picture, centre, centre, 2.2f * style->stroke, KG_WHITE);
    kg_draw_label(picture, style->small, (int)(centre.x + 2 * style->stroke),
                  (int)centre.y - kg_label_size(style->small, text).height / 2, KG_WHITE,
                  kg_colour_fade(KG_PANEL, 0.85f), text);
}

void kg_draw_classes(const kg_picture *picture, const kg_style *style, const kg_tint *tint,
                     const kg_field *field, float full_speed) {
    for (int i = 0; i < field->columns * field->rows; i++) {
        float u = rintf(field->u[i]), v = rintf(field->v[i]);
        kg_colour colour = {0};
        if (u != 0 || v != 0)
            colour = kg_colour_fade(
                kg_colour_mix(KG_PANEL, kg_direction_colour(u, v),
                              0.35f + 0.65f * kg_speed_level(kg_length(u, v), full_speed)),
                0.05f + 0.7f * field->confidence[i]);
        kg_tint_set(tint, i, kg_ink_for(picture, colour));
    }
    kg_draw_tiles(picture, tint);
    int across = kg_divide_up(9 * style->em, KG_CELL), down = kg_divide_up(6 * style->em, KG_CELL);
    for (int y = down / 3; y < field->rows; y += down)
        for (int x = across / 4; x < field->columns; x += across)
            label_block(picture, style, field, (kg_rect){x, y, across / 2, down * 2 / 3});
}

static kg_colour level_colour(float level, float floor, float ceiling) {
    return kg_colour_fade(kg_level_colour(level),
                          floor + (ceiling - floor) * kg_clampf(3 * level, 0, 1));
}

void kg_draw_levels(const kg_picture *picture, const kg_tint *tint, const float *values, float full,
                    float floor, float ceiling) {
    for (int i = 0; i < tint->columns * tint->rows; i++)
        kg_tint_set(tint, i, kg_ink_for(picture, level_colour(values[i] / full, floor, ceiling)));
    kg_draw_tint(picture, tint);
}

void kg_draw_rarity(const kg_picture *picture, const kg_tint *tint, const kg_rarity_map *map,
                    float threshold) {
    for (int y = 0; y < tint->rows; y++)
        for (int x = 0; x < tint->columns; x++) {
            float bits = map->bits[kg_min(y / map->spacing, map->rows - 1) * map->columns +
                                   kg_min(x / map->spacing, map->columns - 1)];
            float level = kg_clampf(2 * bits / threshold - 1, 0, 1);
            kg_tint_set(tint, y * tint->columns + x,
                        level > 0 ? kg_ink_for(picture, kg_colour_fade(KG_DANGER, 0.5f * level))
                                  : (kg_ink){0});
        }
    kg_draw_tint(picture, tint);
}

void kg_draw_error(const kg_picture *picture, const kg_plane *real, const kg_plane *predicted,
                   float full) {
    kg_ink inks[256];
    for (int error = 0; error < KG_COUNT(inks); error++)
        inks[error] = kg_ink_for(picture, level_colour((float)error / full, 0.3f, 0.95f));
    uint8_t errors[KG_LARGEST_SIDE], colours[KG_LARGEST_SIDE], opacities[KG_LARGEST_SIDE];
    for (int y = 0; y < real->height; y++) {
        const uint8_t *is = kg_plane_row(real, y), *guess = kg_plane_row(predicted, y);
        for (int x = 0, width = real->width; x < width; x++)
            errors[x] = (uint8_t)abs(is[x] - guess[x]);
        for (int p = 0; p < (y % 2 ? 1 : 3); p++) {
            int shift = p > 0, count = (real->width + shift) >> shift;
            for (int x = 0; x < count; x++) {
                colours[x] = inks[errors[x << shift]].yuv[p];
                opacities[x] = inks[errors[x << shift]].alpha;
            }
            kg_blend_row(kg_plane_row(&picture->planes[p], y >> shift), colours, opacities, 255,
                         count);
        }
    }
}
