#include "pipeline/analysis/objects/template.h"

enum { SIDE = KG_TEMPLATE_SIDE };

static void place_samples(const kg_raster *raster, kg_box box, int columns[SIDE], int rows[SIDE]) {
    for (int i = 0; i < SIDE; i++) {
        float part = ((float)i + 0.5f) / SIDE;
        columns[i] = kg_raster_index(raster, box.left + part * (box.right - box.left), 0);
        rows[i] = kg_raster_index(raster, 0, box.top + part * (box.bottom - box.top));
    }
}

void kg_template_learn(kg_template *appearance, const kg_raster *raster, const kg_colours *frame,
                       const uint16_t *labels, int label, kg_box box, float rate) {
    int columns[SIDE], rows[SIDE];
    place_samples(raster, box, columns, rows);
    for (int s = 0; s < SIDE * SIDE; s++) {
        int i = rows[s / SIDE] + columns[s % SIDE];
        __auto_type sample = &appearance->samples[s];
        sample->cover *= 1 - rate;
        if (labels[i] != label)
            continue;
        sample->cover += rate;
        float share = rate / sample->cover;
        sample->y += share * (frame->y[i] - sample->y);
        sample->u += share * (frame->u[i] - sample->u);
        sample->v += share * (frame->v[i] - sample->v);
    }
}

float kg_template_match(const kg_template *appearance, const kg_raster *raster,
                        const kg_colours *frame, const float *evidence, kg_box box) {
    int columns[SIDE], rows[SIDE];
    place_samples(raster, box, columns, rows);
    float match = 0, total = 1e-3f, tolerance = 1 / 60.0f, base = 0.25f;
    for (int s = 0; s < SIDE * SIDE; s++) {
        int i = rows[s / SIDE] + columns[s % SIDE];
        __auto_type sample = &appearance->samples[s];
        total += sample->cover;
        if (evidence[i] <= 0)
            continue;
        float difference = fabsf(frame->y[i] - sample->y) +
                           2 * (fabsf(frame->u[i] - sample->u) + fabsf(frame->v[i] - sample->v));
        match += sample->cover * kg_larger(1 - difference * tolerance, base);
    }
    return match / total;
}
