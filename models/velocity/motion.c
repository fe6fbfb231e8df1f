#include "models/velocity/motion.h"

#include <string.h>

// A cell moves if its vector is this long, in pixels, and this sure.
static const float LEAST_MOVEMENT = 0.25f, LEAST_CONFIDENCE = 0.5f;

static void clear(float *values, const kg_field *field) {
    memset(values, 0, sizeof(float) * field->columns * field->rows);
}

// How far the cells that move went, or 0 if none does. The fast ones count most, so that a noisy
// background does not hide a small mover.
static float distance_moved(const kg_field *field) {
    enum { LANES = 8 };
    float squares[LANES] = {0}, lengths[LANES] = {0};
    for (int i = 0; i < field->columns * field->rows; i++) {
        float u = field->u[i], v = field->v[i], length = fabsf(u) + fabsf(v);
        bool moves = (u * u + v * v > LEAST_MOVEMENT * LEAST_MOVEMENT) &
                     (field->confidence[i] > LEAST_CONFIDENCE);
        lengths[i % LANES] += moves ? length : 0;
        squares[i % LANES] += moves ? length * length : 0;
    }
    for (int i = 1; i < LANES; i++) {
        lengths[0] += lengths[i];
        squares[0] += squares[i];
    }
    return lengths[0] > 0 ? squares[0] / lengths[0] : 0;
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

void kg_field_measure(const kg_field *field, kg_velocity *velocity, const kg_pyramid *now,
                      const kg_pyramid *before) {
    kg_velocity_estimate(velocity, now, before);
    kg_velocity_report(velocity, field);
    kg_field_negate(field);
}

void kg_motion_measure(kg_motion *motion, kg_velocity *velocity, kg_motion_history *history,
                       const kg_pyramid *now, const kg_pyramid *before) {
    const kg_field *field = &motion->field;
    if (before) {
        if (!motion->is_idle)
            kg_field_measure(field, velocity, now, before);
        float distance = motion->is_idle ? 0 : distance_moved(field),
              change = mean_squared_change(now, before);
        history->distance = kg_is_encoder_noise(distance, change) ? 0 : distance;
        if (kg_is_repeat(&history->repeats, history->distance, change))
            motion->transition = KG_TRANSITION_DUPLICATE;
        else if (kg_is_cut(&history->cuts, motion, now, before))
            motion->transition = KG_TRANSITION_CUT;
        else
            motion->transition = KG_TRANSITION_MEASURED;
    } else {
        *history = (kg_motion_history){.repeats = history->repeats};
        motion->transition = KG_TRANSITION_START;
        clear(field->contrast, field);
        clear(field->mismatch, field);
    }
    if (motion->transition != KG_TRANSITION_MEASURED) {
        history->distance = 0;
        clear(field->u, field);
        clear(field->v, field);
    }
    if (!kg_has_vectors(motion->transition)) {
        kg_repeats_forget(&history->repeats);
        clear(field->confidence, field);
    }
    if (motion->transition == KG_TRANSITION_DUPLICATE)
        kg_cut_history_repeat(&history->cuts, motion);
    if (!before)
        kg_is_cut(&history->cuts, motion, now, NULL);
}
