#include "models/velocity/visibility.h"

#include <string.h>

// A pixel's confidence is halved by a mismatch of this many grey levels, plus this share of its
// cell's contrast, which blur and a tenth of a pixel of error explain.
static const float HALF_MISMATCH = 8, HALF_MISMATCH_SHARE = 0.4f;
static const float HIDDEN = 0.1f; // The share of its confidence that a beaten pixel keeps.

// A claim is a confidence, then u and v in pixels that wrap around. The greatest wins.
enum { PART_BITS = 10, PART_MASK = (1 << PART_BITS) - 1, STEPS_A_CONFIDENCE = 2000, RIVAL_GAP = 2 };

typedef struct {
    const kg_visibility *scene;
    float *confidence;
} job;

// Between the four values around (x, y), which lies within them.
#define BILINEAR(upper, lower, left, right, x, y)                                                  \
    ((1 - (y)) * ((upper)[left] + (x) * ((upper)[right] - (upper)[left])) +                        \
     (y) * ((lower)[left] + (x) * ((lower)[right] - (lower)[left])))

static float tone_at(const kg_plane *plane, float x, float y) {
    int left = (int)x, top = (int)y; // The plane's margin holds the pixels after these.
    const uint8_t *upper = kg_plane_row(plane, top), *lower = upper + plane->stride;
    return BILINEAR(upper, lower, left, left + 1, x - left, y - top);
}

static float chance_at(const kg_field *cells, int pixel_x, int pixel_y) {
    float x = kg_clampf((pixel_x + 0.5f) / KG_CELL - 0.5f, 0, (float)(cells->columns - 1));
    float y = kg_clampf((pixel_y + 0.5f) / KG_CELL - 0.5f, 0, (float)(cells->rows - 1));
    int left = (int)x, top = (int)y, right = kg_min(left + 1, cells->columns - 1);
    const float *upper = cells->confidence + top * cells->columns;
    const float *lower = top + 1 < cells->rows ? upper + cells->columns : upper;
    return BILINEAR(upper, lower, left, right, x - left, y - top);
}

// The pixel nearest to where this one goes, or -1 if that is outside the frame.
static int destination(const kg_plane *plane, int x, int y, const float *vector) {
    float to_x = x + vector[0] + 0.5f, to_y = y + vector[1] + 0.5f;
    bool inside = to_x >= 0 && to_y >= 0 && to_x < plane->width && to_y < plane->height;
    return inside ? (int)to_y * plane->width + (int)to_x : -1;
}

static int claim_of(float confidence, const float *vector) {
    return (int)(confidence * STEPS_A_CONFIDENCE) << 2 * PART_BITS |
           ((int)lrintf(vector[0]) & PART_MASK) << PART_BITS | ((int)lrintf(vector[1]) & PART_MASK);
}

static bool are_apart(int a, int b) {
    int gap = (a - b) & PART_MASK;
    return gap >= RIVAL_GAP && gap <= PART_MASK + 1 - RIVAL_GAP;
}

static float match_confidence(const kg_visibility *scene, int x, int y, const float *vector) {
    const kg_field *cells = scene->cells;
    float found = tone_at(scene->second, kg_larger(x + vector[0], 0), kg_larger(y + vector[1], 0));
    float mismatch =
        kg_plane_row(scene->first, y)[x] - (scene->grid->gain * found + scene->grid->offset);
    mismatch /= HALF_MISMATCH +
                HALF_MISMATCH_SHARE * cells->contrast[y / KG_CELL * cells->columns + x / KG_CELL];
    return chance_at(cells, x, y) / (1 + mismatch * mismatch);
}

static void claim_row(void *context, int y, int worker) {
    (void)worker;
    const job *work = context;
    const kg_visibility *scene = work->scene;
    for (int x = 0, at = y * scene->first->width; x < scene->first->width; x++, at++) {
        const float *vector = scene->flow + 2 * (size_t)at;
        int to = destination(scene->second, x, y, vector);
        work->confidence[at] = to < 0 ? 0 : match_confidence(scene, x, y, vector);
        if (to >= 0)
            kg_raise(scene->claims + to, claim_of(work->confidence[at], vector));
    }
}

static void contest_row(void *context, int y, int worker) {
    (void)worker;
    const job *work = context;
    const kg_visibility *scene = work->scene;
    for (int x = 0, at = y * scene->first->width; x < scene->first->width; x++, at++) {
        const float *vector = scene->flow + 2 * (size_t)at;
        int to = destination(scene->second, x, y, vector);
        if (to < 0)
            continue;
        int own = claim_of(0, vector);
        int best = atomic_load_explicit(scene->claims + to, memory_order_relaxed);
        if (are_apart(own, best) || are_apart(own >> PART_BITS, best >> PART_BITS))
            work->confidence[at] *= HIDDEN;
    }
}

void kg_pixel_confidence(const kg_visibility *scene, float *confidence, kg_pool *pool) {
    job work = {scene, NULL};
    work.confidence = confidence;
    int height = scene->first->height;
    memset((void *)scene->claims, 0, sizeof(atomic_int) * scene->first->width * height);
    kg_pool_run(pool, height, claim_row, &work);
    kg_pool_run(pool, height, contest_row, &work);
}
