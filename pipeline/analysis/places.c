#include "pipeline/analysis/places.h"

static kg_status read_points(const kg_stage *stage, const char *kind, const kg_shape *shape,
                             kg_polygon *polygon) {
    const double *numbers = shape->numbers.values;
    polygon->count = shape->numbers.count / 2;
    for (int i = 0; i < polygon->count; i++) {
        if (fabs(numbers[2 * i]) > 4 * KG_LARGEST_SIDE ||
            fabs(numbers[2 * i + 1]) > 4 * KG_LARGEST_SIDE)
            return kg_fail(stage->log, KG_INVALID, "%s '%s' has a point far outside any frame",
                           kind, shape->name);
        polygon->corners[i] = (kg_point){(float)numbers[2 * i], (float)numbers[2 * i + 1]};
    }
    return KG_OK;
}

// Zero only if all corners are in line, whether or not the edges cross.
static float fanned_area(const kg_polygon *polygon) {
    float area = 0;
    for (int i = 2; i < polygon->count; i++) {
        kg_point a = polygon->corners[0], b = polygon->corners[i - 1], c = polygon->corners[i];
        area += fabsf((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)) / 2;
    }
    return area;
}

kg_status kg_read_polygon(const kg_stage *stage, const char *kind, const kg_shape *shape,
                          kg_polygon *polygon) {
    int count = shape->numbers.count;
    if (count % 2 || count < 4 || count > 2 * KG_MOST_CORNERS)
        return kg_fail(stage->log, KG_INVALID,
                       "%s '%s' has %d numbers, but needs X,Y of 3 to %d corners, or of two "
                       "opposite corners of a rectangle",
                       kind, shape->name, count, KG_MOST_CORNERS);
    if (read_points(stage, kind, shape, polygon))
        return KG_INVALID;
    if (polygon->count == 2) {
        kg_point a = polygon->corners[0], b = polygon->corners[1];
        *polygon = (kg_polygon){4, {a, {b.x, a.y}, b, {a.x, b.y}}};
    }
    if (fanned_area(polygon) <= 1)
        return kg_fail(stage->log, KG_INVALID,
                       "%s '%s' has no area: give its corners in pixels, and not in one line", kind,
                       shape->name);
    return KG_OK;
}

kg_status kg_read_line(const kg_stage *stage, const kg_shape *shape, kg_polygon *line) {
    if (shape->numbers.count != 4)
        return kg_fail(stage->log, KG_INVALID, "line '%s' has %d numbers, but needs X1,Y1,X2,Y2",
                       shape->name, shape->numbers.count);
    if (read_points(stage, "line", shape, line))
        return KG_INVALID;
    if (kg_box_longer_side(kg_polygon_bounds(line)) <= 1)
        return kg_fail(stage->log, KG_INVALID, "line '%s' has no length: give its ends in pixels",
                       shape->name);
    return KG_OK;
}

kg_status kg_check_in_frame(const kg_stage *stage, const char *kind, const char *name,
                            const kg_polygon *polygon) {
    int width = stage->source->width, height = stage->source->height;
    if (kg_box_gap(kg_polygon_bounds(polygon), (kg_box){0, 0, (float)width, (float)height}) > 0)
        return kg_fail(stage->log, KG_INVALID,
                       "%s '%s' lies outside the %dx%d frame; -o still.png shows its coordinates",
                       kind, name, width, height);
    return KG_OK;
}
