#include "pipeline/answers/regions.h"

#include "pipeline/answers/camera.h"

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

// Weighted sums over a neighbourhood, with x and y in cells from its middle.
typedef struct {
    float weight, x, y, xx, xy, yy, u, ux, uy, v, vx, vy;
} moments;

static moments moments_around(const kg_field *field, int column, int row) {
    moments m = {0};
    for (int y = kg_max(row - 2, 0); y <= kg_min(row + 2, field->rows - 1); y++)
        for (int x = kg_max(column - 2, 0); x <= kg_min(column + 2, field->columns - 1); x++) {
            int i = y * field->columns + x;
            float dx = (float)(x - column), dy = (float)(y - row);
            float w = field->confidence[i] * (1 - dx * dx / 6) * (1 - dy * dy / 6);
            float u = w * field->u[i], v = w * field->v[i];
            m = (moments){m.weight + w,
                          m.x + w * dx,
                          m.y + w * dy,
                          m.xx + w * dx * dx,
                          m.xy + w * dx * dy,
                          m.yy + w * dy * dy,
                          m.u + u,
                          m.ux + u * dx,
                          m.uy + u * dy,
                          m.v + v,
                          m.vx + v * dx,
                          m.vy + v * dy};
        }
    return m;
}

static void gradients_from(moments m, float aspect, float *divergence, float *curl) {
    float xx = m.xx - m.x * m.x / m.weight, yy = m.yy - m.y * m.y / m.weight;
    float xy = m.xy - m.x * m.y / m.weight, determinant = xx * yy - xy * xy;
    float ux = m.ux - m.u * m.x / m.weight, uy = m.uy - m.u * m.y / m.weight;
    float vx = m.vx - m.v * m.x / m.weight, vy = m.vy - m.v * m.y / m.weight;
    float scale = determinant > 0.5f ? 1 / (determinant * KG_CELL) : NAN;
    *divergence = scale * ((ux * yy - uy * xy) + (vy * xx - vx * xy));
    *curl = scale * ((vx * yy - vy * xy) / aspect - (uy * xx - ux * xy) * aspect);
}

void kg_field_gradients(const kg_field *field, float aspect, float *divergence_and_curl) {
    for (int y = 0; y < field->rows; y++)
        for (int x = 0; x < field->columns; x++, divergence_and_curl += 2)
            gradients_from(moments_around(field, x, y), aspect, divergence_and_curl,
                           divergence_and_curl + 1);
}
