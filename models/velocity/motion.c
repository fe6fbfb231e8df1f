#include "models/velocity/motion.h"

#include <string.h>

// A cell moves if its vector is this long, in pixels, and this sure.
static const float LEAST_MOVEMENT = 0.25f, LEAST_CONFIDENCE = 0.5f;
// A repeat that was compressed again differs by up to this share of the step before it.
static const float REPEAT_SHARE = 0.05f;

static void clear(float *values, const kg_field *field) {
    memset(values, 0, sizeof(float) * field->columns * field->rows);
}

static bool has_movement(const kg_field *field) {
    int moving = 0;
    for (int i = 0; i < field->columns * field->rows; i++)
        moving |= (field->u[i] * field->u[i] + field->v[i] * field->v[i] >
                   LEAST_MOVEMENT * LEAST_MOVEMENT) &
                  (field->confidence[i] > LEAST_CONFIDENCE);
    return moving;
}

// At a quarter of the size, where noise has mostly gone.
static float mean_squared_change(const kg_pyramid *now, const kg_pyramid *before) {
    int level = kg_min(2, now->count - 1);
    const kg_plane *a = &now->levels[level], *b = &before->levels[level];
    double total = 0;
    for (int y = 0; y < a->height; y++) {
        const uint8_t *first = kg_plane_row(a, y), *second = kg_plane_row(b, y);
        int sum = 0;
        for (int x = 0; x < a->width; x++)
            sum += (int16_t)(first[x] - second[x]) * (int16_t)(first[x] - second[x]);
        total += sum;
    }
    return (float)(total / a->width / a->height);
}

static bool is_duplicate(kg_motion_history *history, const kg_field *field, float change) {
    bool was_moving = history->moving;
    float last_change = history->change;
    history->moving = has_movement(field);
    history->change = change;
    return was_moving && !history->moving && change <= REPEAT_SHARE * last_change;
}

void kg_motion_measure(kg_motion *motion, kg_velocity *velocity, kg_motion_history *history,
                       const kg_pyramid *now, const kg_pyramid *before) {
    const kg_field *field = &motion->field;
    if (before) {
        kg_velocity_estimate(velocity, now, before);
        kg_velocity_report(velocity, field);
        kg_field_negate(field);
        if (is_duplicate(history, field, mean_squared_change(now, before)))
            motion->transition = KG_TRANSITION_DUPLICATE;
        else if (kg_is_cut(&history->cuts, velocity))
            motion->transition = KG_TRANSITION_CUT;
        else
            motion->transition = KG_TRANSITION_MEASURED;
        history->moving &= kg_has_vectors(motion->transition);
    } else {
        *history = (kg_motion_history){0};
        motion->transition = KG_TRANSITION_START;
        clear(field->contrast, field);
        clear(field->mismatch, field);
    }
    if (motion->transition != KG_TRANSITION_MEASURED) {
        clear(field->u, field);
        clear(field->v, field);
    }
    if (!kg_has_vectors(motion->transition))
        clear(field->confidence, field);
}
