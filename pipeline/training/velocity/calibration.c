#include "pipeline/training/velocity/calibration.h"

#include "models/core/logistic.h"

enum { CELLS_APART = 3 }; // Neighbours would say much the same.

static const float LEAST_CONTRAST = 6;

kg_calibration kg_calibration_alloc(kg_arena *arena, int scenes, int width, int height) {
    kg_field field = kg_field_alloc(arena, width, height);
    size_t most = (size_t)scenes * kg_divide_up(field.columns * field.rows, CELLS_APART);
    return (kg_calibration){kg_arena_floats(arena, most * KG_CONFIDENCE_FEATURES),
                            kg_arena_alloc(arena, most, 1), 0, field};
}

// Against the cell's mean motion, so one that holds two motions is seldom right.
static bool is_right(const kg_pair_view *view, const kg_field *field, int cell) {
    const float places[] = {0.83f, 3.5f, 6.17f};
    int left = cell % field->columns * KG_CELL, top = cell / field->columns * KG_CELL;
    float u = 0, v = 0;
    for (int i = 0; i < 9; i++) {
        float du = 0, dv = 0;
        kg_pair_view_motion(view, left + places[i % 3], top + places[i / 3], &du, &dv);
        u += du / 9;
        v += dv / 9;
    }
    return hypotf(field->u[cell] - u, field->v[cell] - v) <= 1;
}

void kg_calibration_add(kg_calibration *all, kg_velocity *velocity, const kg_pair_view *view,
                        const kg_pyramid pyramids[2]) {
    const kg_field *field = &all->field;
    kg_velocity_estimate(velocity, &pyramids[0], &pyramids[1]);
    int count = 0;
    for (int feature = 0; feature < KG_CONFIDENCE_FEATURES; feature++) {
        kg_velocity_confidence_feature(velocity, feature, field);
        count = all->count;
        for (int cell = 0; cell < field->columns * field->rows; cell += CELLS_APART) {
            if (field->contrast[cell] < LEAST_CONTRAST)
                continue;
            if (feature == 0)
                all->right[count] = is_right(view, field, cell);
            all->features[(size_t)count++ * KG_CONFIDENCE_FEATURES + feature] =
                field->confidence[cell];
        }
    }
    all->count = count;
}

bool kg_calibration_fit(kg_calibration *all, kg_arena *arena, float *weights) {
    kg_logistic fit =
        kg_logistic_fit(arena, all->features, all->right, all->count, KG_CONFIDENCE_FEATURES, 2);
    if (!arena->failed)
        kg_logistic_log_odds(&fit, KG_CONFIDENCE_CONSTANT, weights);
    return !arena->failed;
}
