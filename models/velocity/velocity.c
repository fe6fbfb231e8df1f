#include "models/velocity/velocity.h"

#include "models/velocity/clipping.h"
#include "models/velocity/dense.h"
#include "models/velocity/level.h"
#include "models/velocity/survey.h"
#include "models/velocity/visibility.h"

// Once most cells are within this many pixels of rest, a patch of a coarse level that has changed
// by less than this mean square keeps the coarser level's vector. The finest level is always
// measured.
static const float STILL_CAMERA = 0.06f, STILL_UNCHANGED = 1.5f;
// The finest level allows for the jitter of vectors at rest. The others would lose plain movers.
static const float FINEST_STILL = 0.12f;
enum { HIGHEST_STILL_LEVEL = 2 }; // Coarser levels cannot see a slow pan.

// A frame is calm if this share of its trusted cells moves as one. The coarsest levels cannot tell.
static const float CALM_SHARE = 0.94f;
enum { HIGHEST_CALM_LEVEL = 3 };
static const float NOISY_COST = 0.05f;
enum { NARROW_SWEEP = 2, WIDE_SWEEP = 8 }; // Cells.
// Usual grains, of a frame that may be of particles and of one that surely is.
static const float RATHER_GRAINY = 0.6f, GRAINY = 0.7f;
enum { GRAINY_PASSES = 2 }; // More at the finest level, to follow a fluid's eddies.

enum { COARSE_SPACING = 4, MOST_PASSES = 5, FINE_REACH = 4, FEWEST_FAR_CELLS = 30 };
enum { FEW_CELLS = 200 }; // So small a level can afford every pass.

// What an outside start has to commend it, on the scale of a far match's merit.
static const float START_MERIT = 1;
// A start that is this likely to be right goes unchallenged: at the finest level, the next, and the
// rest.
static const float FINEST_SURE = 0.65f, FINE_SURE = 0.8f, COARSE_SURE = 0.671f;
// Nor is one challenged whose patch has less variance than this.
static const float FINEST_FAINT = 25, FINE_FAINT = 6.1f, COARSE_FAINT = 1.7f;

struct kg_velocity {
    const kg_velocity_model *model;
    const kg_rating_hooks *hooks;
    kg_velocity_settings settings;
    kg_compute compute;
    int levels;
    kg_grid grids[KG_MOST_LEVELS], backward[KG_MOST_LEVELS];
    kg_descriptors descriptors[KG_MOST_LEVELS][2];
    const kg_pyramid *first, *second;
    kg_pyramid spares[2];
    float *rays;
    kg_densifier *densifier;
    kg_field chances; // These two are for the confidence of pixels.
    atomic_int *pixel_claims;
};

static int cell_count(const kg_grid *grid) {
    return grid->columns * grid->rows;
}

static void alloc_level(kg_velocity *velocity, kg_arena *arena, int width, int height, int level) {
    const kg_velocity_settings *settings = &velocity->settings;
    int spacing = level <= settings->finest_level + 1 ? settings->finest_step : COARSE_SPACING;
    kg_grid *ways[] = {&velocity->grids[level], &velocity->backward[level]};
    for (int way = 0; way < (level >= settings->two_way_level ? 2 : 1); way++) {
        *ways[way] = kg_grid_alloc(arena, width, height, level, spacing);
        ways[way]->coarser = level + 1 < velocity->levels ? ways[way] + 1 : NULL;
    }
    int cells = cell_count(ways[0]) * (spacing / COARSE_SPACING) * (spacing / COARSE_SPACING);
    for (int i = 0; i < 2 && cells >= FEWEST_FAR_CELLS && cells <= settings->far_cells; i++)
        velocity->descriptors[level][i] = kg_descriptors_alloc(
            arena, kg_divide_up(width, 1 << level), kg_divide_up(height, 1 << level));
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
        alloc_level(velocity, arena, width, height, level);
    int filled = kg_max(settings->fill_level, finest);
    if (filled < velocity->levels)
        velocity->rays = kg_rays_alloc(arena, &velocity->grids[filled]);
    for (int i = 0; i < KG_COUNT(velocity->spares); i++)
        velocity->spares[i] = kg_pyramid_alloc(arena, width, height);
    velocity->densifier = kg_densifier_alloc(arena, &velocity->grids[finest], settings->dense_level,
                                             width, height, compute);
    velocity->chances = kg_field_alloc(arena, width, height);
    velocity->pixel_claims = kg_arena_alloc(arena, (size_t)width * height, sizeof(atomic_int));
    return velocity;
}

static bool is_camera_still(const kg_velocity *velocity, const kg_grid *grid) {
    bool is_finest = grid->level == velocity->settings.finest_level;
    return grid->level <= HIGHEST_STILL_LEVEL && grid->level + 1 < velocity->levels &&
           kg_grid_is_still(grid + 1, is_finest ? FINEST_STILL : STILL_CAMERA);
}

// Only overlapping patches heed this. The others would lose small movers on grass and gravel.
static bool is_grainy(const kg_velocity *velocity, const kg_grid *grid, float least) {
    return velocity->settings.finest_step < KG_PATCH && grid->coarser &&
           grid->coarser->usual.grain > least;
}

// Where nearly everything moves as one, little is hidden, so checking and filling are not worth
// their time.
static bool is_calm(const kg_velocity *velocity, const kg_grid *grid) {
    return is_camera_still(velocity, grid) ||
           (grid->coarser && grid->level <= HIGHEST_CALM_LEVEL &&
            grid->coarser->dominant.share > CALM_SHARE && !is_grainy(velocity, grid, GRAINY));
}

// The frame moves as one and yet matches poorly, so vectors gain from being pooled widely.
static bool is_noisy(const kg_grid *grid) {
    return grid->coarser && grid->coarser->dominant.share > CALM_SHARE &&
           grid->coarser->usual.cost > NOISY_COST;
}

// Coarse levels are cheap and decide where the fine ones look, so they search more. So does a still
// camera, which has few cells to search for, and often small movers.
static kg_pass plan_search(const kg_velocity *velocity, int height, bool still) {
    const kg_velocity_settings *settings = &velocity->settings;
    kg_pass pass = {velocity->model,           velocity->hooks,
                    .reach = settings->reach,  .choices = settings->choices,
                    .sure = COARSE_SURE,       .faintest = COARSE_FAINT,
                    .probes = settings->probes};
    if (height >= 2)
        return pass;
    pass.reach = kg_min(pass.reach, FINE_REACH);
    pass.sure = height || still ? FINE_SURE : FINEST_SURE;
    pass.faintest = height || still ? FINE_FAINT : FINEST_FAINT;
    pass.choices = still ? pass.choices : (pass.choices + 1) / 2;
    pass.probes /= 2;
    pass.overlapping = settings->finest_step < KG_PATCH;
    return pass;
}

static kg_refinement plan_level(const kg_velocity *velocity, kg_grid *grid) {
    const kg_velocity_settings *settings = &velocity->settings;
    int height = grid->level - settings->finest_level;
    bool still = is_camera_still(velocity, grid), calm = is_calm(velocity, grid);
    int passes = kg_min(settings->coarse_passes + (calm ? 0 : height - 1), MOST_PASSES);
    if (cell_count(grid) <= FEW_CELLS && !calm)
        passes = MOST_PASSES;
    const kg_descriptors *descriptors = velocity->descriptors[grid->level];
    grid->is_still = still;
    grid->unchanged = still && height ? STILL_UNCHANGED : 0;
    kg_pass pass = plan_search(velocity, height, still);
    pass.grainy = is_grainy(velocity, grid, GRAINY);
    if (!height)
        passes = settings->passes + GRAINY_PASSES * is_grainy(velocity, grid, RATHER_GRAINY);
    return (kg_refinement){.pass = pass,
                           .passes = passes,
                           .sweeps = settings->sweeps,
                           .widest_sweep = is_noisy(grid) ? WIDE_SWEEP : NARROW_SWEEP,
                           .smoothness = settings->smoothness,
                           .is_last = !height,
                           .descriptors = descriptors->planes && !grid->hinted ? descriptors : NULL,
                           .rays =
                               grid->level >= settings->fill_level && !calm ? velocity->rays : NULL,
                           .compute = velocity->compute};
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
            grid->merit[kg_grid_at(grid, column, row)] = START_MERIT;
        }
}

static void mirror(kg_grid *backward, const kg_grid *forward) {
    backward->first = forward->second;
    backward->second = forward->first;
    backward->opposite = forward;
    backward->gain = 1 / forward->gain;
    backward->offset = -forward->offset / forward->gain;
    backward->unchanged = forward->unchanged;
    backward->is_still = forward->is_still;
    backward->dither = forward->dither;
    backward->hinted = false;
}

void kg_velocity_set_hooks(kg_velocity *velocity, const kg_rating_hooks *hooks) {
    velocity->hooks = hooks;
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
    int top = velocity->levels - 1, dither = kg_dither_of(first->levels);
    const kg_grid *opposite = NULL;
    kg_light light = kg_light_of_planes(&first->levels[top], &second->levels[top]);
    for (int level = top; level >= velocity->settings.finest_level; level--) {
        kg_grid *grid = &velocity->grids[level];
        if (level < top)
            light = kg_light_of_matches(grid + 1);
        grid->first = &first->levels[level];
        grid->second = &second->levels[level];
        grid->gain = light.gain;
        grid->offset = light.offset;
        grid->dither = dither;
        grid->hinted = start != NULL;
        if (start)
            take_hints(grid, start);
        kg_refinement plan = plan_level(velocity, grid);
        kg_grid *backward = &velocity->backward[level];
        bool can_go_on =
            level == top || opposite == backward + 1; // It starts from the level above.
        if (backward->rows && can_go_on && !start && !is_calm(velocity, grid)) {
            mirror(backward, grid);
            opposite = backward;
        }
        grid->opposite = opposite;
        kg_refine(&plan, grid, opposite == backward ? backward : NULL);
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
