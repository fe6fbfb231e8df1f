#include "pipeline/analysis/geometry.h"

int kg_polygon_crossings(const kg_polygon *polygon, float y, float crossings[KG_MOST_CORNERS]) {
    int count = 0;
    for (int i = 0; i < polygon->count; i++) {
        kg_point a = polygon->corners[i], b = polygon->corners[(i + 1) % polygon->count];
        if ((a.y <= y) == (b.y <= y))
            continue;
        float x = a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
        int place = count++;
        for (; place > 0 && crossings[place - 1] > x; place--)
            crossings[place] = crossings[place - 1];
        crossings[place] = x;
    }
    return count;
}

bool kg_polygon_contains(const kg_polygon *polygon, kg_point point) {
    float crossings[KG_MOST_CORNERS];
    int count = kg_polygon_crossings(polygon, point.y, crossings), passed = 0;
    while (passed < count && crossings[passed] <= point.x)
        passed++;
    return passed % 2;
}

kg_box kg_polygon_bounds(const kg_polygon *polygon) {
    kg_box bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < polygon->count; i++) {
        kg_point corner = polygon->corners[i];
        bounds = kg_box_around(bounds, (kg_box){corner.x, corner.y, corner.x, corner.y});
    }
    return bounds;
}
