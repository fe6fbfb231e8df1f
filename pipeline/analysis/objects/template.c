#include "pipeline/analysis/objects/template.h"

enum { SIDE = KG_TEMPLATE_SIDE, OUTSIDE = -(1 << 29) };

static const float TOLERANCE = 60;         // Grey levels, at which colours are nothing alike.
static const float LEAST_LIKENESS = 0.25f; // It is foreground, after all.
static const float LEAST_COVER = 0.25f;    // With which a sample claims its pixels.

// The sum of a column and a row is an index, which is negative outside the raster.
static void place_samples(const kg_raster *raster, kg_box box, int columns[SIDE], int rows[SIDE]) {
    for (int i = 0; i < SIDE; i++) {
        float part = ((float)i + 0.5f) / SIDE;
        float x = box.left + part * (box.right - box.left),
              y = box.top + part * (box.bottom - box.top);
        columns[i] = x >= 0 && x < (float)raster->width ? (int)x : OUTSIDE;
        rows[i] = y >= 0 && y < (float)raster->height ? (int)y * raster->stride : OUTSIDE;
    }
}

static inline float likeness(const kg_template_sample *sample, const kg_colours *frame, int i) {
    float difference = fabsf(frame->y[i] - sample->y) +
                       2 * (fabsf(frame->u[i] - sample->u) + fabsf(frame->v[i] - sample->v));
    return kg_larger(1 - difference * (1 / TOLERANCE), LEAST_LIKENESS);
}

void kg_template_learn(kg_template *appearance, const kg_foreground *view, int label, kg_box box,
                       float rate) {
    int columns[SIDE], rows[SIDE];
    place_samples(&view->raster, box, columns, rows);
    for (int s = 0; s < SIDE * SIDE; s++) {
        int i = rows[s / SIDE] + columns[s % SIDE];
        kg_template_sample *sample = &appearance->samples[s];
        if (i < 0 || (view->labels[i] && view->labels[i] != label))
            continue;
        // The small constant keeps it from fading into denormals, which are slow.
        sample->cover = sample->cover * (1 - rate) + 1e-6f;
        if (!view->labels[i])
            continue;
        sample->cover += rate;
        float share = rate / sample->cover;
        sample->y += share * (view->frame.y[i] - sample->y);
        sample->u += share * (view->frame.u[i] - sample->u);
        sample->v += share * (view->frame.v[i] - sample->v);
    }
}

kg_template_fit kg_template_match(const kg_template *appearance, const kg_foreground *view,
                                  kg_box box) {
    int columns[SIDE], rows[SIDE];
    place_samples(&view->raster, box, columns, rows);
    float seen = 0, hidden = 0, total = 1e-3f;
    const kg_template_sample *sample = appearance->samples;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++, sample++) {
            int i = rows[row] + columns[column];
            total += sample->cover;
            if (i < 0 || view->claims[i])
                hidden += sample->cover;
            else if (view->evidence[i] > 0)
                seen += sample->cover * likeness(sample, &view->frame, i);
        }
    return (kg_template_fit){seen / total, hidden / total};
}

static inline int sample_along(int pixel, float low, float high) {
    return (int)kg_clampf(((float)pixel + 0.5f - low) * (SIDE / (high - low)), 0, SIDE - 1);
}

int kg_template_claim(const kg_template *appearance, const kg_foreground *view, int label,
                      kg_box box) {
    kg_box within =
        kg_box_moved(kg_box_common(box, kg_raster_box(&view->raster)), (kg_point){0.5f, 0.5f});
    int count = 0;
    for (int y = (int)within.top; y < (int)within.bottom; y++) {
        const kg_template_sample *row =
            appearance->samples + SIDE * sample_along(y, box.top, box.bottom);
        for (int x = (int)within.left; x < (int)within.right; x++) {
            int i = y * view->raster.stride + x;
            if (view->evidence[i] > 0 && !view->claims[i] &&
                row[sample_along(x, box.left, box.right)].cover > LEAST_COVER) {
                view->claims[i] = (uint16_t)label;
                count++;
            }
        }
    }
    return count;
}

float kg_template_explains(const kg_template *appearance, const kg_foreground *view, kg_box box,
                           int x, int y) {
    const kg_template_sample *sample = appearance->samples +
                                       SIDE * sample_along(y, box.top, box.bottom) +
                                       sample_along(x, box.left, box.right);
    return sample->cover * likeness(sample, &view->frame, y * view->raster.stride + x);
}
