#include "models/velocity/level.h"

#include <string.h>

// A band of rows is one thread's item of work. Smaller grids are not worth sharing.
enum { CELLS_A_BAND = 320, FEWEST_SHARED_CELLS = 200, FEWEST_SHARED_IN_A_SWEEP = 2500 };
enum { FILTERED_ROWS = 4, FILTERED_COLUMNS = 32 }; // At once, to hide the recursion's latency.
enum { FILL_ROUNDS = 2 };

kg_grid kg_grid_alloc(kg_arena *arena, int width, int height, int level, int spacing) {
    kg_grid grid = {.level = level,
                    .spacing = spacing,
                    .columns = kg_divide_up(width, spacing << level),
                    .rows = kg_divide_up(height, spacing << level)};
    grid.stride = kg_round_up(grid.columns, KG_GRID_MARGIN) + 2 * KG_GRID_MARGIN;
    float **arrays[] = {
        &grid.flow.u,       &grid.flow.v,     &grid.next.u,          &grid.next.v,
        &grid.across.u,     &grid.across.v,   &grid.down.u,          &grid.down.v,
        &grid.tone,         &grid.variance,   &grid.change,          &grid.start.u,
        &grid.start.v,      &grid.promise,    &grid.tried.u,         &grid.tried.v,
        &grid.measured.u,   &grid.measured.v, &grid.precision_uu,    &grid.precision_uv,
        &grid.precision_vv, &grid.cost,       &grid.matched_tone,    &grid.certainty,
        &grid.trust,        &grid.seen,       &grid.joined,          &grid.overruled.u,
        &grid.overruled.v,  &grid.roughness,  &grid.belief,          &grid.say,
        &grid.evidence,     &grid.hint.u,     &grid.hint.v,          &grid.merit,
        &grid.mismatch,     &grid.centre,     &grid.centre_variance, &grid.passed.u,
        &grid.passed.v,     &grid.aim.u,      &grid.aim.v,           &grid.blend,
        &grid.loan,         &grid.keep,       &grid.whole,           &grid.curve};
    // An odd count of cache lines apart, so that a cell's values do not compete for one set.
    size_t size = ((size_t)grid.rows * grid.stride + KG_GRID_MARGIN) | KG_GRID_MARGIN;
    float *block = kg_arena_floats(arena, size * KG_COUNT(arrays));
    for (int i = 0; block && i < KG_COUNT(arrays); i++)
        *arrays[i] = block + i * size + KG_GRID_MARGIN;
    grid.claims = kg_arena_alloc(arena, size, sizeof(atomic_int));
    grid.sums = kg_arena_floats(arena, size * KG_FILL_SUMS);
    return grid;
}

float *kg_rays_alloc(kg_arena *arena, const kg_grid *grid) {
    return kg_arena_floats(arena, (size_t)KG_RAYS * KG_RAY_PLANES * grid->rows * grid->stride +
                                      KG_GRID_MARGIN);
}

kg_descriptors kg_descriptors_alloc(kg_arena *arena, int width, int height) {
    kg_descriptors all = {.columns = kg_divide_up(width, 2), .rows = kg_divide_up(height, 2)};
    all.stride = kg_round_up(all.columns, KG_DESCRIPTOR_RUN) + 2 * KG_DESCRIPTOR_MARGIN;
    all.size = all.stride * (all.rows + 2 * KG_DESCRIPTOR_MARGIN);
    float *block = kg_arena_floats(arena, (2 * KG_DESCRIPTOR_PLANES + 1) * (size_t)all.size);
    if (block) {
        all.planes = block + KG_DESCRIPTOR_MARGIN * (all.stride + 1);
        all.scratch = all.planes + KG_DESCRIPTOR_PLANES * all.size;
        all.lengths = all.scratch + KG_DESCRIPTOR_PLANES * all.size;
    }
    return all;
}

// One direction's work.
typedef struct grid_job {
    void (*run)(const struct grid_job *job, int row, int end);
    const kg_refinement *plan;
    kg_cpu cpu;
    kg_grid *grid;
    const kg_descriptors *first, *second;
    kg_pass pass;
    float *rays;
    int count, band, reach;
} grid_job;

typedef void band_step(const grid_job *job, int first, int end);

static void run_band(void *context, int band, int worker) {
    (void)worker;
    const grid_job *job = context;
    job->run(job, band * job->band, kg_min((band + 1) * job->band, job->count));
}

// Shares out `count` rows or columns.
static void in_bands(grid_job *job, band_step *run, int count, int band, int fewest_shared) {
    bool shared = job->grid->rows * job->grid->columns >= fewest_shared;
    job->run = run;
    job->count = count;
    job->band = band;
    kg_pool_run(shared ? job->plan->compute.pool : NULL, kg_divide_up(count, band), run_band, job);
}

static void over_rows(grid_job *job, band_step *run, int fewest_shared) {
    const kg_grid *grid = job->grid;
    int cells = kg_min(CELLS_A_BAND, grid->rows * grid->columns / 2 + 1);
    in_bands(job, run, grid->rows, kg_divide_up(cells, grid->columns), fewest_shared);
}

static void update(grid_job *job, band_step *run, int fewest_shared) {
    over_rows(job, run, fewest_shared);
    kg_vectors former = job->grid->flow;
    job->grid->flow = job->grid->next;
    job->grid->next = former;
}

static void start_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_start_kernels_for(job->cpu)->start_row(job->grid, row);
}

static void match_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_match_kernels_for(job->cpu)->match_row(job->grid, job->first, job->second, row);
}

static void measure_rows(const grid_job *job, int row, int end) {
    for (int y = row; y < end; y++)
        kg_search_kernels_for(job->cpu)->search_row(job->grid, &job->pass, y);
    kg_classify_kernels_for(job->cpu)->classify_rows(job->grid, &job->pass.model->folded, row, end);
    for (int y = row; y < end; y++)
        kg_judge_kernels_for(job->cpu)->claim_row(job->grid, y);
}

static void judge_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_judge_kernels_for(job->cpu)->judge_row(job->grid, &job->pass, row);
}

static void lend_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_fill_kernels_for(job->cpu)->lend_row(job->grid, row);
}

static void filter_rows(const grid_job *job, int row, int end) {
    kg_fill_kernels_for(job->cpu)->filter_rows(job->grid, row, end);
}

static void filter_columns(const grid_job *job, int column, int end) {
    kg_fill_kernels_for(job->cpu)->filter_columns(job->grid, column, end);
}

static void fill_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_fill_kernels_for(job->cpu)->fill_row(job->grid, row);
}

static void trace_rays(const grid_job *job, int direction, int end) {
    for (; direction < end; direction++)
        kg_ray_kernels_for(job->cpu)->trace(job->grid, job->rays, direction);
}

static void borrow_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_ray_kernels_for(job->cpu)->borrow_row(job->grid, &job->pass, job->rays, row);
}

static void smooth_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_smooth_kernels_for(job->cpu)->smooth_row(job->grid, job->plan->smoothness, job->reach,
                                                    row);
}

static void slope_rows(const grid_job *job, int row, int end) {
    for (; row < end; row++)
        kg_start_kernels_for(job->cpu)->slope_row(job->grid, row);
}

// Wide steps carry vectors across flat areas, and the narrow ones between them mend the edges.
static int reach_of_sweep(int sweep, int sweeps, int widest) {
    return sweep % 2 ? 1 : 1 + widest * (sweeps - 1 - sweep) / sweeps;
}

static void search_far(const kg_refinement *plan, grid_job *jobs, int ways) {
    const kg_match_kernels *kernels = kg_match_kernels_for(plan->compute.cpu);
    const kg_grid *forward = jobs->grid;
    kernels->describe(&plan->descriptors[0], forward->first, 1, 0);
    kernels->describe(&plan->descriptors[1], forward->second, forward->gain, forward->offset);
    for (int way = 0; way < ways; way++) {
        jobs[way].first = &plan->descriptors[way];
        jobs[way].second = &plan->descriptors[!way];
        over_rows(&jobs[way], match_rows, FEWEST_SHARED_CELLS);
        jobs[way].grid->hinted = true;
    }
}

static void clear_claims(const kg_grid *grid) {
    memset((void *)grid->claims, 0, sizeof(atomic_int) * grid->rows * grid->stride);
}

static void start(grid_job *job) {
    kg_grid *grid = job->grid;
    grid->dominant = grid->coarser ? grid->coarser->dominant : (kg_dominant){0};
    grid->usual = grid->coarser ? grid->coarser->usual : (kg_usual){.tone_scale = 1};
    grid->dominant.u *= 2;
    grid->dominant.v *= 2;
    clear_claims(grid);
    over_rows(job, start_rows, FEWEST_SHARED_CELLS);
}

static void measure(grid_job *job, int number) {
    job->pass.number = number;
    clear_claims(job->grid);
    update(job, measure_rows, FEWEST_SHARED_CELLS);
}

static void fill(grid_job *job) {
    const kg_grid *grid = job->grid;
    over_rows(job, lend_rows, FEWEST_SHARED_IN_A_SWEEP);
    for (int round = 0; round < FILL_ROUNDS; round++) {
        in_bands(job, filter_rows, grid->rows, FILTERED_ROWS, FEWEST_SHARED_IN_A_SWEEP);
        in_bands(job, filter_columns, grid->columns, FILTERED_COLUMNS, FEWEST_SHARED_IN_A_SWEEP);
    }
    over_rows(job, fill_rows, FEWEST_SHARED_IN_A_SWEEP);
    if (!job->rays || job->pass.number + 1 < job->plan->passes)
        return;
    in_bands(job, trace_rays, KG_RAYS, 1, FEWEST_SHARED_IN_A_SWEEP);
    over_rows(job, borrow_rows, FEWEST_SHARED_CELLS);
}

// The last pass of all needs no slopes. Under a still camera it has few holes to fill, and nothing
// has to be carried across the background.
static void settle(grid_job *job) {
    const kg_refinement *plan = job->plan;
    bool is_last = plan->is_last && job->pass.number + 1 == plan->passes;
    update(job, judge_rows, FEWEST_SHARED_CELLS);
    if (!is_last)
        kg_dominant_kernels_for(job->cpu)->fit(job->grid);
    if (plan->sweeps && !(is_last && job->grid->is_still))
        fill(job);
    int sweeps = is_last && !job->grid->is_still ? plan->sweeps : (plan->sweeps + 1) / 2;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        job->reach = reach_of_sweep(sweep, sweeps, plan->widest_sweep);
        update(job, smooth_rows, FEWEST_SHARED_IN_A_SWEEP);
    }
    if (!is_last)
        over_rows(job, slope_rows, FEWEST_SHARED_IN_A_SWEEP);
    if (job->pass.hooks)
        job->pass.hooks->settled(job->pass.hooks->context, job->grid);
}

// The directions keep in step, as each is checked against the other. The backward one goes first,
// so that the forward one has the fresher evidence.
void kg_refine(const kg_refinement *plan, kg_grid *forward, kg_grid *backward) {
    grid_job jobs[2] = {
        {.plan = plan, .cpu = plan->compute.cpu, .grid = forward, .pass = plan->pass}};
    jobs[1] = jobs[0];
    jobs[1].grid = backward;
    jobs[1].pass.hooks = NULL;
    jobs[0].rays = plan->rays;
    int ways = backward ? 2 : 1;
    for (int way = 0; way < ways; way++)
        start(&jobs[way]);
    for (int number = 0; number < plan->passes; number++) {
        if (plan->descriptors && number == (plan->passes > 1))
            search_far(plan, jobs, ways);
        for (int way = ways - 1; way >= 0; way--)
            measure(&jobs[way], number);
        for (int way = ways - 1; way >= 0; way--)
            settle(&jobs[way]);
    }
}
