#include "pipeline/draw/points.h"

#include <string.h>

enum { LENGTH = 64, MOST_NAMED = 20 };

// A place is added once the point has moved this many pixels, so a slow point has a long trail too.
static const float LEAST_STEP = 1.5f;

typedef struct kg_point_path {
    kg_sighting sightings[LENGTH];
    int count;
} path;

void kg_point_paths_follow(kg_point_paths *paths, const kg_points *points, kg_arena *arena) {
    if (!paths->each)
        paths->each = kg_arena_alloc(arena, points->named->count, sizeof(path));
    for (int i = 0; paths->each && i < points->named->count; i++) {
        path *each = &paths->each[i];
        kg_sighting now = points->sightings[i], last = each->sightings[kg_max(each->count - 1, 0)];
        if (each->count && now.visible == last.visible &&
            (!now.visible ||
             kg_length(now.place.x - last.place.x, now.place.y - last.place.y) < LEAST_STEP))
            continue;
        if (each->count == LENGTH)
            memmove(each->sightings, each->sightings + 1, sizeof now * --each->count);
        each->sightings[each->count++] = now;
    }
}

// It has a gap where the point was hidden.
static void draw_path(const kg_picture *picture, const kg_style *style, const path *drawn,
                      kg_colour colour) {
    kg_point places[LENGTH];
    for (int i = 0, count = 0; i <= drawn->count; i++) {
        if (i < drawn->count && drawn->sightings[i].visible) {
            places[count++] = drawn->sightings[i].place;
            continue;
        }
        if (count > 1)
            kg_draw_edged_path(picture, places, count, false, 0.75f * style->stroke, colour);
        count = 0;
    }
}

// A disc while it is visible, and a ring where it is expected while it is not.
static void draw_marker(const kg_picture *picture, const kg_style *style, kg_sighting at,
                        kg_colour colour) {
    enum { CORNERS = 12 };
    float radius = 2.2f * style->stroke;
    kg_point ring[CORNERS];
    for (int i = 0; i < CORNERS; i++) {
        float angle = 2 * (float)M_PI * (float)i / CORNERS;
        ring[i] = (kg_point){at.place.x + radius * cosf(angle), at.place.y + radius * sinf(angle)};
    }
    kg_draw_edged_path(picture, ring, CORNERS, true, 0.6f * style->stroke, colour);
    if (at.visible)
        kg_draw_stroke(picture, at.place, at.place, 2 * radius, colour);
}

void kg_draw_points(const kg_picture *picture, const kg_style *style, const kg_point_paths *paths,
                    const kg_points *points) {
    int count = points->named->count;
    kg_box frame = {-1, -1, (float)picture->planes[0].width, (float)picture->planes[0].height};
    for (int i = 0; paths->each && i < count; i++)
        draw_path(picture, style, &paths->each[i], kg_identity_colour(i));
    for (int i = 0; i < count; i++) {
        kg_point at = points->sightings[i].place;
        if (at.x < frame.left || at.y < frame.top || at.x > frame.right || at.y > frame.bottom)
            continue;
        draw_marker(picture, style, points->sightings[i], kg_identity_colour(i));
        if (count <= MOST_NAMED)
            kg_draw_label(picture, style->small, (int)at.x + style->em / 2,
                          (int)at.y + style->em / 4, kg_identity_colour(i), KG_PANEL,
                          points->named->values[i].name);
    }
}
