#include "pipeline/analysis/regions.h"

#include "pipeline/analysis/camera.h"

#include <stdint.h>

enum { CREEP_CELLS = 4 };

static const float FASTEST_CREEP = 0.6f; // Pixels a frame. Anything faster is found cell by cell.

// Noise moves a square of cells by about 0.07 px times the root of their mismatch over their
// contrast. A square creeps if it exceeds both `noise` times that root, and `least` pixels a frame.
typedef struct {
    float noise, least;
} creep_test;
static const creep_test LIKELY = {0.15f, 0.02f}, CLEAR = {0.24f, 0.13f};

void kg_mark_cells(bool *marks, int columns, int rows, const kg_polygon *polygon) {
    bool any = false;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            if (kg_polygon_contains(polygon, kg_cell_centre(x, y)))
                any = marks[y * columns + x] = true;
    if (any)
        return;
    kg_point centre = kg_box_centre(kg_polygon_bounds(polygon));
    marks[kg_cell_at(centre.y, rows) * columns + kg_cell_at(centre.x, columns)] = true;
}

int kg_count_marked(const bool *marks, int columns, int rows, kg_box box) {
    int count = 0;
    for (int y = kg_cell_at(box.top, rows); y <= kg_cell_at(box.bottom, rows); y++)
        for (int x = kg_cell_at(box.left, columns); x <= kg_cell_at(box.right, columns); x++)
            count += marks[y * columns + x];
    return count;
}

float kg_share_confident(const kg_field *field, const bool *marks) {
    int marked = 0, confident = 0;
    for (int i = 0; i < field->columns * field->rows; i++) {
        int mark = ((const uint8_t *)marks)[i];
        marked += mark;
        confident += mark & (field->confidence[i] > 0);
    }
    return (float)confident / (float)kg_max(marked, 1);
}

static inline kg_region_motion measure(const kg_field *field, const uint8_t *marks, float aspect) {
    float cells = 0, weight = 0, u = 0, v = 0, speed = 0;
#pragma omp simd reduction(+ : cells, weight, u, v, speed)
    for (int i = 0; i < field->columns * field->rows; i++) {
        float inside = marks ? marks[i] : 1, sure = inside * field->confidence[i];
        cells += inside;
        weight += sure;
        u += sure * field->u[i];
        v += sure * field->v[i];
        speed += sure * kg_length(field->u[i] * aspect, field->v[i]);
    }
    float share = weight > 1e-6f ? 1 / weight : 0;
    return (kg_region_motion){{u * share, v * share}, speed * share, weight / kg_larger(cells, 1)};
}

kg_region_motion kg_region_measure(const kg_field *field, const bool *marks, float aspect) {
    // Two calls, so that each loop is compiled without the test.
    return marks ? measure(field, (const uint8_t *)marks, aspect) : measure(field, NULL, aspect);
}

// Sums over a square of cells, weighted by confidence.
typedef struct {
    float weight, lengths, mismatch, contrast;
    kg_point vector;
} square_sums;

static square_sums sum_square(const kg_field *field, const bool *marks, int left, int top) {
    square_sums sums = {0};
    for (int y = top; y < kg_min(top + CREEP_CELLS, field->rows); y++)
        for (int x = left; x < kg_min(left + CREEP_CELLS, field->columns); x++) {
            int i = y * field->columns + x;
            float sure = !marks || marks[i] ? field->confidence[i] : 0;
            kg_point vector = {sure * field->u[i], sure * field->v[i]};
            sums.weight += sure;
            sums.vector = kg_point_plus(sums.vector, vector);
            sums.mismatch += sure * field->mismatch[i];
            sums.contrast += sure * field->contrast[i];
            sums.lengths += kg_point_length(vector);
        }
    return sums;
}

static bool creeps(square_sums sums, const creep_test *test) {
    float least =
        kg_larger(test->noise * sqrtf(sums.mismatch / (sums.contrast + 1e-6f)), test->least);
    return sums.weight >= 1 &&
           kg_point_length(sums.vector) >= kg_larger(0.8f * sums.lengths, least * sums.weight);
}

static void add_square(kg_region_motion *sums, square_sums square, float aspect) {
    sums->mean = kg_point_plus(sums->mean, square.vector);
    sums->speed += kg_length(square.vector.x * aspect, square.vector.y);
    sums->weight += square.weight;
}

// A few squares creep by chance. So either many must be likely to, or some must clearly do so.
// Gives the test that chose them, or null if nothing creeps.
static const creep_test *find_creep(kg_region_motion *sums, const kg_field *field,
                                    const bool *marks, float aspect) {
    kg_region_motion likely = {0}, clear = {0};
    float measurable = 0;
    for (int top = 0; top < field->rows; top += CREEP_CELLS)
        for (int left = 0; left < field->columns; left += CREEP_CELLS) {
            square_sums square = sum_square(field, marks, left, top);
            measurable += square.weight;
            if (creeps(square, &LIKELY))
                add_square(&likely, square, aspect);
            if (creeps(square, &CLEAR))
                add_square(&clear, square, aspect);
        }
    bool are_many = likely.weight > 0.3f * measurable;
    *sums = are_many ? likely : clear;
    if (are_many)
        return &LIKELY;
    return clear.weight > CREEP_CELLS * CREEP_CELLS + 0.02f * measurable ? &CLEAR : NULL;
}

kg_region_motion kg_region_speed(const kg_field *movers, const kg_field *field, const bool *marks,
                                 float aspect) {
    kg_region_motion moving = kg_region_measure(movers, marks, aspect), creep;
    if (moving.speed > FASTEST_CREEP || !find_creep(&creep, field, marks, aspect))
        return moving;
    int cells = field->columns * field->rows, marked = marks ? 0 : cells;
    for (int i = 0; marks && i < cells; i++)
        marked += marks[i];
    if (creep.weight <= moving.weight * (float)marked)
        return moving;
    return (kg_region_motion){kg_point_scaled(creep.mean, 1 / creep.weight),
                              creep.speed / creep.weight, creep.weight / (float)marked};
}

void kg_add_creep(const kg_field *movers, const kg_field *field) {
    const creep_test *test = find_creep(&(kg_region_motion){0}, field, NULL, 1);
    for (int top = 0; top < field->rows && test; top += CREEP_CELLS)
        for (int left = 0; left < field->columns; left += CREEP_CELLS) {
            bool moves = creeps(sum_square(field, NULL, left, top), test);
            for (int y = top; moves && y < kg_min(top + CREEP_CELLS, field->rows); y++)
                for (int x = left; x < kg_min(left + CREEP_CELLS, field->columns); x++) {
                    int i = y * field->columns + x;
                    if (movers->confidence[i] == 0 &&
                        kg_length(field->u[i], field->v[i]) < FASTEST_CREEP)
                        movers->confidence[i] = field->confidence[i];
                }
        }
}

kg_field kg_keep_moving(const kg_field *field, const kg_field *against, float least_speed,
                        float *confidence) {
#pragma omp simd
    for (int i = 0; i < field->columns * field->rows; i++) {
        float u = field->u[i] - against->u[i], v = field->v[i] - against->v[i],
              own = field->confidence[i];
        bool moves = (against->confidence[i] > 0) | (u * u + v * v > least_speed * least_speed);
        confidence[i] = moves ? own : 0;
    }
    kg_field moving = *field;
    moving.confidence = confidence;
    return moving;
}
