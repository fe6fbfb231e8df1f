#include "pipeline/analysis/objects/seam.h"

enum { LEAST_SIDE = 16 };

static bool is_upright(kg_box box) {
    return box.bottom - box.top > 1.7f * (box.right - box.left);
}

bool kg_stand_abreast(kg_box a, kg_box b) {
    kg_point common = kg_box_size(kg_box_common(a, b)), all = kg_box_size(kg_box_around(a, b));
    return is_upright(a) && is_upright(b) && common.y > 0.6f * all.y && common.x < 0.35f * all.x;
}

// The deepest point below `depth` times the lower of the peaks on its two sides, or 0.
static int find_valley(const int16_t *profile, int count, float least_peak, float depth) {
    int valley = 0;
    int16_t peaks_after[KG_SCENE_MOST_SIDE];
    for (int i = count - 1, peak = 0; i >= 0; i--)
        peaks_after[i] = (int16_t)(peak = kg_max(peak, profile[i]));
    for (int i = 0, peak = 0; i < count; i++) {
        peak = kg_max(peak, profile[i]);
        float lower = (float)kg_min(peak, peaks_after[i]);
        if (lower > least_peak && (float)profile[i] < depth * lower) {
            depth = (float)profile[i] / lower;
            valley = i;
        }
    }
    return valley;
}

// Shrinks a box to the blob's pixels in it, and gives their number.
static float fit_part(const kg_blob *blob, kg_box *part) {
    kg_box fitted = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    float area = 0;
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        kg_box inside =
            kg_box_common(*part, (kg_box){run->left, run->y, run->right, (float)run->y + 1});
        area += kg_box_area(inside);
        fitted = kg_box_area(inside) > 0 ? kg_box_around(fitted, inside) : fitted;
    }
    *part = fitted;
    return area;
}

static bool is_compact(kg_box box, float area) {
    kg_point size = kg_box_size(box);
    return area > 0.62f * size.x * size.y && size.x < 2 * size.y && size.y < 1.4f * size.x;
}

bool kg_find_seam(const kg_blob *blob, kg_box halves[2]) {
    kg_point size = kg_box_size(blob->box);
    if (size.y < LEAST_SIDE)
        return false;
    int left = (int)blob->box.left, top = (int)blob->box.top, first = 0;
    int16_t heights[KG_SCENE_MOST_SIDE] = {0}, widths[KG_SCENE_MOST_SIDE] = {0};
    for (const kg_pixel_run *run = blob->runs; run; run = run->next) {
        first = widths[run->y - top] ? first : run->left;
        widths[run->y - top] = (int16_t)(run->right - first);
        for (int x = run->left; x < run->right; x++)
            heights[x - left]++;
    }
    float all = (float)blob->area;
    int column = find_valley(heights, (int)size.x, 0.6f * size.y, 0.65f);
    if (column) {
        halves[0] = halves[1] = blob->box;
        halves[0].right = halves[1].left = (float)(left + column);
        float area = fit_part(blob, &halves[0]), other = fit_part(blob, &halves[1]);
        if (kg_smaller(area, other) > 0.28f * all && kg_stand_abreast(halves[0], halves[1]))
            return true;
    }
    int row = find_valley(widths, (int)size.y, 0.4f * size.x, 0.55f);
    if (!row)
        return false;
    halves[0] = halves[1] = blob->box;
    halves[0].bottom = halves[1].top = (float)(top + row);
    float area = fit_part(blob, &halves[0]), other = fit_part(blob, &halves[1]);
    return kg_smaller(area, other) > 0.25f * all && is_compact(halves[0], area) &&
           is_compact(halves[1], other);
}
