#include "pipeline/draw/blend.h"

#include "common/numbers.h"

#include <string.h>

enum { NO_CHROMA = 128, VIDEO_BLACK = 16 };

static uint8_t to_byte(float value) {
    return (uint8_t)(kg_clampf(value, 0, 255) + 0.5f);
}

kg_ink kg_ink_for(const kg_picture *picture, kg_colour colour) {
    float red = picture->bt709 ? 0.2126f : 0.299f, blue = picture->bt709 ? 0.0722f : 0.114f;
    float luma = red * colour.r + (1 - red - blue) * colour.g + blue * colour.b;
    float chroma_gain = picture->full_range ? 0.5f : 112.0f / 255;
    return (kg_ink){{to_byte(picture->full_range ? luma : VIDEO_BLACK + luma * (219.0f / 255)),
                     to_byte(NO_CHROMA + chroma_gain * (colour.b - luma) / (1 - blue)),
                     to_byte(NO_CHROMA + chroma_gain * (colour.r - luma) / (1 - red))},
                    colour.alpha};
}

kg_colour kg_colour_mix(kg_colour from, kg_colour to, float amount) {
    return (kg_colour){to_byte(from.r + amount * (to.r - from.r)),
                       to_byte(from.g + amount * (to.g - from.g)),
                       to_byte(from.b + amount * (to.b - from.b)),
                       to_byte(from.alpha + amount * (to.alpha - from.alpha))};
}

kg_colour kg_colour_fade(kg_colour colour, float opacity) {
    colour.alpha = to_byte(colour.alpha * opacity);
    return colour;
}

kg_picture kg_picture_part(const kg_picture *picture, kg_rect area) {
    kg_picture part = *picture;
    for (int p = 0; p < 3; p++) {
        int subsampling = p ? 2 : 1;
        kg_plane *plane = &part.planes[p];
        plane->pixels = kg_plane_row(plane, area.y / subsampling) + area.x / subsampling;
        plane->width = kg_divide_up(area.width, subsampling);
        plane->height = kg_divide_up(area.height, subsampling);
    }
    return part;
}

static void fill_plane(const kg_plane *plane, uint8_t value) {
    for (int y = 0; y < plane->height; y++)
        memset(kg_plane_row(plane, y), value, plane->width);
}

void kg_draw_clear(const kg_picture *picture, kg_colour colour) {
    kg_ink ink = kg_ink_for(picture, colour);
    for (int p = 0; p < 3; p++)
        fill_plane(&picture->planes[p], ink.yuv[p]);
}

static void veil_plane(kg_plane plane, uint8_t value, uint8_t opacity) {
    uint16_t weight = opacity + (opacity >> 7), kept = 256 - weight, added = value * weight + 128;
    for (int y = 0; y < plane.height; y++) {
        uint8_t *row = kg_plane_row(&plane, y);
        for (int x = 0; x < plane.width; x++)
            row[x] = (uint16_t)(row[x] * kept + added) >> 8;
    }
}

void kg_draw_veil(const kg_picture *picture, kg_colour colour) {
    kg_ink ink = kg_ink_for(picture, colour);
    for (int p = 0; p < 3; p++)
        veil_plane(picture->planes[p], ink.yuv[p], ink.alpha);
}

void kg_draw_grey(const kg_picture *picture, float brightness) {
    veil_plane(picture->planes[0], picture->full_range ? 0 : VIDEO_BLACK,
               to_byte(255 * (1 - brightness)));
    fill_plane(&picture->planes[1], NO_CHROMA);
    fill_plane(&picture->planes[2], NO_CHROMA);
}

void kg_draw_copy(const kg_picture *picture, const kg_picture *source) {
    for (int p = 0; p < 3; p++) {
        const kg_plane *to = &picture->planes[p], *from = &source->planes[p];
        int width = kg_min(to->width, from->width);
        for (int y = 0; y < to->height; y++) {
            uint8_t *row = kg_plane_row(to, y);
            memcpy(row, kg_plane_row(from, kg_min(y, from->height - 1)), width);
            memset(row + width, row[width - 1], to->width - width);
        }
    }
}

// Undoes a blend with `ground`.
static inline uint8_t unblended(uint8_t sample, float ground, float opacity) {
    return (uint8_t)(int)kg_clampf(
        ground + ((float)sample - ground) * 255 / (opacity + 1e-3f) + 0.5f, 0, 255);
}

static void lift_luma(uint8_t *restrict luma, uint8_t *restrict opacity, const uint8_t *on_white,
                      int count, float black, float white) {
    for (int x = 0; x < count; x++) {
        float covered =
            kg_clampf(255 - (float)(on_white[x] - luma[x]) * (255 / (white - black)), 0, 255);
        opacity[x] = (uint8_t)(int)(covered + 0.5f);
        luma[x] = unblended(luma[x], black, covered);
    }
}

// Chroma was blended by the mean opacity of its four pixels. `count` is of those in a row.
static void lift_chroma(uint8_t *restrict chroma, const uint8_t *upper, const uint8_t *lower,
                        int count) {
    int pairs = count / 2;
    for (int x = 0; x < pairs; x++)
        chroma[x] = unblended(
            chroma[x], NO_CHROMA,
            (float)(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) / 4);
    if (count % 2)
        chroma[pairs] =
            unblended(chroma[pairs], NO_CHROMA, (float)(upper[2 * pairs] + lower[2 * pairs]) / 2);
}

static bool is_all(const uint8_t *samples, int count, uint8_t value) {
    return samples[0] == value && memcmp(samples, samples + 1, count - 1) == 0;
}

// Most of a layer is clear, so it goes by short spans of two rows, and passes over those.
void kg_lift_drawing(const kg_picture *on_black, const kg_picture *on_white) {
    enum { SPAN = 128 };
    const kg_plane *planes = on_black->planes, *opacity = &on_black->opacity;
    uint8_t black = kg_ink_for(on_black, (kg_colour){0}).yuv[0];
    uint8_t white = kg_ink_for(on_black, (kg_colour){255, 255, 255, 255}).yuv[0];
    fill_plane(opacity, 0);
    for (int top = 0; top < planes->height; top += 2)
        for (int x = 0; x < planes->width; x += SPAN) {
            int count = kg_min(SPAN, planes->width - x),
                bottom = kg_min(top + 1, planes->height - 1);
            bool is_drawn = false;
            for (int y = top; y <= bottom; y++) {
                uint8_t *luma = kg_plane_row(planes, y) + x;
                const uint8_t *pale = kg_plane_row(on_white->planes, y) + x;
                if (is_all(luma, count, black) && is_all(pale, count, white))
                    continue;
                lift_luma(luma, kg_plane_row(opacity, y) + x, pale, count, black, white);
                is_drawn = true;
            }
            for (int p = 1; p < 3 && is_drawn; p++)
                lift_chroma(kg_plane_row(&planes[p], top / 2) + x / 2,
                            kg_plane_row(opacity, top) + x, kg_plane_row(opacity, bottom) + x,
                            count);
        }
}

void kg_blend_row(uint8_t *restrict samples, const uint8_t *restrict colours,
                  const uint8_t *restrict opacities, int opacity, int count) {
    for (int i = 0; i < count; i++)
        samples[i] = kg_blended(samples[i], colours[i], opacities[i], (uint16_t)opacity);
}

static void paint_row(uint8_t *restrict samples, const uint8_t *restrict coverage, uint8_t colour,
                      uint16_t opacity, int count) {
    for (int i = 0; i < count; i++)
        samples[i] = kg_blended(samples[i], colour, coverage[i], opacity);
}

// The part of a width by height rectangle at (x, y) that lies on the plane.
static kg_rect source(const kg_plane *plane, int x, int y, int width, int height) {
    int left = kg_max(x, 0), top = kg_max(y, 0);
    return (kg_rect){left, top, kg_min(x + width, plane->width) - left,
                     kg_min(y + height, plane->height) - top};
}

// Paints the chroma under one or two rows of coverage, which start at luma column `x`.
static void paint_chroma(const kg_picture *picture, const uint8_t *const rows[2], int x, int y,
                         int width, kg_ink ink) {
    uint16_t sums[KG_LARGEST_SIDE + 2];
    uint8_t coverage[KG_LARGEST_SIDE / 2 + 1];
    int odd = x & 1, count = (odd + width + 1) / 2;
    memset(sums, 0, 2 * sizeof *sums * count);
    for (int r = 0; r < 2; r++)
        for (int i = 0; rows[r] && i < width; i++)
            sums[odd + i] += rows[r][i];
    for (int i = 0; i < count; i++)
        coverage[i] = (uint16_t)(sums[2 * i] + sums[2 * i + 1] + 2) >> 2;
    for (int p = 1; p < 3; p++)
        paint_row(kg_plane_row(&picture->planes[p], y / 2) + x / 2, coverage, ink.yuv[p], ink.alpha,
                  count);
}

void kg_draw_mask(const kg_picture *picture, const kg_plane *mask, int x, int y, kg_ink ink) {
    kg_rect area = source(&picture->planes[0], x, y, mask->width, mask->height);
    if (area.width <= 0 || area.height <= 0)
        return;
    area.width = kg_min(area.width, KG_LARGEST_SIDE);
    int bottom = area.y + area.height;
    for (int pair = area.y & ~1; pair < bottom; pair += 2) {
        const uint8_t *rows[2] = {NULL, NULL};
        for (int row = kg_max(pair, area.y); row < kg_min(pair + 2, bottom); row++) {
            rows[row - pair] = kg_plane_row(mask, row - y) + area.x - x;
            paint_row(kg_plane_row(&picture->planes[0], row) + area.x, rows[row - pair], ink.yuv[0],
                      ink.alpha, area.width);
        }
        paint_chroma(picture, rows, area.x, pair, area.width, ink);
    }
}

// Rows without padding keep many small sprites in the cache.
static kg_plane packed_plane(kg_arena *arena, int width, int height) {
    return (kg_plane){kg_arena_alloc(arena, width, height), width, width, height};
}

kg_sprite kg_sprite_alloc(kg_arena *arena, const kg_picture *like, int width, int height) {
    kg_sprite sprite = {.picture = *like};
    for (int p = 0; p < 3; p++)
        sprite.picture.planes[p] = packed_plane(arena, width >> (p > 0), height >> (p > 0));
    for (int p = 0; p < 2; p++)
        sprite.opacity[p] = packed_plane(arena, width >> p, height >> p);
    return sprite;
}

void kg_draw_sprite(const kg_picture *picture, const kg_sprite *sprite, int x, int y, int opacity) {
    for (int p = 0; p < 3; p++) {
        const kg_plane *colours = &sprite->picture.planes[p], *opacities = &sprite->opacity[p > 0];
        int left = p ? x / 2 : x, top = p ? y / 2 : y;
        kg_rect area = source(&picture->planes[p], left, top, colours->width, colours->height);
        for (int row = area.y; area.width > 0 && row < area.y + area.height; row++)
            kg_blend_row(kg_plane_row(&picture->planes[p], row) + area.x,
                         kg_plane_row(colours, row - top) + area.x - left,
                         kg_plane_row(opacities, row - top) + area.x - left, opacity, area.width);
    }
}
