// Nothing is recognised, but outlines hint at where one thing ends and another begins.
#pragma once

#include "pipeline/analysis/geometry.h"

static const float KG_UPRIGHT = 1.7f, KG_TALLEST = 4.8f; // A figure's height over its width.
// Shares of a box: that a vehicle fills, and that not even a striding figure falls below.
static const float KG_COMPACT_FILL = 0.58f, KG_SPARSE_FILL = 0.33f;

static inline bool kg_is_upright(kg_box box) {
    return box.bottom - box.top > KG_UPRIGHT * (box.right - box.left);
}

// As two people do who walk together.
static inline bool kg_stand_abreast(kg_box a, kg_box b) {
    kg_point common = kg_box_size(kg_box_common(a, b)), all = kg_box_size(kg_box_around(a, b));
    return kg_is_upright(a) && kg_is_upright(b) && common.y > 0.6f * all.y &&
           common.x < 0.35f * all.x;
}

// As a body and its legs are.
static inline bool kg_are_one_figure(kg_box a, kg_box b) {
    kg_point common = kg_box_size(kg_box_common(a, b)), all = kg_box_size(kg_box_around(a, b));
    kg_point first = kg_box_size(a), second = kg_box_size(b);
    bool are_squat =
        first.y < 1.2f * first.x && second.y < 1.2f * second.x; // As cars in a lane are.
    return kg_is_upright(kg_box_around(a, b)) && !are_squat && all.y < KG_TALLEST * all.x &&
           common.x > 0.6f * kg_smaller(first.x, second.x) && -common.y < 0.25f * all.y;
}

// As a vehicle is.
static inline bool kg_is_compact(kg_box box, float area) {
    kg_point size = kg_box_size(box);
    return area > KG_COMPACT_FILL * size.x * size.y && size.x < 2.4f * size.y &&
           size.y < 1.4f * size.x;
}
