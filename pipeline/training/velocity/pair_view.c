#include "pipeline/training/velocity/pair_view.h"

void kg_pair_view_build(const kg_pair_view *view, const kg_pyramid pyramids[2], kg_cpu cpu) {
    for (int i = 0; i < 2; i++) {
        const kg_plane *from = &view->filmed->frames[i != view->reversed], *to = pyramids[i].levels;
        for (int y = 0; y < to->height; y++) {
            const uint8_t *source = kg_plane_row(from, view->upside_down ? to->height - 1 - y : y);
            uint8_t *restrict row = kg_plane_row(to, y);
            for (int x = 0, width = to->width; x < width; x++)
                row[x] = source[view->mirrored ? width - 1 - x : x];
        }
        kg_pyramid_build(&pyramids[i], to, &(kg_compute){cpu, NULL});
    }
}

int kg_pair_view_motion(const kg_pair_view *view, float x, float y, float *u, float *v) {
    const kg_plane *frame = view->filmed->frames;
    int layer = kg_scene_motion(&view->filmed->motions[view->reversed],
                                view->mirrored ? (float)(frame->width - 1) - x : x,
                                view->upside_down ? (float)(frame->height - 1) - y : y, u, v);
    *u = view->mirrored ? *u : -*u;
    *v = view->upside_down ? *v : -*v;
    return layer;
}

bool kg_pair_view_shows(const kg_pair_view *view, int layer, float x, float y) {
    const kg_plane *frame = view->filmed->frames;
    kg_pair_view back = *view;
    back.reversed = !view->reversed;
    float u = 0, v = 0;
    return x >= 0 && y >= 0 && x <= (float)(frame->width - 1) && y <= (float)(frame->height - 1) &&
           kg_pair_view_motion(&back, x, y, &u, &v) == layer;
}

void kg_pair_view_guess(const kg_pair_view *view, kg_random *random, const kg_field *field) {
    float miss = kg_random_scale(random, 0.3f, 8);
    float du = miss * kg_random_normal(random), dv = miss * kg_random_normal(random);
    for (int row = 0, at = 0; row < field->rows; row++)
        for (int column = 0; column < field->columns; column++, at++) {
            kg_pair_view_motion(view, (column + 0.5f) * KG_CELL, (row + 0.5f) * KG_CELL,
                                &field->u[at], &field->v[at]);
            field->u[at] += du;
            field->v[at] += dv;
        }
}
