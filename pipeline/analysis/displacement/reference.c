#include "pipeline/analysis/displacement/reference.h"

#include "models/core/resample.h"
#include "pipeline/analysis/background/least_squares.h"
#include "pipeline/analysis/displacement/carry.h"

#include <string.h>

enum { LOST_FRAMES = 4, SWEEPS = 8 };

// A cell that is less sure than this, perhaps because it is hidden, keeps its guess.
static const float LEAST_CONFIDENCE = 0.3f;

kg_reference kg_reference_alloc(kg_arena *arena, int width, int height, kg_compute compute) {
    kg_reference reference = {.pyramid = kg_pyramid_alloc(arena, width, height),
                              .aligned = kg_pyramid_alloc(arena, width, height),
                              .compute = compute,
                              .start = kg_field_alloc(arena, width, height),
                              .rest = kg_field_alloc(arena, width, height)};
    reference.denoiser = kg_denoiser_alloc(arena, &reference.start);
    reference.unsure_frames =
        kg_arena_alloc(arena, (size_t)reference.start.columns * reference.start.rows, 1);
    return reference;
}

void kg_reference_set(kg_reference *reference, const kg_plane *luma, double time) {
    kg_pyramid_build(&reference->pyramid, luma, &reference->compute);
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

// ---- Aligning ----

static kg_point mapped(const kg_pixel_map *map, kg_point at) {
    return (kg_point){(float)(map->xx * at.x + map->xy * at.y + map->x),
                      (float)(map->yx * at.x + map->yy * at.y + map->y)};
}

static kg_point end_of(const kg_field *field, int cell) {
    return kg_point_plus(centre_of(field, cell), (kg_point){field->u[cell], field->v[cell]});
}

// The affine map that fits the sure cells' guesses.
static kg_pixel_map fit_map(const kg_reference *reference) {
    const double steadiness = 100; // Keeps it from turning where the cells are few, or in a line.
    const kg_field *start = &reference->start;
    kg_equations axes[2] = {{.unknowns = 3}, {.unknowns = 3}};
    for (int i = 0; i < start->columns * start->rows; i++) {
        kg_point at = centre_of(start, i);
        for (int axis = 0; axis < 2 && !reference->unsure_frames[i]; axis++)
            kg_equations_add(&axes[axis], (float[]){at.x, at.y, 1},
                             axis ? start->v[i] : start->u[i], 1);
    }
    float rows[2][3] = {{1, 0, 0}, {0, 1, 0}};
    for (int axis = 0; axis < 2; axis++) {
        axes[axis].rows[0][0] += steadiness;
        axes[axis].rows[1][1] += steadiness;
        kg_equations_solve(&axes[axis], rows[axis]);
    }
    return (kg_pixel_map){rows[0][0], rows[0][1], rows[0][2], rows[1][0], rows[1][1], rows[1][2]};
}

// A map does not help content that stays behind, as a background does while the specimen moves. It
// may even push that out of the frame.
static bool suits_all(const kg_reference *reference, const kg_pixel_map *map) {
    enum { FEW_CELLS = 4, SLACK = 2 };
    const kg_field *start = &reference->start;
    int hindered = 0;
    for (int i = 0; i < start->columns * start->rows; i++) {
        kg_point rest = kg_point_minus(end_of(start, i), mapped(map, centre_of(start, i)));
        hindered += !reference->unsure_frames[i] &&
                    kg_point_length(rest) > kg_length(start->u[i], start->v[i]) / 2 + SLACK;
    }
    double area = map->xx * map->yy - map->xy * map->yx;
    return hindered < FEW_CELLS && area > 0.25 && area < 4;
}

// A slight turn or stretch is not worth the blur of resampling. Then the map is a shift by whole
// pixels, if that is most of the motion.
static kg_pixel_map choose_map(const kg_reference *reference) {
    const double slight = 0.05;
    kg_pixel_map map = fit_map(reference);
    double strain = fmax(hypot(map.xx - 1, map.yx), hypot(map.xy, map.yy - 1));
    const kg_plane *luma = reference->pyramid.levels;
    kg_point middle = {(float)luma->width / 2, (float)luma->height / 2};
    kg_point shift = kg_point_minus(mapped(&map, middle), middle);
    if (strain < slight)
        map = (kg_pixel_map){1, 0, roundf(shift.x), 0, 1, roundf(shift.y)};
    bool is_worthwhile =
        strain >= slight || kg_point_length(shift) > 1 + 4 * strain * kg_point_length(middle);
    return is_worthwhile && suits_all(reference, &map) ? map : KG_SAME_PLACE;
}

// Estimates from `first` to `second` as `map` aligns it, starting from `rest`, which as yet holds
// the whole displacement. What has left `second` is filled in from `first`.
static void estimate_aligned(kg_reference *reference, kg_velocity *velocity,
                             const kg_pyramid *first, const kg_pyramid *second,
                             const kg_pixel_map *map) {
    const kg_field *rest = &reference->rest;
    kg_pixel_map back = kg_pixel_map_inverse(map);
    for (int i = 0; i < rest->columns * rest->rows; i++) {
        kg_point left = kg_point_minus(mapped(&back, end_of(rest, i)), centre_of(rest, i));
        rest->u[i] = left.x;
        rest->v[i] = left.y;
    }
    const kg_plane *aligned = reference->aligned.levels;
    kg_plane_copy(aligned, first->levels);
    kg_resample(&(kg_resampling){*aligned, *second->levels, .map = *map, .reach = 0.5f},
                &reference->compute);
    kg_pyramid_build(&reference->aligned, aligned, &reference->compute);
    kg_velocity_estimate_from(velocity, first, &reference->aligned, rest);
}

// Makes a vector to the aligned frame one to the frame itself. False if it ends outside that, where
// it has been matched with the filling.
static bool unalign(const kg_reference *reference, const kg_pixel_map *map, kg_point from, float *u,
                    float *v) {
    const kg_plane *luma = reference->pyramid.levels;
    kg_point to = mapped(map, kg_point_plus(from, (kg_point){*u, *v}));
    *u = to.x - from.x;
    *v = to.y - from.y;
    return to.x >= -0.5f && to.y >= -0.5f && to.x <= (float)luma->width - 0.5f &&
           to.y <= (float)luma->height - 0.5f;
}

static void take_flow(const kg_reference *reference, kg_velocity *velocity, const kg_pixel_map *map,
                      const kg_flow *flow) {
    const kg_plane *luma = reference->pyramid.levels;
    kg_flow_take(flow, velocity);
    for (int y = 0, i = 0; flow->vectors && y < luma->height; y++)
        for (int x = 0; x < luma->width; x++, i++) {
            float *vector = flow->vectors + 2 * i;
            if (!unalign(reference, map, (kg_point){(float)x, (float)y}, vector, vector + 1) &&
                flow->confidence)
                flow->confidence[i] = 0;
        }
}

// ---- Measuring ----

static void measure_back(kg_reference *reference, kg_velocity *velocity, const kg_pyramid *now,
                         const kg_pixel_map *map, const kg_flow *backward) {
    const kg_field *rest = &reference->rest;
    kg_pixel_map back = kg_pixel_map_inverse(map);
    for (int i = 0; i < rest->columns * rest->rows; i++) {
        kg_point centre = centre_of(rest, i), aligned = mapped(&back, centre), from = aligned;
        for (int round = 0; round < 3; round++) {
            kg_point to = kg_point_plus(from, kg_field_vector_at(&reference->start, from));
            from = kg_point_plus(from, kg_point_minus(aligned, mapped(&back, to)));
        }
        rest->u[i] = from.x - centre.x;
        rest->v[i] = from.y - centre.y;
    }
    estimate_aligned(reference, velocity, now, &reference->pyramid, &back);
    take_flow(reference, velocity, &back, backward);
}

void kg_reference_measure(kg_reference *reference, kg_velocity *velocity, const kg_pyramid *now,
                          const kg_field *cells, const kg_flow *forward, const kg_flow *backward) {
    const kg_field *start = &reference->start;
    kg_pixel_map map = choose_map(reference);
    memcpy(reference->rest.u, start->u, sizeof(float) * start->columns * start->rows);
    memcpy(reference->rest.v, start->v, sizeof(float) * start->columns * start->rows);
    estimate_aligned(reference, velocity, &reference->pyramid, now, &map);
    kg_velocity_report(velocity, cells);
    for (int i = 0; i < cells->columns * cells->rows; i++)
        if (!unalign(reference, &map, centre_of(cells, i), &cells->u[i], &cells->v[i]))
            cells->confidence[i] = 0;
    kg_denoise(reference->denoiser, cells);
    take_flow(reference, velocity, &map, forward);
    for (int i = 0; i < cells->columns * cells->rows; i++)
        if (cells->confidence[i] >= LEAST_CONFIDENCE) {
            start->u[i] = cells->u[i];
            start->v[i] = cells->v[i];
            reference->unsure_frames[i] = 0;
        } else if (reference->unsure_frames[i] < LOST_FRAMES) {
            reference->unsure_frames[i]++;
        }
    if (backward->vectors)
        measure_back(reference, velocity, now, &map, backward);
}
