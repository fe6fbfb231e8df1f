// Where a frame's vectors take a place of the frame before.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/analysis/geometry.h"

// Between the cells' centres, and as at the nearest edge beyond them.
static inline kg_point kg_field_vector_at(const kg_field *field, kg_point place) {
    float x = kg_clampf((place.x + 0.5f) / KG_CELL - 0.5f, 0, (float)field->columns - 1);
    float y = kg_clampf((place.y + 0.5f) / KG_CELL - 0.5f, 0, (float)field->rows - 1);
    int column = (int)x, row = (int)y;
    kg_point sum = {0, 0};
    for (int i = 0; i < 4; i++) {
        float across = x - (float)column, down = y - (float)row;
        float weight = (i % 2 ? across : 1 - across) * (i / 2 ? down : 1 - down);
        int cell = kg_min(row + i / 2, field->rows - 1) * field->columns +
                   kg_min(column + i % 2, field->columns - 1);
        sum = (kg_point){sum.x + weight * field->u[cell], sum.y + weight * field->v[cell]};
    }
    return sum;
}

// The field tells where content came from, so the place that came from `from` is found in steps.
static inline kg_point kg_carry(const kg_field *field, kg_point from, kg_point guess) {
    for (int i = 0; i < 3; i++) {
        kg_point moved = kg_field_vector_at(field, guess);
        guess = (kg_point){from.x + moved.x, from.y + moved.y};
    }
    return guess;
}
