#include "models/velocity/dense.h"

#include "models/velocity/kernels.h"

#include <math.h>

static const float BELL_WIDTH = 0.41f; // Cells.

enum { ENLARGED_BAND = 32 };

struct kg_densifier {
    kg_blend blend;
    int level;
    kg_dense full;
    kg_compute compute;
    float *scratch;
    size_t scratch_size; // For each worker.
};

// In cells, from a pixel of the tile to the centre of one of the cells that it blends.
static float distance_to_cell(const kg_blend *blend, int pixel, int cell) {
    return fabsf((pixel + 0.5f) / blend->spacing - (cell - 0.5f));
}

static void fill_weights(kg_blend *blend) {
    for (int cell = 0; cell < blend->span; cell++)
        for (int i = 0; i < 2 * KG_PATCH; i++)
            blend->tent[cell][i] =
                blend->scale * fmaxf(1 - distance_to_cell(blend, i / 2, cell), 0);
    for (int cell = 0; cell < blend->span * blend->span; cell++)
        for (int pixel = 0; pixel < KG_PATCH_AREA; pixel++) {
            float x = distance_to_cell(blend, pixel % KG_PATCH, cell % blend->span);
            float y = distance_to_cell(blend, pixel / KG_PATCH, cell / blend->span);
            blend->bell[cell][pixel] = expf(-(x * x + y * y) / (2 * BELL_WIDTH * BELL_WIDTH));
        }
}

kg_densifier *kg_densifier_alloc(kg_arena *arena, const kg_grid *grid, int level, int width,
                                 int height, kg_compute compute) {
    kg_densifier *densifier = kg_arena_alloc(arena, 1, sizeof *densifier);
    if (!densifier)
        return NULL;
    bool finer = level < grid->level && 2 * grid->spacing <= KG_PATCH;
    level = densifier->level = grid->level - finer;
    densifier->full = (kg_dense){NULL, width, height};
    densifier->compute = compute;
    kg_blend *blend = &densifier->blend;
    blend->grid = grid;
    blend->scale = finer ? 2 : 1;
    blend->spacing = grid->spacing << finer;
    blend->span = KG_PATCH / blend->spacing + 2;
    fill_weights(blend);
    kg_dense *small = &blend->target;
    *small = (kg_dense){NULL, kg_divide_up(width, 1 << level), kg_divide_up(height, 1 << level)};
    if (level) {
        small->values = kg_arena_floats(arena, 2 * (size_t)small->width * small->height);
        densifier->scratch_size = 4 * (size_t)(small->width << level);
        densifier->scratch =
            kg_arena_floats(arena, densifier->scratch_size * kg_pool_size(compute.pool));
    }
    return densifier;
}

static void blend_tiles(void *context, int tile_row, int worker) {
    (void)worker;
    const kg_densifier *densifier = context;
    kg_dense_kernels_for(densifier->compute.cpu)->blend_tiles(&densifier->blend, tile_row);
}

static void enlarge_band(void *context, int band, int worker) {
    const kg_densifier *densifier = context;
    kg_dense_kernels_for(densifier->compute.cpu)
        ->enlarge_rows(&densifier->blend.target, &densifier->full, densifier->level,
                       band * ENLARGED_BAND,
                       kg_min((band + 1) * ENLARGED_BAND, densifier->full.height),
                       densifier->scratch + worker * densifier->scratch_size);
}

void kg_densify(kg_densifier *densifier, const kg_pyramid *first, const kg_pyramid *second,
                float *flow) {
    kg_blend *blend = &densifier->blend;
    kg_pool *pool = densifier->compute.pool;
    blend->first = &first->levels[densifier->level];
    blend->second = &second->levels[densifier->level];
    densifier->full.values = flow;
    if (!densifier->level)
        blend->target.values = flow;
    kg_pool_run(pool, kg_divide_up(blend->target.height, KG_PATCH), blend_tiles, densifier);
    if (densifier->level)
        kg_pool_run(pool, kg_divide_up(densifier->full.height, ENLARGED_BAND), enlarge_band,
                    densifier);
}
