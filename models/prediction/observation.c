#include "models/prediction/observer.h"

#include <math.h>
#include <string.h>

KG_KERNEL_CHOOSER(kg_observing_kernels, kg_observing_kernels_for)
KG_KERNEL_CHOOSER(kg_lag_kernels, kg_lag_kernels_for)

enum { CHANGE_MARGIN = 2 * KG_CELL };

static int plane_stride(int cells) {
    // An odd number of cache lines keeps the planes from competing for the same sets.
    return (kg_divide_up(cells, KG_CELL_GROUP) | 1) * KG_CELL_GROUP;
}

// Nothing changes outside the picture.
static kg_plane change_alloc(kg_arena *arena, int width, int height) {
    kg_plane plane = kg_plane_alloc(arena, width, height, CHANGE_MARGIN);
    for (int y = -CHANGE_MARGIN; !arena->failed && y < height + CHANGE_MARGIN; y++)
        memset(kg_plane_row(&plane, y) - CHANGE_MARGIN, KG_UNCHANGED_LEVEL,
               width + 2 * CHANGE_MARGIN);
    return plane;
}

kg_observation kg_observation_alloc(kg_arena *arena, int width, int height, bool lags) {
    int columns = kg_divide_up(width, KG_CELL), rows = kg_divide_up(height, KG_CELL);
    int stride = plane_stride(columns * rows);
    return (kg_observation){
        .width = width,
        .height = height,
        .columns = columns,
        .rows = rows,
        .cells = columns * rows,
        .stride = stride,
        .luma = kg_plane_alloc(arena, columns * KG_CELL, rows * KG_CELL, KG_OBSERVED_MARGIN),
        .change = change_alloc(arena, columns * KG_CELL, rows * KG_CELL),
        .earlier_changes = lags ? kg_arena_alloc(arena, stride, KG_CELL_PIXELS) : NULL,
        .lag_products = lags ? kg_arena_floats(arena, (size_t)KG_LAG_PRODUCTS * stride) : NULL,
        .features = kg_arena_floats(arena, (size_t)KG_FEATURES * stride),
        .texture = kg_arena_floats(arena, stride),
        .active = kg_arena_alloc(arena, stride, 1),
        .origins = kg_arena_alloc(arena, stride, sizeof(int32_t))};
}

float kg_time_scale(const kg_observation *observation, double seconds) {
    return kg_clampf((float)(seconds / observation->interval), 0.2f, 4);
}

void kg_observation_set_time_scale(const kg_observation *observation, float time_scale) {
    float octaves = log2f(time_scale);
    for (int first = 0; first < observation->stride; first += KG_CELL_GROUP) {
        float *group = kg_observed(observation, KG_FEATURE_TIME_SCALE, first);
        for (int lane = 0; lane < KG_CELL_GROUP; lane++)
            group[lane] = octaves;
    }
}

static float *guarded_plane(kg_arena *arena, int columns, int stride) {
    int guard = kg_round_up(KG_WIDEST_SPACING * (columns + 1), KG_CELL_GROUP);
    float *plane = kg_arena_floats(arena, (size_t)stride + 2 * guard);
    return plane ? plane + guard : NULL;
}

static kg_weighted_field weighted_field(kg_arena *arena, int columns, int stride) {
    return (kg_weighted_field){guarded_plane(arena, columns, stride),
                               guarded_plane(arena, columns, stride),
                               guarded_plane(arena, columns, stride)};
}

kg_observer *kg_observer_alloc(kg_arena *arena, int width, int height, bool lags) {
    int columns = kg_divide_up(width, KG_CELL), cells = columns * kg_divide_up(height, KG_CELL);
    int stride = plane_stride(cells);
    kg_observer *observer = kg_arena_alloc(arena, 1, sizeof *observer);
    if (!observer)
        return NULL;
    float **planes[] = {&observer->column,     &observer->row,        &observer->inside,
                        &observer->across,     &observer->down,       &observer->variance,
                        &observer->mismatch,   &observer->difference, &observer->confidence,
                        &observer->mean_change};
    for (int i = 0; i < KG_COUNT(planes); i++)
        *planes[i] = guarded_plane(arena, columns, stride);
    for (int range = 0; range < KG_RANGES; range++) {
        observer->velocity[range] = weighted_field(arena, columns, stride);
        observer->acceleration[range] = weighted_field(arena, columns, stride);
    }
    observer->kept = kg_arena_floats(arena, (size_t)stride * KG_KEPT);
    observer->carried = kg_arena_floats(arena, (size_t)stride * KG_KEPT);
    if (lags) {
        observer->lag_sums = kg_arena_floats(arena, (size_t)stride * KG_LAG_PRODUCTS);
        observer->row_recurrences = kg_arena_alloc(arena, cells / columns, sizeof(kg_recurrence));
    }
    for (int cell = 0; cell < cells && !arena->failed; cell++) {
        int row = cell / columns;
        observer->column[cell] = (float)(cell % columns);
        observer->row[cell] = (float)row;
        observer->inside[cell] = 1;
    }
    return observer;
}

kg_plane kg_observed_picture(const kg_observation *observation) {
    const kg_plane *luma = &observation->luma;
    return (kg_plane){luma->pixels, luma->stride, observation->width, observation->height};
}

void kg_observation_keep_luma(const kg_observation *observation, const kg_plane *luma) {
    kg_plane picture = kg_observed_picture(observation);
    kg_plane_copy(&picture, luma);
    kg_plane_extend(&picture, KG_OBSERVED_MARGIN);
}

typedef struct {
    const kg_observing_kernels *kernels;
    const kg_lag_kernels *lags;
    const kg_observer *observer;
    const kg_field *field;
    const kg_observation *before, *now;
} measuring;

static void measure_row(void *context, int row, int worker) {
    (void)worker;
    const measuring *job = context;
    job->kernels->measure(job->observer, job->field, job->before, job->now, row);
}

static void correlate_row(void *context, int row, int worker) {
    (void)worker;
    const measuring *job = context;
    job->lags->correlate(job->observer, job->before, job->now, row);
}

static void pool_row(void *context, int row, int worker) {
    (void)worker;
    const measuring *job = context;
    job->lags->pool(job->observer, job->now, row);
}

static void forget_resting_origins(const kg_observation *before, const kg_observation *now) {
    for (int cell = 0; cell < now->stride; cell++)
        if (!before->has_motion || !before->active[now->origins[cell]])
            now->origins[cell] = -1;
}

void kg_observe_start(kg_observer *observer, kg_observation *now) {
    now->has_motion = now->any_active = false;
    observer->frame = (kg_frame_memory){0};
}

void kg_observe(kg_observer *observer, const kg_observation *before, const kg_field *field,
                double interval, kg_compute compute, kg_observation *now) {
    now->interval = interval;
    now->has_motion = true;
    memcpy(observer->confidence, field->confidence, now->cells * sizeof(float));
    measuring job = {kg_observing_kernels_for(compute.cpu),
                     kg_lag_kernels_for(compute.cpu),
                     observer,
                     field,
                     before,
                     now};
    kg_pool_run(compute.pool, now->rows, measure_row, &job);
    job.kernels->describe(observer, now, before->has_motion ? kg_time_scale(before, interval) : 1);
    forget_resting_origins(before, now);
    if (now->lag_products) {
        kg_pool_run(compute.pool, now->rows, correlate_row, &job);
        kg_pool_run(compute.pool, now->rows, pool_row, &job);
    }
}
