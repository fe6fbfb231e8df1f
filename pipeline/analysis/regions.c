#include "pipeline/analysis/regions.h"

#include "pipeline/analysis/camera.h"

#include <stdint.h>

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
