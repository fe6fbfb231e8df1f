// Fields of vectors that a test fills in by itself.
#pragma once

#include "models/velocity/field.h"
#include "tests/support/support.h"

// Every cell is still, and has texture enough to be sure of it.
static inline kg_field sure_field(kg_arena *arena, int width, int height) {
    kg_field field = kg_field_alloc(arena, width, height);
    assert_false(arena->failed);
    for (int i = 0; i < field.columns * field.rows; i++) {
        field.confidence[i] = 0.9f;
        field.contrast[i] = 10;
    }
    return field;
}
