#include "pipeline/analysis/tripwire.h"

#include <stddef.h>

// A box also moves when it changes shape, or shifts to flutter nearby. So an object has crossed
// only if its vectors took it this many pixels the same way.
static const float LEAST_RUN_UP = 4;
static const float MARGIN = 4, MARGIN_SHARE = 0.07f; // Past the line: pixels, and of its size.
static const float UNSEEN_SECONDS =
    0.3f; // For which it is taken to have moved before it was found.

const char *const kg_heading_names[] = {"right", "down", "left", "up", NULL};

kg_heading kg_heading_of(kg_point vector) {
    if (fabsf(vector.x) >= fabsf(vector.y))
        return vector.x >= 0 ? KG_RIGHT : KG_LEFT;
    return vector.y >= 0 ? KG_DOWN : KG_UP;
}

kg_heading kg_tripwire_forwards(const kg_tripwire *wire) {
    return fabsf(wire->to.y - wire->from.y) >= fabsf(wire->to.x - wire->from.x) ? KG_RIGHT
                                                                                : KG_DOWN;
}

// Pixels past the line, forwards.
static float past(const kg_tripwire *wire, kg_point point) {
    float normal_x = wire->to.y - wire->from.y, normal_y = wire->from.x - wire->to.x;
    float forwards = kg_tripwire_forwards(wire) == KG_RIGHT ? normal_x : normal_y;
    return (normal_x * (point.x - wire->from.x) + normal_y * (point.y - wire->from.y)) /
           copysignf(kg_length(normal_x, normal_y), forwards);
}

// For points on opposite sides: whether the way between them passes between the line's ends.
static bool passes_through(const kg_tripwire *wire, kg_point a, kg_point b) {
    float part = past(wire, a) / (past(wire, a) - past(wire, b));
    kg_point meeting = {a.x + part * (b.x - a.x), a.y + part * (b.y - a.y)};
    return kg_segment_distance(meeting, wire->from, wire->to) < 0.5f;
}

kg_heading kg_tripwire_watch(kg_tripwire *wire, const kg_object *object) {
    kg_passer *passer = &wire->passers[object->slot];
    if (passer->serial != object->serial)
        *passer = (kg_passer){object->serial, object->origin, true, 0, -UNSEEN_SECONDS};
    if (object->unseen > 0 && !object->has_left)
        return KG_NOWHERE;
    kg_point centre = object->has_left ? object->anchor : kg_box_centre(object->box),
             last = passer->last;
    kg_point ahead = {centre.x + object->velocity.x, centre.y + object->velocity.y};
    float now = past(wire, centre), side = past(wire, last) >= 0 ? 1 : -1;
    float approach = side * (now - past(wire, ahead)); // Pixels a second.
    passer->run_up = kg_clampf(passer->run_up + approach * (float)(object->age - passer->age), 0,
                               2 * LEAST_RUN_UP);
    passer->age = object->age;
    bool clear = fabsf(now) > MARGIN + 0.15f * kg_box_longer_side(object->box);
    if ((now >= 0) == (side > 0)) {
        passer->last = centre;
        passer->clear |= clear;
        return KG_NOWHERE;
    }
    if (passer->run_up < LEAST_RUN_UP ||
        !(clear ||
          (passer->clear && approach > 0 &&
           fabsf(now) > kg_larger(MARGIN, MARGIN_SHARE * kg_box_longer_side(object->box)))))
        return KG_NOWHERE;
    *passer = (kg_passer){object->serial, centre, clear, 0, object->age};
    if (!passes_through(wire, last, centre))
        return KG_NOWHERE;
    return kg_tripwire_forwards(wire) + (now >= 0 ? 0 : 2);
}
