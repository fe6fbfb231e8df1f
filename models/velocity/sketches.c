#include "models/velocity/sketches.h"

#include <stdlib.h>

static const float CHANCE_MISFIT = 0.55f;

const kg_sketch *kg_sketches_add(kg_sketches *ring, kg_sketch_flow *flow, const kg_field *field,
                                 const kg_pyramid *now, const kg_pyramid *before) {
    ring->newest = (ring->newest + 1) % KG_COUNT(ring->all);
    ring->drawn = kg_min(ring->drawn + 1, KG_COUNT(ring->all));
    kg_sketch *sketch = &ring->all[ring->newest];
    kg_sketch_draw(sketch, flow, field, now, before);
    // In a flash or a blur the camera goes on as it did, and at a cut its vectors are of chance.
    if (isnan(sketch->u) || sketch->misfit > CHANCE_MISFIT) {
        sketch->u = kg_sketch_ago(ring, 1)->u;
        sketch->v = kg_sketch_ago(ring, 1)->v;
    }
    return sketch;
}

// The samples of the newest sketch that an earlier one shows too, once the camera's pan is undone.
typedef struct {
    kg_bounds area;
    int columns, shift; // A sample at `i` lay at `i - shift`.
    int count;
} overlap;

static overlap overlap_after(const kg_sketches *ring, int steps, float u, float v) {
    int x = (int)lrintf(u), y = (int)lrintf(v), columns = kg_sketch_ago(ring, 0)->columns;
    kg_bounds now = kg_sketch_ago(ring, 0)->picture, then = kg_sketch_ago(ring, steps)->picture;
    kg_bounds area = {kg_max(now.left, then.left + x), kg_max(now.top, then.top + y),
                      kg_min(now.right, then.right + x), kg_min(now.bottom, then.bottom + y)};
    return (overlap){area, columns, y * columns + x,
                     kg_max(area.right - area.left, 0) * kg_max(area.bottom - area.top, 0)};
}

static overlap overlap_with(const kg_sketches *ring, int steps) {
    float u = 0, v = 0;
    for (int i = 0; i < steps; i++) {
        u += kg_sketch_ago(ring, i)->u;
        v += kg_sketch_ago(ring, i)->v;
    }
    return overlap_after(ring, steps, u, v);
}

// Runs with `i` at each.
#define FOR_EACH_SAMPLE(common)                                                                    \
    for (int row = (common).area.top; row < (common).area.bottom; row++)                           \
        for (int i = row * (common).columns + (common).area.left;                                  \
             i < row * (common).columns + (common).area.right; i++)

static float correlation(double ab, double aa, double bb) {
    return (float)(ab / sqrt(aa * bb + KG_SKETCH_UNIT * KG_SKETCH_UNIT));
}

static float likeness_over(const kg_sketches *ring, int steps, overlap common) {
    const kg_sketch *now = kg_sketch_ago(ring, 0);
    const int8_t *then = kg_sketch_ago(ring, steps)->structure;
    int ab = 0, aa = 0, bb = 0;
    FOR_EACH_SAMPLE(common) {
        ab += now->structure[i] * then[i - common.shift];
        aa += now->structure[i] * now->structure[i];
        bb += then[i - common.shift] * then[i - common.shift];
    }
    return 5 * common.count < 2 * overlap_with(ring, 0).count ? NAN : correlation(ab, aa, bb);
}

float kg_sketches_likeness(const kg_sketches *ring, int steps) {
    return likeness_over(ring, steps, overlap_with(ring, steps));
}

float kg_sketches_likeness_in_place(const kg_sketches *ring, int steps) {
    return likeness_over(ring, steps, overlap_after(ring, steps, 0, 0));
}

// Adds up the novelty of the steps from `newest` ago to just short of `oldest` ago.
static void sum_novelty(int16_t *sums, const kg_sketches *ring, int newest, int oldest) {
    for (int steps = newest; steps < oldest; steps++) {
        overlap common = overlap_with(ring, steps);
        const int8_t *novelty = kg_sketch_ago(ring, steps)->novelty;
        FOR_EACH_SAMPLE(common)
        sums[i] = (int16_t)(sums[i] + novelty[i - common.shift]);
    }
}

float kg_sketches_unexplained(const kg_sketches *ring, int steps) {
    int16_t novelty[KG_SKETCH_SAMPLES] = {0};
    sum_novelty(novelty, ring, 0, steps);
    overlap common = overlap_with(ring, steps);
    const int8_t *now = kg_sketch_ago(ring, 0)->structure,
                 *then = kg_sketch_ago(ring, steps)->structure;
    double ab = 0, aa = 0, bb = 0;
    FOR_EACH_SAMPLE(common) {
        int change = now[i] - then[i - common.shift];
        ab += change * novelty[i];
        aa += change * change;
        bb += novelty[i] * novelty[i];
    }
    return correlation(ab, aa, bb);
}

float kg_sketches_detour(const kg_sketches *ring, int steps) {
    overlap common = overlap_with(ring, steps), middle = overlap_with(ring, steps / 2);
    common.area = (kg_bounds){kg_max(common.area.left, middle.area.left),
                              kg_max(common.area.top, middle.area.top),
                              kg_min(common.area.right, middle.area.right),
                              kg_min(common.area.bottom, middle.area.bottom)};
    int outside = 0, whole = 1;
    FOR_EACH_SAMPLE(common) {
        int last = kg_sketch_ago(ring, 0)->tones[i],
            first = kg_sketch_ago(ring, steps)->tones[i - common.shift];
        int between = kg_sketch_ago(ring, steps / 2)->tones[i - middle.shift];
        outside += abs(between - kg_clamp(between, kg_min(first, last), kg_max(first, last)));
        whole += abs(last - first);
    }
    return (float)outside / (float)whole;
}

float kg_sketches_persistence(const kg_sketches *ring) {
    enum { NOISE = 7 };
    if (ring->drawn < 5)
        return 0;
    int16_t newer[KG_SKETCH_SAMPLES] = {0}, older[KG_SKETCH_SAMPLES] = {0};
    sum_novelty(newer, ring, 0, 2);
    sum_novelty(older, ring, 2, 4);
    overlap all = overlap_with(ring, 0);
    float persistence = 0;
    FOR_EACH_SAMPLE(all)
    persistence += (float)(2 * newer[i] * older[i]) /
                   (float)(newer[i] * newer[i] + older[i] * older[i] + NOISE);
    return persistence / (float)all.count;
}

int kg_sketches_shared(const kg_sketches *ring, int steps) {
    return overlap_with(ring, steps).count;
}
