// Motion as the velocity model reports it.
#pragma once

#include "common/memory.h"
#include "common/numbers.h"

#include <math.h>

enum { KG_CELL = 8 };

// One entry for each cell of 8x8 pixels, row by row with no padding. Always finite.
typedef struct {
    int columns, rows;
    float *u, *v;      // Pixels, right and down. Rounded, they are the cell's class.
    float *confidence; // The chance that the cell's own pixels fix its vector to within a pixel.
    float *contrast;   // The standard deviation of the cell's pixels, in grey levels.
    float *mismatch;   // The same of what its vector leaves unexplained.
} kg_field;

// Check `arena->failed`.
static inline kg_field kg_field_alloc(kg_arena *arena, int width, int height) {
    kg_field field = {.columns = kg_divide_up(width, KG_CELL),
                      .rows = kg_divide_up(height, KG_CELL)};
    float **arrays[] = {&field.u, &field.v, &field.confidence, &field.contrast, &field.mismatch};
    for (int i = 0; i < KG_COUNT(arrays); i++)
        *arrays[i] = kg_arena_floats(arena, (size_t)field.columns * field.rows);
    return field;
}

static inline void kg_field_negate(const kg_field *field) {
    for (int i = 0; i < field->columns * field->rows; i++) {
        field->u[i] = 0 - field->u[i]; // Unlike a plain minus, this never gives -0.
        field->v[i] = 0 - field->v[i];
    }
}

typedef enum {
    KG_TRANSITION_START,     // There is no previous frame. The field is zero, and outputs show NaN.
    KG_TRANSITION_CUT,       // The previous frame is of another scene. Likewise.
    KG_TRANSITION_DUPLICATE, // The picture before, shown again. Zero, and no part of the history.
    KG_TRANSITION_MEASURED,
} kg_transition;

static inline bool kg_has_vectors(kg_transition transition) {
    return transition == KG_TRANSITION_MEASURED || transition == KG_TRANSITION_DUPLICATE;
}

typedef enum { KG_NO_CUT, KG_HARD_CUT, KG_DISSOLVE, KG_FADE, KG_WIPE } kg_cut_kind;

// An edit seems to be in progress for so many steps after it last showed.
enum { KG_LINGERING_STEPS = 2 };

// What is known of an edit between two shots.
typedef struct {
    kg_cut_kind kind; // At a cut.
    int steps;        // At a cut: how many steps the edit has taken so far, duplicates aside.
    bool in_progress; // A dissolve or a wipe seems to be under way, so motion may be of two shots.
    bool is_certain;  // It is no play of light.
    bool is_ending;   // Its cut has been reported, and part of the old shot still shows.
} kg_edit;

// How far the content now in each cell has moved since the previous frame.
typedef struct {
    kg_transition transition;
    double interval;      // The seconds that the movement took.
    double next_interval; // What the next step will take, or 0 if its timestamp is the best guide.
    kg_field field;
    float light; // How many grey levels brighter most of the content has become.
    kg_edit edit;
    // The picture has changed only by noise, so all but the field is as for a step of no movement.
    // The field is zero too, unless something needs it measured.
    bool is_idle;
} kg_motion;
