#include "pipeline/analysis/displacement/reference.h"

#include "pipeline/analysis/displacement/carry.h"

enum { LOST_FRAMES = 4, SWEEPS = 8 };

// A cell that is less sure than this, perhaps because it is hidden, keeps its guess.
static const float LEAST_CONFIDENCE = 0.3f;

kg_reference kg_reference_alloc(kg_arena *arena, int width, int height) {
    kg_reference reference = {.pyramid = kg_pyramid_alloc(arena, width, height),
                              .start = kg_field_alloc(arena, width, height),
                              .back = kg_field_alloc(arena, width, height)};
    reference.denoiser = kg_denoiser_alloc(arena, &reference.start);
    reference.unsure_frames =
        kg_arena_alloc(arena, (size_t)reference.start.columns * reference.start.rows, 1);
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

static void take_neighbours_mean(const kg_field *field, int cell) {
    int columns = field->columns, row = cell / columns, column = cell % columns;
    int left = cell - (column > 0), right = cell + (column + 1 < columns);
    int above = row > 0 ? cell - columns : cell,
        below = row + 1 < field->rows ? cell + columns : cell;
    field->u[cell] = (field->u[left] + field->u[right] + field->u[above] + field->u[below]) / 4;
    field->v[cell] = (field->v[left] + field->v[right] + field->v[above] + field->v[below]) / 4;
}

// A blank cell's steps are noise, and a hidden one's are those of what hides it. Their sums would
// wander off for good, so such guesses are tied to their neighbours', in sweeps there and back.
static void tie_lost_cells(const kg_reference *reference) {
    int cells = reference->start.columns * reference->start.rows;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < cells; i++) {
            int cell = sweep % 2 ? cells - 1 - i : i;
            if (reference->unsure_frames[cell] == LOST_FRAMES)
                take_neighbours_mean(&reference->start, cell);
        }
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
    tie_lost_cells(reference);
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
            reference->unsure_frames[i] = 0;
        } else if (reference->unsure_frames[i] < LOST_FRAMES) {
            reference->unsure_frames[i]++;
        }
    if (backward->vectors)
        measure_back(reference, velocity, now, backward);
}
