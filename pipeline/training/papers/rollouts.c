#include "pipeline/training/papers/rollouts.h"

#include "common/numbers.h"
#include "io/data/image.h"
#include "models/papers/forecast.h"

#include <string.h>

enum { PICTURED = 4, SMALLEST_TILE = 48, GAP = 2, BACKGROUND = 255 };

typedef struct {
    kg_forecaster forecaster;
    float *truth, *predicted;
} theatre;

typedef struct {
    const kg_rollouts *rollouts;
    const kg_sequence_model *model;
    int length, count, block;
    size_t area;
    theatre *theatres; // One for each worker.
    kg_rollout_score
        *scores; // One for each block, so that their sum does not depend on the threads.
} season;

static season open_season(kg_arena *arena, const kg_rollouts *rollouts,
                          const kg_sequence_model *model, int workers) {
    int size = rollouts->dataset->options.size;
    season s = {rollouts,
                model,
                KG_SEED_FRAMES + rollouts->steps,
                .block = 1,
                .area = (size_t)size * size,
                .theatres = kg_arena_alloc(arena, workers, sizeof(theatre))};
    for (theatre *t = s.theatres; t && t < s.theatres + workers; t++) {
        if (model) {
            t->forecaster = kg_forecaster_alloc(arena, model, size, size);
            s.block = t->forecaster.capacity;
        }
        t->truth = kg_arena_floats(arena, s.area * s.length * s.block);
        t->predicted = kg_arena_floats(arena, s.area * s.length * s.block);
    }
    return s;
}

static void perform(const season *s, theatre *t, int first, int count) {
    const kg_dataset *dataset = s->rollouts->dataset;
    size_t size = s->length * s->area;
    for (int n = 0; n < count; n++)
        kg_dataset_draw(dataset, s->rollouts->part, first + n, s->length, dataset->options.size,
                        t->truth + n * size);
    memcpy(t->predicted, t->truth, count * size * sizeof(float));
    if (s->model)
        kg_forecast(&t->forecaster, t->predicted, count, s->length, KG_SEED_FRAMES);
}

static double squared_difference(const float *a, const float *b, size_t size) {
    float sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

static void score_block(void *context, int block, int worker) {
    const season *s = context;
    theatre *t = &s->theatres[worker];
    int first = block * s->block, count = kg_min(s->block, s->count - first);
    perform(s, t, first, count);
    for (int n = 0; n < count; n++)
        for (int step = 0; step < s->rollouts->steps; step++) {
            size_t last_seed = (n * s->length + KG_SEED_FRAMES - 1) * s->area,
                   at = last_seed + (step + 1) * s->area;
            s->scores[block].error[step] += squared_difference(
                t->predicted + (s->model ? at : last_seed), t->truth + at, s->area);
            s->scores[block].change[step] +=
                squared_difference(t->predicted + at, t->predicted + at - s->area, s->area);
        }
}

kg_status kg_score_rollouts(const kg_rollouts *rollouts, const kg_sequence_model *model, int count,
                            kg_rollout_score *score) {
    kg_pool *pool = rollouts->training->request->compute.pool;
    kg_arena arena = {0};
    season s = open_season(&arena, rollouts, model, kg_pool_size(pool));
    int blocks = kg_divide_up(count, s.block);
    s.count = count;
    s.scores = kg_arena_alloc(&arena, blocks, sizeof *s.scores);
    bool failed = arena.failed;
    *score = (kg_rollout_score){0};
    if (!failed)
        kg_pool_run(pool, blocks, score_block, &s);
    for (int block = 0; block < blocks && !failed; block++)
        for (int step = 0; step < rollouts->steps; step++) {
            score->error[step] += s.scores[block].error[step] / count;
            score->change[step] += s.scores[block].change[step] / count;
        }
    kg_arena_free(&arena);
    return failed ? kg_out_of_memory(rollouts->training->log) : KG_OK;
}

// Stretches the contrast to that of the true frames. Leaves out the frames before `first`.
static void paint_strip(const season *s, const float *frames, int first, int zoom,
                        const kg_plane *sheet, int top) {
    const float *truth = s->theatres->truth;
    float darkest = 1, brightest = 0;
    for (size_t i = 0; i < s->length * s->area; i++) {
        darkest = fminf(darkest, truth[i]);
        brightest = fmaxf(brightest, truth[i]);
    }
    int size = s->rollouts->dataset->options.size, tile = size * zoom;
    float gain = 255 / (brightest - darkest + 1e-3f);
    for (int t = first; t < s->length; t++)
        for (int y = 0; y < tile; y++) {
            uint8_t *row = kg_plane_row(sheet, top + y) + GAP + t * (tile + GAP);
            const float *pixels = frames + t * s->area + y / zoom * size;
            for (int x = 0; x < tile; x++)
                row[x] = (uint8_t)kg_clampf((pixels[x / zoom] - darkest) * gain + 0.5f, 0, 255);
        }
}

kg_status kg_picture_rollouts(const kg_rollouts *rollouts, const kg_sequence_model *const *models,
                              int model_count, const char *path) {
    int size = rollouts->dataset->options.size, zoom = kg_divide_up(SMALLEST_TILE, size);
    int pitch = size * zoom + GAP, group = (1 + model_count) * pitch + 4 * GAP;
    kg_arena arena = {0};
    kg_plane sheet = kg_plane_alloc(&arena, GAP + (KG_SEED_FRAMES + rollouts->steps) * pitch,
                                    PICTURED * group - 3 * GAP, 0);
    if (!arena.failed)
        memset(sheet.pixels, BACKGROUND, sheet.stride * sheet.height);
    for (int m = 0; m < model_count; m++) {
        season s = open_season(&arena, rollouts, models[m], 1);
        for (int n = 0; n < PICTURED && !arena.failed; n++) {
            perform(&s, s.theatres, n, 1);
            paint_strip(&s, s.theatres->truth, 0, zoom, &sheet, GAP + n * group);
            paint_strip(&s, s.theatres->predicted, KG_SEED_FRAMES, zoom, &sheet,
                        GAP + n * group + (1 + m) * pitch);
        }
    }
    const kg_logger *log = rollouts->training->log;
    kg_status status = arena.failed ? kg_out_of_memory(log) : kg_png_write_grey(path, &sheet, log);
    kg_arena_free(&arena);
    return status;
}
