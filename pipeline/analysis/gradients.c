#include "pipeline/analysis/gradients.h"

#include "common/numbers.h"
#include "common/plane.h"

#include <math.h>

enum { REACH = 2, PADDED_COLUMNS = KG_LARGEST_SIDE / KG_CELL + 2 * REACH };

// The window is a product of two tapers, so its sums are taken down the columns, then along them.
static float taper(int offset) {
    return 1 - (float)(offset * offset) / 6;
}

// Weighted sums, with x and y in cells from the window's middle.
typedef struct {
    float weight[PADDED_COLUMNS], y[PADDED_COLUMNS], yy[PADDED_COLUMNS];
    float u[PADDED_COLUMNS], uy[PADDED_COLUMNS], v[PADDED_COLUMNS], vy[PADDED_COLUMNS];
} column_sums;

static void add_row(column_sums *restrict sums, const kg_field *field, int row, int offset) {
    size_t start = (size_t)row * field->columns;
    const float *u = field->u + start, *v = field->v + start, *sure = field->confidence + start;
    for (int x = 0, columns = field->columns; x < columns; x++) {
        float weight = sure[x] * taper(offset), moment = weight * (float)offset;
        sums->weight[REACH + x] += weight;
        sums->y[REACH + x] += moment;
        sums->yy[REACH + x] += moment * (float)offset;
        sums->u[REACH + x] += weight * u[x];
        sums->uy[REACH + x] += moment * u[x];
        sums->v[REACH + x] += weight * v[x];
        sums->vy[REACH + x] += moment * v[x];
    }
}

// The window's sum of `values` times x to that power.
static inline float along(const float *values, int power) {
    float sum = 0;
    for (int x = -REACH; x <= REACH; x++)
        sum += values[REACH + x] * (taper(x) * (float)(power == 0 ? 1 : power == 1 ? x : x * x));
    return sum;
}

static void fit_row(const column_sums *sums, int columns, float aspect, float *restrict out) {
    for (int i = 0; i < columns; i++) {
        float weight = along(sums->weight + i, 0);
        float x = along(sums->weight + i, 1), y = along(sums->y + i, 0);
        float u = along(sums->u + i, 0), v = along(sums->v + i, 0);
        float mean_x = x / weight, mean_y = y / weight;
        float xx = along(sums->weight + i, 2) - x * mean_x,
              yy = along(sums->yy + i, 0) - y * mean_y;
        float xy = along(sums->y + i, 1) - x * mean_y, determinant = xx * yy - xy * xy;
        float ux = along(sums->u + i, 1) - u * mean_x, uy = along(sums->uy + i, 0) - u * mean_y;
        float vx = along(sums->v + i, 1) - v * mean_x, vy = along(sums->vy + i, 0) - v * mean_y;
        float scale = determinant > 0.5f ? 1 / (determinant * KG_CELL) : NAN;
        out[2 * i] = scale * ((ux * yy - uy * xy) + (vy * xx - vx * xy));
        out[2 * i + 1] = scale * ((vx * yy - vy * xy) / aspect - (uy * xx - ux * xy) * aspect);
    }
}

void kg_field_gradients(const kg_field *field, float aspect, float *divergence_and_curl) {
    for (int row = 0; row < field->rows; row++) {
        column_sums sums = {0};
        for (int y = kg_max(row - REACH, 0); y <= kg_min(row + REACH, field->rows - 1); y++)
            add_row(&sums, field, y, y - row);
        fit_row(&sums, field->columns, aspect,
                divergence_and_curl + (size_t)2 * row * field->columns);
    }
}
