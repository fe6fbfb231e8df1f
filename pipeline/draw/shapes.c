#include "pipeline/draw/shapes.h"

#include "common/numbers.h"
#include "pipeline/draw/palette.h"

#include <string.h>

// Shapes are covered two rows at a time, since those share their chroma.
typedef struct {
    uint8_t rows[2][KG_LARGEST_SIDE];
} band;

static void draw_band(const kg_picture *picture, band *coverage, int x, int y, int width,
                      kg_ink ink) {
    kg_draw_mask(picture, &(kg_plane){coverage->rows[0], KG_LARGEST_SIDE, width, 2}, x, y, ink);
}

static uint8_t cover(float depth_inside) {
    return (uint8_t)(int)(255 * kg_clampf(depth_inside + 0.5f, 0, 1));
}

static int ceiling_within(float value, int limit) {
    return (int)ceilf(kg_clampf(value, 0, (float)kg_min(limit, KG_LARGEST_SIDE)));
}

// The x of the segment at height y, or of its nearer end.
static float x_at(kg_point from, kg_point to, float y) {
    return from.x + (to.x - from.x) * kg_clampf((y - from.y) / (to.y - from.y), 0, 1);
}

void kg_draw_stroke(const kg_picture *picture, kg_point from, kg_point to, float thickness,
                    kg_colour colour) {
    const kg_plane *luma = &picture->planes[0];
    kg_ink ink = kg_ink_for(picture, colour);
    float radius = thickness / 2, reach = radius + 0.5f;
    int top = ceiling_within(fminf(from.y, to.y) - reach, luma->height) & ~1;
    int bottom = ceiling_within(fmaxf(from.y, to.y) + reach, luma->height);
    band coverage;
    for (int y = top; y < bottom; y += 2) {
        float above = x_at(from, to, (float)y - reach),
              below = x_at(from, to, (float)y + 1 + reach);
        int left = ceiling_within(fminf(above, below) - reach, luma->width);
        int width = ceiling_within(fmaxf(above, below) + reach, luma->width) - left;
        for (int row = 0; row < 2; row++)
            for (int i = 0; i < width; i++) {
                kg_point pixel = {(float)(left + i), (float)(y + row)};
                coverage.rows[row][i] = cover(radius - kg_segment_distance(pixel, from, to));
            }
        draw_band(picture, &coverage, left, y, width, ink);
    }
}

// Walks along x or y, whichever the line follows more, and paints across it.
static void streak_planes(const kg_plane *planes, int count, kg_point from, kg_point to,
                          float thickness, const uint8_t *colours, uint8_t opacity) {
    bool is_steep = fabsf(to.y - from.y) > fabsf(to.x - from.x);
    kg_point a = is_steep ? (kg_point){from.y, from.x} : from;
    kg_point b = is_steep ? (kg_point){to.y, to.x} : to;
    int length = is_steep ? planes->height : planes->width;
    int breadth = is_steep ? planes->width : planes->height;
    int first = ceiling_within(kg_smaller(a.x, b.x), length);
    int end = ceiling_within(kg_larger(a.x, b.x), length);
    if (first == end)
        return;
    float slope = (b.y - a.y) / (b.x - a.x), reach = thickness / 2 * kg_length(1, slope) + 0.5f;
    for (int along = first; along < end; along++) {
        float middle = a.y + ((float)along - a.x) * slope;
        int stop = (int)kg_clampf(middle + reach + 1, 0, (float)breadth);
        for (int across = (int)kg_clampf(middle - reach + 1, 0, (float)breadth); across < stop;
             across++) {
            uint8_t coverage = cover(reach - 0.5f - fabsf((float)across - middle));
            for (int p = 0; p < count; p++) {
                uint8_t *sample = is_steep ? kg_plane_row(&planes[p], along) + across
                                           : kg_plane_row(&planes[p], across) + along;
                *sample = kg_blended(*sample, colours[p], coverage, opacity);
            }
        }
    }
}

static kg_point among_chroma(kg_point at) {
    return (kg_point){(at.x - 0.5f) / 2, (at.y - 0.5f) / 2};
}

void kg_draw_streak(const kg_picture *picture, kg_point from, kg_point to, float thickness,
                    kg_ink ink) {
    streak_planes(picture->planes, 1, from, to, thickness, ink.yuv, ink.alpha);
    streak_planes(picture->planes + 1, 2, among_chroma(from), among_chroma(to), thickness / 2,
                  ink.yuv + 1, ink.alpha);
}

void kg_draw_path(const kg_picture *picture, const kg_point *points, int count, bool closed,
                  float thickness, kg_colour colour) {
    for (int i = 0; i < count - !closed; i++)
        kg_draw_stroke(picture, points[i], points[(i + 1) % count], thickness, colour);
}

void kg_draw_edged_path(const kg_picture *picture, const kg_point *points, int count, bool closed,
                        float thickness, kg_colour colour) {
    kg_draw_path(picture, points, count, closed, thickness * 1.5f + 1,
                 kg_colour_fade(KG_SHADOW, (float)colour.alpha / 255));
    kg_draw_path(picture, points, count, closed, thickness, colour);
}

static void cover_box_row(uint8_t *row, int y, kg_rect box, int radius) {
    bool inside = y >= 0 && y < box.height;
    memset(row, inside ? 255 : 0, box.width);
    int from_edge = kg_min(y, box.height - 1 - y);
    for (int x = 0; inside && from_edge < radius && x < radius; x++) {
        float distance = kg_length((float)(radius - x) - 0.5f, (float)(radius - from_edge) - 0.5f);
        row[x] = row[box.width - 1 - x] = cover((float)radius - distance);
    }
}

void kg_draw_box(const kg_picture *picture, kg_rect box, int radius, kg_colour colour) {
    kg_ink ink = kg_ink_for(picture, colour);
    box.width = kg_clamp(box.width, 0, KG_LARGEST_SIDE);
    radius = kg_min(radius, kg_min(box.width, box.height) / 2);
    band coverage;
    for (int y = box.y & ~1; y < box.y + box.height; y += 2) {
        for (int row = 0; row < 2; row++)
            cover_box_row(coverage.rows[row], y + row - box.y, box, radius);
        draw_band(picture, &coverage, box.x, y, box.width, ink);
    }
}

void kg_draw_polygon(const kg_picture *picture, const kg_polygon *polygon, kg_colour colour) {
    const kg_plane *luma = &picture->planes[0];
    kg_ink ink = kg_ink_for(picture, colour);
    band coverage;
    memset(&coverage, 255, sizeof coverage);
    for (int y = 0; y < luma->height; y += 2) {
        float crossings[KG_MOST_CORNERS];
        int count = kg_polygon_crossings(polygon, (float)y + 0.5f, crossings);
        for (int i = 0; i + 1 < count; i += 2) {
            int left = ceiling_within(crossings[i], luma->width);
            draw_band(picture, &coverage, left, y,
                      ceiling_within(crossings[i + 1], luma->width) - left, ink);
        }
    }
}
