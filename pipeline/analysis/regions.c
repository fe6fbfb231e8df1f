#include "pipeline/analysis/regions.h"

#include "pipeline/analysis/camera.h"

#include <stdint.h>

enum { CREEP_CELLS = 4 };

static const float LEAST_CREEP = 0.02f; // Pixels a frame.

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

// Adds a square of cells to the sums, if they move together.
static void add_creep(kg_region_motion *sums, const kg_field *field, const bool *marks, int left,
                      int top, float aspect) {
    float weight = 0, lengths = 0;
    kg_point sum = {0, 0};
    for (int y = top; y < kg_min(top + CREEP_CELLS, field->rows); y++)
        for (int x = left; x < kg_min(left + CREEP_CELLS, field->columns); x++) {
            int i = y * field->columns + x;
            float sure = !marks || marks[i] ? field->confidence[i] : 0;
            kg_point vector = {sure * field->u[i], sure * field->v[i]};
            weight += sure;
            sum = kg_point_plus(sum, vector);
            lengths += kg_point_length(vector);
        }
    if (weight < 1 || kg_point_length(sum) < kg_larger(0.8f * lengths, LEAST_CREEP * weight))
        return;
    sums->mean = kg_point_plus(sums->mean, sum);
    sums->speed += kg_length(sum.x * aspect, sum.y);
    sums->weight += weight;
}

kg_region_motion kg_region_speed(const kg_field *movers, const kg_field *field, const bool *marks,
                                 float aspect) {
    kg_region_motion moving = kg_region_measure(movers, marks, aspect), creep = {0};
    if (moving.weight > 0)
        return moving;
    for (int top = 0; top < field->rows; top += CREEP_CELLS)
        for (int left = 0; left < field->columns; left += CREEP_CELLS)
            add_creep(&creep, field, marks, left, top, aspect);
    int cells = field->columns * field->rows, marked = marks ? 0 : cells;
    for (int i = 0; marks && i < cells; i++)
        marked += marks[i];
    float measurable = kg_region_measure(field, marks, aspect).weight * (float)marked;
    if (creep.weight <= 0.25f * measurable) // A few squares agree by chance.
        return moving;
    return (kg_region_motion){kg_point_scaled(creep.mean, 1 / creep.weight),
                              creep.speed / creep.weight, creep.weight / (float)marked};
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
