// The cells of 8x8 pixels that users see: their vectors, and how far to trust them.
#include "models/kernels/velocity_cells.h"

// Below these a cell has too little to fix a vector by: variance that is not noise, and the
// variance of its slope along its smoothest direction.
static const float LEAST_SIGNAL = 8, LEAST_SLOPE = 0.25f;
// White noise has a slope of twice its variance. A codec smooths some of that away.
static const float NOISE_SLOPE = 1.5f, CODEC_NOISE = 20;

KERNEL floats log_odds(floats chance) {
    return rough_log(chance + 0.01f) - rough_log(1.01f - chance);
}

KERNEL floats weigh_cells(const kg_grid *grid, const float *weights, int column, int row) {
    int at = kg_grid_at(grid, column, row);
    float area = (float)(1 << 2 * grid->level);
    vectors flow = vectors_load(grid->flow, at);
    floats spread[2] = {0}, certainty = {0}, worst = {0};
    for (int ring = 0; ring < 2; ring++) {
        int around[4];
        neighbours_of(grid, column, row, 1 + 2 * ring, around);
        for (int i = 0; i < 4; i++) {
            spread[ring] += squared_distance(vectors_load(grid->flow, around[i]), flow);
            certainty += lanes_load(grid->certainty + around[i]) / 8;
            if (ring == 0)
                worst = lanes_max(worst, lanes_load(grid->cost + around[i]));
        }
    }
    floats overruled = squared_distance(vectors_load(grid->measured, at), flow);
    return weights[KG_CONFIDENCE_TRUST] * log_odds(lanes_load(grid->trust + at)) +
           weights[KG_CONFIDENCE_SEEN] * log_odds(lanes_load(grid->seen + at)) +
           weights[KG_CONFIDENCE_JOINED] * log_odds(lanes_load(grid->joined + at)) +
           weights[KG_CONFIDENCE_ROUGHNESS] * rough_log(lanes_load(grid->roughness + at)) +
           weights[KG_CONFIDENCE_DOMINANT_SHARE] * grid->dominant.share +
           weights[KG_CONFIDENCE_USUAL_COST] * rough_log(lanes_all(0.02f + grid->usual.cost)) +
           weights[KG_CONFIDENCE_CERTAINTY] * lanes_load(grid->certainty + at) +
           weights[KG_CONFIDENCE_NEIGHBOURS_CERTAINTY] * certainty +
           weights[KG_CONFIDENCE_COST] * lanes_min(lanes_load(grid->cost + at), lanes_all(1)) +
           weights[KG_CONFIDENCE_OVERRULED] * rough_log(1 + 10 * area * overruled) +
           weights[KG_CONFIDENCE_NEAR_SPREAD] * rough_log(1 + 4 * area * spread[0]) +
           weights[KG_CONFIDENCE_FAR_SPREAD] * rough_log(1 + area * spread[1]) +
           weights[KG_CONFIDENCE_WORST_COST] * rough_log(0.02f + lanes_min(worst, lanes_all(1))) +
           weights[KG_CONFIDENCE_CONSTANT];
}

static void weigh_row(const kg_report *report, int row) {
    const kg_grid *grid = report->grid;
    for (int column = 0; column < grid->columns; column += LANES)
        lanes_store(grid->evidence + kg_grid_at(grid, column, row),
                    weigh_cells(grid, report->weights, column, row));
}

// Where LANES reported cells lie among the grid's.
typedef struct {
    ints left;
    floats across;
    int upper, lower;
    float down;
} footing;

KERNEL footing footing_of(const kg_grid *grid, int column, int row) {
    float ratio = (float)KG_CELL / (float)(grid->spacing << grid->level);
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
    if (grid->spacing << grid->level == KG_CELL)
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

// What the frames show at full size, for LANES cells.
typedef struct {
    floats variance, shared, unexplained, slope;
} appearance;

// The first frame's part: its variance, and the smaller eigenvalue of its structure tensor. Gives
// its mean.
KERNEL floats look_at_first(const kg_plane *plane, vectors corners, appearance *seen) {
    patch_run run = run_of(corners.u, KG_CELL);
    const uint8_t *row = kg_plane_row(plane, (int)corners.v[0]);
    floats own[KG_PATCH + 1], below[KG_PATCH];
    floats sum = {0}, squares = {0}, x = {0}, y = {0}, xx = {0}, xy = {0}, yy = {0};
    run_pixels(&run, row, own);
    for (int line = 0; line < KG_PATCH; line++, row += plane->stride) {
        own[KG_PATCH] = quad_pixel(run_quads(&run, row + KG_PATCH), 0);
        run_pixels(&run, row + plane->stride, below);
        x += own[KG_PATCH] - own[0];
#pragma GCC unroll 8
        for (int i = 0; i < KG_PATCH; i++) {
            floats across = own[i + 1] - own[i], down = below[i] - own[i];
            sum += own[i];
            squares += own[i] * own[i];
            y += down;
            xx += across * across;
            xy += across * down;
            yy += down * down;
            own[i] = below[i];
        }
    }
    xx = covariance_of(KG_PATCH_AREA, xx, x, x);
    xy = covariance_of(KG_PATCH_AREA, xy, x, y);
    yy = covariance_of(KG_PATCH_AREA, yy, y, y);
    seen->slope =
        lanes_max(xx + yy - lanes_root((xx - yy) * (xx - yy) + 4 * xy * xy), lanes_all(0)) / 2;
    seen->variance = covariance_of(KG_PATCH_AREA, squares, sum, sum);
    return sum / KG_PATCH_AREA;
}

KERNEL appearance look_at(const kg_report *report, vectors corners, vectors flow) {
    patch_moments moments[LANES];
    places where = places_of(report->second, corners, flow);
    ints left = lanes_truncate(corners.u);
    for (int lane = 0; lane < LANES; lane++) {
        patch own, moved;
        patch_take(&own, report->first, left[lane], (int)corners.v[0]);
        patch_sample(&moved, report->second, where.x[lane], where.y[lane]);
        moments[lane] = patch_compare(&own, &moved);
    }
    appearance seen;
    statistics moved = statistics_of(moments, look_at_first(report->first, corners, &seen));
    float gain = report->grid->gain;
    seen.shared = gain * moved.covariance;
    seen.unexplained =
        lanes_max(seen.variance + gain * gain * moved.variance - 2 * seen.shared, lanes_all(0));
    return seen;
}

// Variance is signal if the other frame shares it, or if it is too smooth to be noise.
KERNEL floats texture_of(const appearance *seen) {
    floats signal = lanes_max(seen->shared - seen->unexplained / 2,
                              seen->variance - NOISE_SLOPE * seen->slope - CODEC_NOISE);
    return lanes_clamp(signal * (1 / LEAST_SIGNAL), 0, 1) *
           lanes_clamp(seen->slope * (1 / LEAST_SLOPE), 0, 1);
}

static void report_row(const kg_report *report, int row) {
    const kg_grid *grid = report->grid;
    const kg_field *field = report->field;
    const float *weights = report->weights;
    float scale = (float)(1 << grid->level);
    int top = kg_clamp(row * KG_CELL, 0, kg_max(report->first->height - KG_CELL, 0));
    for (int column = 0; column < field->columns; column += LANES) {
        footing under = footing_of(grid, column, row);
        vectors flow = {scale * interpolate(grid, grid->flow.u, &under),
                        scale * interpolate(grid, grid->flow.v, &under)};
        vectors corners = {lanes_clamp((lanes_index() + (float)column) * KG_CELL, 0,
                                       (float)kg_max(report->first->width - KG_CELL, 0)),
                           lanes_all((float)top)};
        appearance seen = look_at(report, corners, flow);
        floats depth = overhang(report->second, corners.u + flow.u, corners.v + flow.v);
        floats evidence =
            interpolate(grid, grid->evidence, &under) +
            weights[KG_CONFIDENCE_VARIANCE] * rough_log(1 + seen.variance) +
            weights[KG_CONFIDENCE_UNEXPLAINED] * rough_log(1 + seen.unexplained) +
            weights[KG_CONFIDENCE_SLOPE] * rough_log(1 + seen.slope) +
            weights[KG_CONFIDENCE_SPEED] * rough_log(4 + squared_distance(flow, (vectors){0})) +
            weights[KG_CONFIDENCE_OUTSIDE] * lanes_min(depth, lanes_all(KG_PATCH));
        floats confidence = lanes_min(lanes_sigmoid(evidence), lanes_all(1));
        if (report->kind == KG_REPORT_CONFIDENCE)
            confidence *= texture_of(&seen);
        int count = kg_min(LANES, field->columns - column), at = row * field->columns + column;
        store_cells(field->u, at, flow.u, count);
        store_cells(field->v, at, flow.v, count);
        store_cells(field->contrast, at, lanes_root(seen.variance), count);
        store_cells(field->mismatch, at, lanes_root(seen.unexplained), count);
        store_cells(field->confidence, at,
                    report->kind == KG_REPORT_EVIDENCE ? evidence : confidence, count);
    }
}

const kg_report_kernels KG_KERNEL_TABLE(kg_report_kernels_for) = {weigh_row, report_row};
