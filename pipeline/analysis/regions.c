#include "pipeline/analysis/regions.h"

#include "pipeline/analysis/camera.h"

#include <stdint.h>

enum { CREEP_CELLS = 4 };

static const float LEAST_CREEP = 0.02f, CLEAR_CREEP = 0.14f; // Pixels a frame.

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
    float weight, lengths;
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
            sums.lengths += kg_point_length(vector);
        }
    return sums;
}

static bool creeps(square_sums sums, float least) {
    return sums.weight >= 1 &&
           kg_point_length(sums.vector) >= kg_larger(0.8f * sums.lengths, least * sums.weight);
}

typedef struct {
    kg_region_motion sums; // Of the squares whose cells move together, at `least` or faster.
    float fastest;         // Among those.
    float other_weight, other_lengths;
} creep_survey;

static creep_survey survey_creep(const kg_field *field, const bool *marks, float aspect,
                                 float least) {
    creep_survey found = {0};
    for (int top = 0; top < field->rows; top += CREEP_CELLS)
        for (int left = 0; left < field->columns; left += CREEP_CELLS) {
            square_sums square = sum_square(field, marks, left, top);
            if (!creeps(square, least)) {
                found.other_weight += square.weight;
                found.other_lengths += square.lengths;
                continue;
            }
            found.sums.mean = kg_point_plus(found.sums.mean, square.vector);
            found.sums.speed += kg_length(square.vector.x * aspect, square.vector.y);
            found.sums.weight += square.weight;
            found.fastest =
                kg_larger(found.fastest, kg_point_length(square.vector) / square.weight);
        }
    return found;
}

// A few squares agree by chance. So either many must, or two that are well above the noise of the
// rest. Gives the speed from which a square counts, or infinity.
static float find_creep(kg_region_motion *sums, const kg_field *field, const bool *marks,
                        float aspect) {
    creep_survey all = survey_creep(field, marks, aspect, LEAST_CREEP);
    *sums = all.sums;
    if (3 * all.sums.weight > all.other_weight)
        return LEAST_CREEP;
    float clear = kg_larger(CLEAR_CREEP, 1.6f * all.other_lengths / (all.other_weight + 1e-6f));
    if (all.fastest < clear)
        return INFINITY;
    *sums = survey_creep(field, marks, aspect, clear).sums;
    return sums->weight > CREEP_CELLS * CREEP_CELLS ? clear : INFINITY;
}

kg_region_motion kg_region_speed(const kg_field *movers, const kg_field *field, const bool *marks,
                                 float aspect) {
    kg_region_motion moving = kg_region_measure(movers, marks, aspect), creep;
    if (moving.weight > 0 || isinf(find_creep(&creep, field, marks, aspect)))
        return moving;
    int cells = field->columns * field->rows, marked = marks ? 0 : cells;
    for (int i = 0; marks && i < cells; i++)
        marked += marks[i];
    return (kg_region_motion){kg_point_scaled(creep.mean, 1 / creep.weight),
                              creep.speed / creep.weight, creep.weight / (float)marked};
}

void kg_add_creep(const kg_field *movers, const kg_field *field) {
    float least = kg_larger(find_creep(&(kg_region_motion){0}, field, NULL, 1), CLEAR_CREEP);
    for (int top = 0; top < field->rows && !isinf(least); top += CREEP_CELLS)
        for (int left = 0; left < field->columns; left += CREEP_CELLS) {
            bool moves = creeps(sum_square(field, NULL, left, top), least);
            for (int y = top; moves && y < kg_min(top + CREEP_CELLS, field->rows); y++)
                for (int x = left; x < kg_min(left + CREEP_CELLS, field->columns); x++) {
                    int i = y * field->columns + x;
                    if (movers->confidence[i] == 0 && kg_length(field->u[i], field->v[i]) < 1)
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
