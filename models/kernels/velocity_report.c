// The cells of 8x8 pixels that users see: their vectors, and how far to trust them.
#include "models/kernels/velocity_cells.h"

// Where LANES reported cells lie among the grid's.
typedef struct {
    ints left;
    floats across;
    int upper, lower;
    float down;
} footing;

KERNEL footing footing_of(const kg_grid *grid, int column, int row) {
    float ratio = (float)KG_CELL / (float)(grid->step << grid->level);
    floats x = lanes_clamp((lanes_index() + ((float)column + 0.5f)) * ratio - 0.5f, 0,
                           (float)(grid->columns - 1));
    float y = kg_clampf(((float)row + 0.5f) * ratio - 0.5f, 0, (float)(grid->rows - 1));
    ints left = lanes_truncate(x);
    return (footing){left, x - lanes_to_floats(left), kg_grid_at(grid, 0, (int)y),
                     kg_grid_at(grid, 0, (int)y + 1), y - (float)(int)y};
}

KERNEL floats along_row(const float *row, const footing *at) {
    floats left = (floats)lanes_gather(row, at->left * 4);
    return left + at->across * ((floats)lanes_gather(row + 1, at->left * 4) - left);
}

KERNEL floats interpolate(const kg_grid *grid, const float *values, const footing *at) {
    if (grid->step << grid->level == KG_CELL)
        return lanes_load(values + at->upper + at->left[0]);
    floats upper = along_row(values + at->upper, at);
    return upper + at->down * (along_row(values + at->lower, at) - upper);
}

KERNEL void store_cells(float *values, int at, floats stored, int count) {
    if (count == LANES)
        lanes_store(values + at, stored);
    else
        memcpy(values + at, &stored, count * sizeof(float));
}

static void report_row(const kg_grid *grid, const kg_plane *first, const kg_plane *second,
                       const kg_field *field, int row) {
    float scale = (float)(1 << grid->level);
    int top = kg_clamp(row * KG_CELL, 0, kg_max(first->height - KG_CELL, 0));
    for (int column = 0; column < field->columns; column += LANES) {
        int count = kg_min(LANES, field->columns - column), at = row * field->columns + column;
        footing under = footing_of(grid, column, row);
        vectors flow = {scale * interpolate(grid, grid->flow.u, &under),
                        scale * interpolate(grid, grid->flow.v, &under)};
        vectors corners = {lanes_clamp((lanes_index() + (float)column) * KG_CELL, 0,
                                       (float)kg_max(first->width - KG_CELL, 0)),
                           lanes_all((float)top)};
        places where = places_of(second, corners, flow);
        patch_moments alone[LANES] = {0}, together[LANES] = {0};
        for (int lane = 0; lane < count; lane++) {
            patch own, moved;
            patch_take(&own, first, (int)corners.u[lane], top);
            patch_sample(&moved, second, where.x[lane], where.y[lane]);
            alone[lane] = patch_compare(&own, &own);
            together[lane] = patch_compare(&own, &moved);
        }
        statistics own = statistics_of(alone, lanes_all(0));
        statistics moved = statistics_of(together, own.tone);
        floats unexplained =
            own.variance + grid->gain * (grid->gain * moved.variance - 2 * moved.covariance);
        store_cells(field->u, at, flow.u, count);
        store_cells(field->v, at, flow.v, count);
        store_cells(field->contrast, at, lanes_root(own.variance), count);
        store_cells(field->mismatch, at, lanes_root(lanes_abs(unexplained)), count);
        store_cells(field->confidence, at, interpolate(grid, grid->certainty, &under), count);
    }
}

const kg_report_kernels KG_KERNEL_TABLE(kg_report_kernels_for) = {report_row};
