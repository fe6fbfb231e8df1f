#include "models/velocity/velocity.h"

#include "models/velocity/clipping.h"
#include "models/velocity/dense.h"
#include "models/velocity/kernels.h"
#include "models/velocity/survey.h"
#include "models/velocity/visibility.h"

#include <string.h>

// Once most cells are within this many pixels of rest, a patch of a coarse level that has changed
// by less than this mean square keeps the coarser level's vector. The finest level is always
// measured.
static const float STILL_CAMERA = 0.06f, STILL_UNCHANGED = 1.5f;
enum { HIGHEST_STILL_LEVEL = 2 }; // Coarser levels cannot see a slow pan.

enum { MOST_JUDGED_CELLS = 3000, FEWEST_JUDGED_CELLS = 100, LOWEST_JUDGED_LEVEL = 2 };

enum { COARSE_SPACING = 4, COARSEST = 2, WIDEST_SWEEP = 4 };

// A band of rows is one thread's item of work. Smaller grids are not worth sharing.
enum { CELLS_A_BAND = 320, FEWEST_SHARED_CELLS = 200, FEWEST_SHARED_IN_A_SWEEP = 2500 };

struct kg_velocity {
    const kg_velocity_model *model;
    kg_velocity_settings settings;
    kg_compute compute;
    int levels;
    kg_grid grids[KG_MOST_LEVELS];
    const kg_pyramid *first, *second;
    kg_pyramid spares[2];
    kg_densifier *densifier;
    kg_field chances; // These two are for the confidence of pixels.
    atomic_int *pixel_claims;
};

static kg_grid grid_alloc(kg_arena *arena, int width, int height, int level, int spacing) {
    kg_grid grid = {.level = level,
                    .spacing = spacing,
                    .columns = kg_divide_up(width, spacing << level),
                    .rows = kg_divide_up(height, spacing << level)};
    grid.stride = kg_round_up(grid.columns, KG_GRID_MARGIN) + 2 * KG_GRID_MARGIN;
    float **arrays[] = {&grid.flow.u,       &grid.flow.v,       &grid.next.u,       &grid.next.v,
                        &grid.tone,         &grid.variance,     &grid.tried.u,      &grid.tried.v,
                        &grid.measured.u,   &grid.measured.v,   &grid.precision_uu, &grid.cost,
                        &grid.precision_uv, &grid.precision_vv, &grid.matched_tone, &grid.certainty,
                        &grid.change,       &grid.evidence,     &grid.hint.u,       &grid.hint.v};
    // An odd count of cache lines apart, so that a cell's values do not compete for one set.
    size_t size = ((size_t)grid.rows * grid.stride + KG_GRID_MARGIN) | KG_GRID_MARGIN;
    float *block = kg_arena_floats(arena, size * KG_COUNT(arrays));
    for (int i = 0; block && i < KG_COUNT(arrays); i++)
        *arrays[i] = block + i * size + KG_GRID_MARGIN;
    grid.claims = kg_arena_alloc(arena, size, sizeof(atomic_int));
    return grid;
}

kg_velocity *kg_velocity_alloc(kg_arena *arena, const kg_velocity_model *model,
                               const kg_velocity_settings *settings, int width, int height,
                               kg_compute compute) {
    kg_velocity *velocity = kg_arena_alloc(arena, 1, sizeof *velocity);
    if (!velocity)
        return NULL;
    *velocity = (kg_velocity){.model = model,
                              .settings = *settings,
                              .compute = compute,
                              .levels = kg_pyramid_levels(width, height)};
    int finest = velocity->settings.finest_level =
        kg_min(settings->finest_level, velocity->levels - 1);
    for (int level = finest; level < velocity->levels; level++)
        velocity->grids[level] = grid_alloc(
            arena, width, height, level, level == finest ? settings->finest_step : COARSE_SPACING);
    for (int i = 0; i < KG_COUNT(velocity->spares); i++)
        velocity->spares[i] = kg_pyramid_alloc(arena, width, height);
    velocity->densifier = kg_densifier_alloc(arena, &velocity->grids[finest], settings->dense_level,
                                             width, height, compute);
    velocity->chances = kg_field_alloc(arena, width, height);
    velocity->pixel_claims = kg_arena_alloc(arena, (size_t)width * height, sizeof(atomic_int));
    return velocity;
}

typedef struct grid_job {
    void (*run)(const struct grid_job *job, int row, int end);
    const kg_velocity *velocity;
    kg_grid *grid;
    int band, fewest_shared;
    kg_search search;
    int reach;
} grid_job;

static void run_band(void *context, int band, int worker) {
    (void)worker;
    const grid_job *job = context;
    job->run(job, band * job->band, kg_min((band + 1) * job->band, job->grid->rows));
}

static void over_rows(grid_job *job, void (*run)(const grid_job *, int, int)) {
    const kg_grid *grid = job->grid;
    bool shared = grid->rows * grid->columns >= job->fewest_shared;
    job->run = run;
    job->band =
        kg_divide_up(kg_min(CELLS_A_BAND, grid->rows * grid->columns / 2 + 1), grid->columns);
    kg_pool_run(shared ? job->velocity->compute.pool : NULL, kg_divide_up(grid->rows, job->band),
                run_band, job);
}

static void start_rows(const grid_job *job, int row, int end) {
    const kg_velocity *velocity = job->velocity;
    const kg_grid *coarser = job->grid->level + 1 < velocity->levels ? job->grid + 1 : NULL;
    for (; row < end; row++)
        kg_search_kernels_for(velocity->compute.cpu)->start_row(job->grid, coarser, row);
}

static void measure_rows(const grid_job *job, int row, int end) {
    kg_cpu cpu = job->velocity->compute.cpu;
    for (int y = row; y < end; y++)
        kg_search_kernels_for(cpu)->search_row(job->grid, &job->search, y);
    kg_classify_kernels_for(cpu)->classify_rows(job->grid, &job->velocity->model->folded, row, end);
    for (int y = row; y < end; y++)
        kg_claim_kernels_for(cpu)->claim_row(job->grid, y);
}

static void contest_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_claim_kernels_for(job->velocity->compute.cpu)->contest_row(job->grid, row);
}

static void smooth_rows(const grid_job *job, int row, int end) {
    const kg_smooth_kernels *kernels = kg_smooth_kernels_for(job->velocity->compute.cpu);
    for (; row < end; row++)
        kernels->smooth_row(job->grid, job->velocity->settings.smoothness, job->reach, row);
}

static void update(grid_job *job, void (*run)(const grid_job *, int, int)) {
    over_rows(job, run);
    kg_vectors former = job->grid->flow;
    job->grid->flow = job->grid->next;
    job->grid->next = former;
}

// How many times the finest grid's cells have been doubled in size to make this one's.
static int coarseness_of(const kg_velocity_settings *settings, const kg_grid *grid) {
    return kg_max(grid->level - settings->finest_level - (settings->finest_step > COARSE_SPACING),
                  0);
}

// Wide steps carry vectors across flat areas, and the narrow ones between them mend the edges.
static int reach_of_sweep(int sweep, int sweeps) {
    return sweep % 2 ? 1 : 1 + WIDEST_SWEEP * (sweeps - 1 - sweep) / sweeps;
}

static bool is_camera_still(const kg_velocity *velocity, const kg_grid *grid) {
    return grid->level <= HIGHEST_STILL_LEVEL && grid->level + 1 < velocity->levels &&
           kg_grid_is_still(grid + 1, STILL_CAMERA);
}

// Coarse levels are cheap and decide where the fine ones look, so they get more passes and probes.
// A still camera needs fewer sweeps, because nothing has to be carried across its background.
static void refine_level(const kg_velocity *velocity, kg_grid *grid) {
    const kg_velocity_settings *settings = &velocity->settings;
    int coarseness = kg_min(coarseness_of(settings, grid), COARSEST);
    int probes = coarseness == COARSEST ? settings->probes : settings->probes / 2;
    bool still = is_camera_still(velocity, grid);
    int sweeps = still ? (settings->sweeps + 1) / 2 : settings->sweeps;
    grid->unchanged = still && grid->level > settings->finest_level ? STILL_UNCHANGED : 0;
    grid_job job = {.velocity = velocity, .grid = grid, .fewest_shared = FEWEST_SHARED_CELLS};
    over_rows(&job, start_rows);
    for (int pass = 0; pass < settings->passes + coarseness; pass++) {
        job.search = (kg_search){settings->reach, probes, pass};
        memset((void *)grid->claims, 0, sizeof(atomic_int) * grid->rows * grid->stride);
        job.fewest_shared = FEWEST_SHARED_CELLS;
        update(&job, measure_rows);
        job.fewest_shared = FEWEST_SHARED_IN_A_SWEEP;
        update(&job, contest_rows);
        for (int sweep = 0; sweep < sweeps; sweep++) {
            job.reach = reach_of_sweep(sweep, sweeps);
            update(&job, smooth_rows);
        }
    }
}

// Gives each cell the vector at its centre.
static void take_hints(const kg_grid *grid, const kg_field *start) {
    int side = grid->spacing << grid->level;
    float scale = 1 / (float)(1 << grid->level);
    for (int row = 0; row < grid->rows; row++)
        for (int column = 0; column < grid->columns; column++) {
            int from = kg_min((row * side + side / 2) / KG_CELL, start->rows - 1) * start->columns +
                       kg_min((column * side + side / 2) / KG_CELL, start->columns - 1);
            grid->hint.u[kg_grid_at(grid, column, row)] = scale * start->u[from];
            grid->hint.v[kg_grid_at(grid, column, row)] = scale * start->v[from];
        }
}

void kg_velocity_estimate(kg_velocity *velocity, const kg_pyramid *first,
                          const kg_pyramid *second) {
    kg_velocity_estimate_from(velocity, first, second, NULL);
}

void kg_velocity_estimate_from(kg_velocity *velocity, const kg_pyramid *first,
                               const kg_pyramid *second, const kg_field *start) {
    velocity->first = kg_clip_alike(first, second, &velocity->spares[0], &velocity->compute);
    second = velocity->second =
        kg_clip_alike(second, first, &velocity->spares[1], &velocity->compute);
    first = velocity->first;
    int top = velocity->levels - 1;
    kg_light light = kg_light_of_planes(&first->levels[top], &second->levels[top]);
    for (int level = top; level >= velocity->settings.finest_level; level--) {
        kg_grid *grid = &velocity->grids[level];
        if (level < top)
            light = kg_light_of_matches(grid + 1);
        grid->first = &first->levels[level];
        grid->second = &second->levels[level];
        grid->gain = light.gain;
        grid->offset = light.offset;
        grid->hinted = start != NULL;
        if (start)
            take_hints(grid, start);
        refine_level(velocity, grid);
    }
}

typedef struct {
    kg_report report;
    void (*run)(const kg_report *report, int row);
} report_job;

static void report_row(void *context, int row, int worker) {
    (void)worker;
    const report_job *job = context;
    job->run(&job->report, row);
}

static void report(const kg_velocity *velocity, const float *weights, kg_report_kind kind,
                   const kg_field *field) {
    const kg_report_kernels *kernels = kg_report_kernels_for(velocity->compute.cpu);
    const kg_grid *grid = &velocity->grids[velocity->settings.finest_level];
    report_job job = {
        {grid, velocity->first->levels, velocity->second->levels, weights, kind, field},
        kernels->weigh_row};
    kg_pool_run(velocity->compute.pool, grid->rows, report_row, &job);
    job.run = kernels->report_row;
    kg_pool_run(velocity->compute.pool, field->rows, report_row, &job);
}

void kg_velocity_report(const kg_velocity *velocity, const kg_field *field) {
    report(velocity, velocity->model->confidence[kg_fineness_of(&velocity->settings)],
           KG_REPORT_CONFIDENCE, field);
}

void kg_velocity_confidence_feature(const kg_velocity *velocity, int sign, const kg_field *field) {
    float weights[KG_CONFIDENCE_FEATURES] = {0};
    weights[sign] = 1;
    report(velocity, weights, KG_REPORT_EVIDENCE, field);
}

void kg_velocity_dense(kg_velocity *velocity, float *flow) {
    kg_densify(velocity->densifier, velocity->first, velocity->second, flow);
}

void kg_velocity_dense_confidence(kg_velocity *velocity, const float *flow, float *confidence) {
    const kg_velocity_settings *settings = &velocity->settings;
    report(velocity, velocity->model->confidence[kg_fineness_of(settings)], KG_REPORT_CHANCE,
           &velocity->chances);
    kg_visibility scene = {velocity->first->levels,
                           velocity->second->levels,
                           &velocity->grids[settings->finest_level],
                           &velocity->chances,
                           flow,
                           velocity->pixel_claims};
    kg_pixel_confidence(&scene, confidence, velocity->compute.pool);
}

static int cell_count(const kg_grid *grid) {
    return grid->columns * grid->rows;
}

// Judged at a level where noise and motion blur have gone, and objects have not.
float kg_velocity_misfit(const kg_velocity *velocity) {
    const kg_grid *grid = &velocity->grids[velocity->settings.finest_level];
    while (grid->level + 1 < velocity->levels &&
           (cell_count(grid) > MOST_JUDGED_CELLS ||
            (grid->level < LOWEST_JUDGED_LEVEL && cell_count(grid + 1) >= FEWEST_JUDGED_CELLS)))
        grid++;
    return kg_grid_misfit(grid);
}
