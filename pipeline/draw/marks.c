#include "pipeline/draw/marks.h"

#include <stdio.h>
#include <string.h>

static const double FADE_SECONDS = 0.6, FLASH_SECONDS = 0.5;

#define ZONE_COLOUR ((kg_colour){120, 200, 255, 255})
#define DARK_TEXT ((kg_colour){10, 12, 16, 255})

// Older parts are thinner.
static void draw_trail(const kg_picture *picture, const kg_style *style, const kg_object *object,
                       kg_colour colour) {
    kg_point points[KG_TRAIL_POINTS + 1];
    int count = object->trail_count;
    memcpy(points, object->trail, sizeof *points * count);
    points[count] = object->anchor;
    for (int edge = 1; edge >= 0; edge--)
        for (int i = 0; i < count; i++) {
            float thickness = style->stroke * (0.3f + 1.2f * (float)(i + 1) / (float)count);
            kg_draw_stroke(picture, points[i], points[i + 1],
                           thickness + (float)edge * style->stroke,
                           edge ? kg_colour_fade(KG_SHADOW, (float)colour.alpha / 400) : colour);
        }
    kg_draw_stroke(picture, points[count], points[count], 3 * style->stroke, colour);
}

static kg_colour colour_of(const kg_object *object) {
    return kg_colour_fade(kg_identity_colour(object->id),
                          kg_clampf((float)(1.3 - object->unseen / FADE_SECONDS), 0, 1));
}

// Between pixels, where a line two pixels thick is crisp.
static kg_box frame_around(const kg_style *style, const kg_object *object) {
    kg_box box = kg_box_grown(object->box, style->stroke);
    return (kg_box){rintf(box.left) + 0.5f, rintf(box.top) + 0.5f, rintf(box.right) - 0.5f,
                    rintf(box.bottom) - 0.5f};
}

static void draw_outline(const kg_picture *picture, const kg_style *style, kg_box box,
                         kg_colour colour) {
    kg_point corners[] = {
        {box.left, box.top}, {box.right, box.top}, {box.right, box.bottom}, {box.left, box.bottom}};
    kg_draw_edged_path(picture, corners, KG_COUNT(corners), true, style->stroke, colour);
}

void kg_draw_region(const kg_picture *picture, const kg_style *style, kg_box box, kg_colour colour,
                    const char *text) {
    draw_outline(picture, style, box, colour);
    kg_draw_label(picture, style->small, (int)lrintf(box.left - style->stroke / 2),
                  (int)box.top - kg_label_size(style->small, text).height + 1, DARK_TEXT, colour,
                  text);
}

void kg_draw_object(const kg_picture *picture, const kg_style *style, const kg_object *object) {
    kg_colour colour = colour_of(object);
    if (!colour.alpha)
        return;
    draw_trail(picture, style, object, colour);
    draw_outline(picture, style, frame_around(style, object), colour);
}

static bool is_free(kg_rect place, const kg_rect *placed, int count) {
    for (const kg_rect *other = placed; other < placed + count; other++)
        if (place.x < other->x + other->width && other->x < place.x + place.width &&
            place.y < other->y + other->height && other->y < place.y + place.height)
            return false;
    return true;
}

kg_rect kg_draw_object_label(const kg_picture *picture, const kg_style *style,
                             const kg_object *object, const char *note, const kg_rect *placed,
                             int count) {
    kg_colour colour = colour_of(object);
    if (!colour.alpha)
        return (kg_rect){0};
    kg_box box = frame_around(style, object);
    char text[2 * KG_LABEL_SIZE];
    snprintf(text, sizeof text, "#%d  %s", object->id, note);
    if (!*note || (float)kg_label_size(style->small, text).width > 3 * (box.right - box.left))
        snprintf(text, sizeof text, "#%d", object->id);
    kg_rect place = kg_label_size(style->small, text);
    place.x = (int)lrintf(box.left - style->stroke / 2);
    place.y = (int)box.top - place.height + 1;
    if (!is_free(place, placed, count))
        place.y = (int)box.bottom;
    return kg_draw_label(picture, style->small, place.x, place.y,
                         kg_colour_fade(DARK_TEXT, (float)colour.alpha / 255), colour, text);
}

static void draw_zone(const kg_picture *picture, const kg_style *style, const kg_zone_state *zone) {
    const kg_polygon *polygon = zone->polygon;
    kg_colour colour = zone->active ? KG_ALERT : ZONE_COLOUR;
    kg_draw_polygon(picture, polygon, kg_colour_fade(colour, zone->active ? 0.18f : 0.1f));
    kg_draw_edged_path(picture, polygon->corners, polygon->count, true, style->stroke, colour);
    kg_point corner = polygon->corners[0];
    for (int i = 1; i < polygon->count; i++)
        if (polygon->corners[i].x + 2 * polygon->corners[i].y < corner.x + 2 * corner.y)
            corner = polygon->corners[i];
    char text[KG_LABEL_SIZE];
    snprintf(text, sizeof text, "%.100s  %d", zone->name, zone->objects);
    kg_draw_label(picture, style->font, (int)corner.x + style->em / 3,
                  kg_max((int)corner.y + style->em / 3, 2 * style->em + style->margin), colour,
                  KG_PANEL, text);
}

static void draw_line(const kg_picture *picture, const kg_style *style, const kg_line_state *line) {
    static const char *const signs[] = {"→", "↓", "←", "↑"};
    kg_colour colour = line->since_last < FLASH_SECONDS ? KG_ALERT : KG_WHITE;
    kg_point ends[] = {line->from, line->to};
    kg_draw_edged_path(picture, ends, 2, false, 1.2f * style->stroke, colour);
    for (int i = 0; i < 2; i++)
        kg_draw_stroke(picture, ends[i], ends[i], 3.5f * style->stroke, colour);
    char text[KG_LABEL_SIZE];
    snprintf(text, sizeof text, "%.100s   %s %d   %s %d", line->name, signs[line->forwards],
             line->counts[0], signs[line->forwards + 2], line->counts[1]);
    kg_point start =
        ends[line->forwards == KG_RIGHT ? ends[1].y < ends[0].y : ends[1].x < ends[0].x];
    int above = (int)start.y - kg_label_size(style->font, text).height - style->em / 2;
    kg_draw_label(picture, style->font, (int)start.x + style->em / 2,
                  kg_max(above, 2 * style->em + style->margin), colour, KG_PANEL, text);
}

void kg_draw_watch(const kg_picture *picture, const kg_style *style, const kg_watch *watch) {
    for (int i = 0; i < watch->zone_count; i++)
        draw_zone(picture, style, &watch->zones[i]);
    for (int i = 0; i < watch->line_count; i++)
        draw_line(picture, style, &watch->lines[i]);
}

void kg_draw_ignored(const kg_picture *picture, const kg_style *style, const kg_polygon *polygons,
                     int count) {
    for (const kg_polygon *polygon = polygons; polygon < polygons + count; polygon++) {
        kg_draw_polygon(picture, polygon, kg_colour_fade(KG_PANEL, 0.55f));
        kg_draw_path(picture, polygon->corners, polygon->count, true, 0.7f * style->stroke,
                     KG_MUTED);
    }
}

// A light rule beside a dark one, so that one of them shows.
static void draw_rule(const kg_picture *picture, kg_rect rule, bool major) {
    kg_rect beside = rule;
    *(rule.width < rule.height ? &beside.x : &beside.y) += kg_min(rule.width, rule.height);
    kg_draw_box(picture, beside, 0, kg_colour_fade(KG_BLACK, major ? 0.5f : 0.18f));
    kg_draw_box(picture, rule, 0, kg_colour_fade(KG_WHITE, major ? 0.8f : 0.3f));
}

void kg_draw_grid(const kg_picture *picture, const kg_style *style) {
    int width = picture->planes[0].width, height = picture->planes[0].height;
    int spacing = (int)kg_round_step(4 * style->em), thickness = kg_max(style->em / 20, 1);
    for (int x = spacing / 2; x < width; x += spacing / 2)
        draw_rule(picture, (kg_rect){x, 0, thickness, height}, x % spacing == 0);
    for (int y = spacing / 2; y < height; y += spacing / 2)
        draw_rule(picture, (kg_rect){0, y, width, thickness}, y % spacing == 0);
    for (int at = spacing; at < kg_max(width, height); at += spacing) {
        char text[KG_LABEL_SIZE];
        snprintf(text, sizeof text, "%d", at);
        kg_rect size = kg_label_size(style->small, text);
        if (at < width)
            kg_draw_label(picture, style->small, at - size.width / 2, 0, KG_WHITE, KG_PANEL, text);
        if (at < height)
            kg_draw_label(picture, style->small, 0, at - size.height / 2, KG_WHITE, KG_PANEL, text);
    }
}
