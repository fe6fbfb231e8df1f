#include "models/prediction/painter.h"

#include "models/prediction/fused.h"

// Neither depends on the number of threads, so nor does the picture.
enum { CELLS_A_TASK = 16 * KG_CELL_GROUP, BAND_HEIGHT = 48 };

struct kg_painter {
    kg_compute compute;
    bool colour;
    kg_fused fused;
    kg_mapping_job job;
    kg_canvas luma, chroma;
    kg_band *bands;          // One for each worker.
    const kg_canvas *canvas; // What is being painted, and where to.
    const kg_plane *target;
};

static int chroma_cells(int pixels) {
    return kg_divide_up(pixels, 2 * KG_CELL);
}

kg_plane kg_painter_chroma_alloc(kg_arena *arena, int width, int height) {
    kg_plane plane = kg_plane_alloc(arena, chroma_cells(width) * KG_CELL,
                                    chroma_cells(height) * KG_CELL, KG_OBSERVED_MARGIN);
    plane.width = (width + 1) / 2;
    plane.height = (height + 1) / 2;
    return plane;
}

kg_painter *kg_painter_alloc(kg_arena *arena, const kg_predictor_model *model, int width,
                             int height, bool colour, kg_compute compute) {
    int columns = kg_divide_up(width, KG_CELL), rows = kg_divide_up(height, KG_CELL);
    kg_painter *painter = kg_arena_alloc(arena, 1, sizeof *painter);
    if (!painter)
        return NULL;
    *painter =
        (kg_painter){.compute = compute,
                     .colour = colour,
                     .fused = kg_fuse(model, arena),
                     .luma = kg_canvas_alloc(arena, columns, rows, !model->sizes.lags),
                     .bands = kg_arena_alloc(arena, kg_pool_size(compute.pool), sizeof(kg_band))};
    painter->job =
        (kg_mapping_job){.fused = &painter->fused,
                         .earlier = kg_mappings_alloc(arena, &painter->fused, columns * rows),
                         .latest = kg_mappings_alloc(arena, &painter->fused, columns * rows),
                         .canvas = &painter->luma,
                         .painting = kg_painting_kernels_for(compute.cpu)};
    for (int i = 0; painter->bands && i < kg_pool_size(compute.pool); i++)
        painter->bands[i] = kg_band_alloc(arena, columns, BAND_HEIGHT);
    if (colour)
        painter->chroma = kg_canvas_alloc(arena, chroma_cells(width), chroma_cells(height), true);
    return painter;
}

void kg_painter_advance(kg_painter *painter) {
    kg_mappings free_mappings = painter->job.earlier;
    painter->job.earlier = painter->job.latest;
    painter->job.latest = free_mappings;
}

const float *kg_painter_mapping(const kg_painter *painter, int cell) {
    return painter->job.latest.values + (size_t)cell * painter->job.latest.pitch;
}

static void map_cells(void *context, int item, int worker) {
    (void)worker;
    const kg_painter *painter = context;
    kg_mapping_kernels_for(painter->compute.cpu)
        ->map(&painter->job, item * CELLS_A_TASK, (item + 1) * CELLS_A_TASK);
}

static void paint_band(void *context, int item, int worker) {
    const kg_painter *painter = context;
    kg_band band = painter->bands[worker];
    band.top = item * BAND_HEIGHT;
    band.bottom = kg_min(band.top + BAND_HEIGHT, painter->target->height);
    painter->job.painting->paint(painter->canvas, &band, painter->target);
}

static void paint_plane(kg_painter *painter, const kg_canvas *canvas, const kg_plane *target) {
    kg_canvas_find_reaches(canvas);
    painter->canvas = canvas;
    painter->target = target;
    kg_pool_run(painter->compute.pool, kg_divide_up(target->height, BAND_HEIGHT), paint_band,
                painter);
}

// A cell of chroma lies under four of luma, and goes where their weight goes.
static kg_splat follow_luma(const kg_canvas *luma, int column, int row) {
    kg_splat mean = {0};
    for (int i = 0; i < 4; i++) {
        kg_splat part = luma->splats[kg_min(2 * row + i / 2, luma->rows - 1) * luma->columns +
                                     kg_min(2 * column + i % 2, luma->columns - 1)];
        mean = (kg_splat){mean.x + part.importance * part.x, mean.y + part.importance * part.y,
                          mean.importance + part.importance, mean.stay + part.stay};
    }
    float scale = 0.5f / (mean.importance + 1e-20f);
    return (kg_splat){kg_clampf(mean.x * scale, -KG_LARGEST_SIDE, KG_LARGEST_SIDE),
                      kg_clampf(mean.y * scale, -KG_LARGEST_SIDE, KG_LARGEST_SIDE),
                      mean.importance / 4, mean.stay / 4};
}

static void paint_chroma(kg_painter *painter, const kg_plane chroma[2], const kg_picture *picture) {
    kg_canvas *canvas = &painter->chroma;
    int cells = canvas->columns * canvas->rows;
    for (int cell = 0; cell < cells; cell++)
        canvas->splats[cell] =
            follow_luma(&painter->luma, cell % canvas->columns, cell / canvas->columns);
    for (int i = 0; i < 2; i++) {
        canvas->source = chroma[i];
        canvas->source.width = canvas->columns * KG_CELL;
        canvas->source.height = canvas->rows * KG_CELL;
        painter->job.painting->prime(canvas);
        for (int cell = 0; cell < cells; cell++)
            painter->job.painting->copy_cell(canvas, cell);
        paint_plane(painter, canvas, &picture->planes[1 + i]);
    }
}

void kg_painter_paint(kg_painter *painter, const kg_observation *seen, const kg_plane chroma[2],
                      int steps, float time_scale, const kg_picture *picture) {
    painter->job.seen = seen;
    painter->job.steps = steps;
    painter->job.time_scale = time_scale;
    kg_observation_set_time_scale(seen, time_scale);
    painter->luma.source = seen->luma;
    painter->job.painting->prime(&painter->luma);
    kg_pool_run(painter->compute.pool, kg_divide_up(seen->cells, CELLS_A_TASK), map_cells, painter);
    paint_plane(painter, &painter->luma, &picture->planes[0]);
    if (painter->colour)
        paint_chroma(painter, chroma, picture);
}
