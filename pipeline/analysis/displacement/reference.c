#include "pipeline/analysis/displacement/reference.h"

#include "pipeline/analysis/displacement/carry.h"

// A cell that is less sure than this, perhaps because it is hidden, keeps its guess.
static const float LEAST_CONFIDENCE = 0.3f;

kg_reference kg_reference_alloc(kg_arena *arena, int width, int height) {
    kg_reference reference = {.pyramid = kg_pyramid_alloc(arena, width, height),
                              .start = kg_field_alloc(arena, width, height),
                              .back = kg_field_alloc(arena, width, height)};
    reference.denoiser = kg_denoiser_alloc(arena, &reference.start);
    return reference;
}

void kg_reference_set(kg_reference *reference, const kg_plane *luma, double time,
                      const kg_compute *compute) {
    kg_pyramid_build(&reference->pyramid, luma, compute);
    reference->time = time;
    reference->is_set = true;
}

static kg_point centre_of(const kg_field *field, int cell) {
    int row = cell / field->columns, column = cell % field->columns;
    return (kg_point){((float)column + 0.5f) * KG_CELL - 0.5f,
                      ((float)row + 0.5f) * KG_CELL - 0.5f};
}

void kg_reference_follow(kg_reference *reference, const kg_motion *step) {
    const kg_field *start = &reference->start;
    for (int i = 0; step->transition == KG_TRANSITION_MEASURED && i < start->columns * start->rows;
         i++) {
        kg_point centre = centre_of(start, i);
        kg_point moved = kg_field_vector_at(
            &step->field, (kg_point){centre.x + start->u[i], centre.y + start->v[i]});
        start->u[i] += moved.x;
        start->v[i] += moved.y;
    }
}

static void measure_back(kg_reference *reference, kg_velocity *velocity, const kg_pyramid *now,
                         const kg_flow *backward) {
    const kg_field *back = &reference->back;
    for (int i = 0; i < back->columns * back->rows; i++) {
        kg_point centre = centre_of(back, i), moved = {0, 0};
        for (int round = 0; round < 3; round++)
            moved = kg_field_vector_at(&reference->start,
                                       (kg_point){centre.x - moved.x, centre.y - moved.y});
        back->u[i] = -moved.x;
        back->v[i] = -moved.y;
    }
    kg_velocity_estimate_from(velocity, now, &reference->pyramid, back);
    kg_flow_take(backward, velocity);
}

void kg_reference_measure(kg_reference *reference, kg_velocity *velocity, const kg_pyramid *now,
                          const kg_field *cells, const kg_flow *forward, const kg_flow *backward) {
    const kg_field *start = &reference->start;
    kg_velocity_estimate_from(velocity, &reference->pyramid, now, start);
    kg_velocity_report(velocity, cells);
    kg_denoise(reference->denoiser, cells);
    kg_flow_take(forward, velocity);
    for (int i = 0; i < cells->columns * cells->rows; i++)
        if (cells->confidence[i] >= LEAST_CONFIDENCE) {
            start->u[i] = cells->u[i];
            start->v[i] = cells->v[i];
        }
    if (backward->vectors)
        measure_back(reference, velocity, now, backward);
}
