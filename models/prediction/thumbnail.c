#include "models/prediction/thumbnail.h"

#include <math.h>

enum { SIDE = KG_THUMBNAIL_SIDE, SAMPLES = 4, POINTS = SIDE * SAMPLES };
static const float FOLLOWING = 0.1f;
// In grey levels. Every edge stronger than this counts about the same.
static const float CLEAR_EDGE = 4;

kg_thumbnail kg_thumbnail_of(const kg_plane *luma) {
    kg_thumbnail made = {{{0}}};
    for (int y = 0; y < POINTS; y++) {
        const uint8_t *row = kg_plane_row(luma, (2 * y + 1) * luma->height / (2 * POINTS));
        for (int x = 0; x < POINTS; x++) {
            int column = (2 * x + 1) * luma->width / (2 * POINTS);
            made.levels[y / SAMPLES][x / SAMPLES] += (float)row[column] / (SAMPLES * SAMPLES);
        }
    }
    return made;
}

void kg_thumbnail_follow(kg_thumbnail *thumbnail, const kg_plane *luma) {
    kg_thumbnail now = kg_thumbnail_of(luma);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            thumbnail->levels[y][x] += FOLLOWING * (now.levels[y][x] - thumbnail->levels[y][x]);
}

static float edge_at(const kg_thumbnail *thumbnail, int x, int y, int down) {
    float difference = thumbnail->levels[y + down][x + !down] - thumbnail->levels[y][x];
    return difference / (fabsf(difference) + CLEAR_EDGE);
}

float kg_thumbnail_likeness(const kg_thumbnail *a, const kg_thumbnail *b) {
    float ab = 0, aa = 1e-3f, bb = 1e-3f;
    for (int y = 0; y + 1 < SIDE; y++)
        for (int x = 0; x + 1 < SIDE; x++)
            for (int down = 0; down < 2; down++) {
                float first = edge_at(a, x, y, down), second = edge_at(b, x, y, down);
                ab += first * second;
                aa += first * first;
                bb += second * second;
            }
    return ab / sqrtf(aa * bb);
}
