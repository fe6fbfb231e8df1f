#include "pipeline/training/papers/supply.h"

#include "common/numbers.h"
#include "pipeline/training/papers/augment.h"

#include <cblas.h>
#include <string.h>

// Frames to fit the whitening on. The decomposition's order is the lesser of these and their
// pixels.
enum { WHITENING_FRAMES = 20000, LARGEST_ORDER = 1500, MOST_STORED_GIB = 4 };

static void standardise(float *pixels, int area) {
    float mean = 0;
    for (int i = 0; i < area; i++)
        mean += pixels[i] / (float)area;
    for (int i = 0; i < area; i++)
        pixels[i] -= mean;
    cblas_sscal(area, 1 / sqrtf(cblas_sdot(area, pixels, 1, pixels, 1) / (float)area + 1e-6f),
                pixels, 1);
}

// Interpolating a flat photo leaves rounding errors, which whitening would take for texture.
static bool is_flat(const float *pixels, int area) {
    int same = 1;
    while (same < area && fabsf(pixels[same] - pixels[0]) < 1e-4f)
        same++;
    return same == area;
}

kg_status kg_fit_source_whitening(kg_sequence_model *model, const kg_dataset *dataset,
                                  kg_training *training, float variance, int most, float noise) {
    int area = model->side * model->side;
    int count = area > LARGEST_ORDER ? LARGEST_ORDER : kg_min(WHITENING_FRAMES, 100 * area);
    kg_arena scratch = {0};
    float *frames = kg_arena_floats(&scratch, (size_t)count * area);
    if (!frames)
        return kg_out_of_memory(training->log);
    bool flat = true;
    for (int n = 0; n < count; n++) {
        kg_dataset_draw(dataset, KG_TRAINING, n, 1, model->side, frames + (size_t)n * area);
        flat = flat && is_flat(frames + (size_t)n * area, area);
        if (model->normalise)
            standardise(frames + (size_t)n * area, area);
    }
    kg_status status =
        flat ? kg_fail(training->log, KG_FAILED, "%s: the pictures have no texture to learn from",
                       dataset->options.train)
             : kg_whitening_fit(&model->whitening, &training->arena, frames, count, area, variance,
                                most, noise, training->log);
    kg_arena_free(&scratch);
    return status;
}

static int full_length(const kg_supply *supply) {
    return kg_sequence_seeds(supply->model) + supply->horizon;
}

static size_t sequence_size(const kg_supply *supply, int length) {
    return (size_t)length * supply->model->shape.first.inputs;
}

static void draw(const kg_supply *supply, const kg_desk *desk, kg_part part, uint64_t first,
                 int count, int length) {
    const kg_sequence_model *model = supply->model;
    for (int n = 0; n < count; n++)
        desk->labels[n] =
            (uint8_t)kg_dataset_draw(supply->dataset, part, first + n, length, model->side,
                                     desk->pixels + (size_t)n * length * model->whitening.size);
}

typedef struct {
    const kg_supply *supply;
    int first, end;
} storing;

static void store_block(void *context, int block, int worker) {
    const storing *job = context;
    const kg_supply *supply = job->supply;
    const kg_desk *desk = &supply->desks[worker];
    int first = job->first + block * supply->capacity,
        count = kg_min(supply->capacity, job->end - first);
    size_t size = sequence_size(supply, full_length(supply));
    draw(supply, desk, KG_TRAINING, first, count, full_length(supply));
    kg_sequence_whiten(supply->model, desk->pixels, count, full_length(supply), desk->inputs, NULL);
    memcpy(supply->store + first * size, desk->inputs, count * size * sizeof(float));
    memcpy(supply->stored_labels + first, desk->labels, count);
}

static kg_status fill_store(kg_supply *supply, int count, double time_share) {
    kg_training *training = supply->training;
    kg_pool *pool = training->request->compute.pool;
    size_t size = sequence_size(supply, full_length(supply));
    if (count * size * sizeof(float) >> 30 >= MOST_STORED_GIB)
        return kg_fail(
            training->log, KG_INVALID,
            "%d sequences would take over %d GiB: with 'sequences: 0' each is made as it "
            "is needed",
            count, MOST_STORED_GIB);
    supply->store = kg_arena_floats(&training->arena, count * size);
    supply->stored_labels = kg_arena_alloc(&training->arena, count, 1);
    kg_status status = training->arena.failed ? kg_out_of_memory(training->log) : KG_OK;
    while (!status && supply->stored < count &&
           (!supply->stored || kg_training_time_used(training) < time_share)) {
        int round = 4 * kg_pool_size(pool) * supply->capacity;
        storing job = {supply, supply->stored, kg_min(supply->stored + round, count)};
        kg_pool_run(pool, kg_divide_up(job.end - job.first, supply->capacity), store_block, &job);
        supply->stored = job.end;
        status = kg_training_progress(training, training->done, NAN);
    }
    return status;
}

kg_status kg_supply_open(kg_supply *supply, int count, double time_share) {
    kg_training *training = supply->training;
    kg_arena *arena = &training->arena;
    int workers = kg_pool_size(training->request->compute.pool);
    size_t frames = (size_t)supply->capacity * full_length(supply);
    supply->desks = kg_arena_alloc(arena, workers, sizeof(kg_desk));
    for (int i = 0; i < workers && !arena->failed; i++)
        supply->desks[i] =
            (kg_desk){kg_unrolled_alloc(arena, supply->model, supply->capacity, supply->horizon,
                                        supply->emphasis),
                      kg_arena_floats(arena, frames * supply->model->whitening.size),
                      kg_arena_floats(arena, frames * supply->model->shape.first.inputs),
                      kg_arena_floats(arena, KG_AUGMENT_SCRATCH * supply->model->whitening.size),
                      kg_arena_alloc(arena, supply->capacity, 1)};
    supply->stored = 0;
    return arena->failed ? kg_out_of_memory(training->log) : fill_store(supply, count, time_share);
}

static void load_stored(const kg_supply *supply, const kg_desk *desk, int row, int index,
                        int length) {
    kg_unrolled_load(&desk->batch, row,
                     supply->store + index * sequence_size(supply, full_length(supply)), length);
    desk->labels[row] = supply->stored_labels[index];
}

static void load_drawn(const kg_supply *supply, const kg_desk *desk, int length) {
    kg_sequence_whiten(supply->model, desk->pixels, desk->batch.count, length, desk->inputs, NULL);
    for (int n = 0; n < desk->batch.count; n++)
        kg_unrolled_load(&desk->batch, n, desk->inputs + n * sequence_size(supply, length), length);
}

kg_desk *kg_supply_in_order(const kg_supply *supply, int worker, kg_part part, int first, int count,
                            int horizon) {
    kg_desk *desk = &supply->desks[worker];
    int length = kg_sequence_seeds(supply->model) + horizon;
    desk->batch.count = count;
    if (part == KG_TRAINING && first + count <= supply->stored) {
        for (int n = 0; n < count; n++)
            load_stored(supply, desk, n, first + n, length);
        return desk;
    }
    draw(supply, desk, part, first, count, length);
    load_drawn(supply, desk, length);
    return desk;
}

static void augment_seeds(const kg_supply *supply, const kg_desk *desk, kg_random *random,
                          int length) {
    const kg_sequence_model *model = supply->model;
    size_t size = (size_t)length * model->whitening.size;
    for (int n = 0; (float)n < supply->wear * (float)supply->capacity; n++)
        kg_augment(desk->pixels + n * size, desk->pixels + (supply->capacity - 1 - n) * size,
                   kg_sequence_seeds(model), model->side, random, desk->scratch);
}

kg_desk *kg_supply_at_random(const kg_supply *supply, int worker, kg_random *random, int horizon) {
    kg_desk *desk = &supply->desks[worker];
    int length = kg_sequence_seeds(supply->model) + horizon;
    desk->batch.count = supply->capacity;
    if (supply->stored) {
        for (int n = 0; n < supply->capacity; n++)
            load_stored(supply, desk, n, kg_random_below(random, supply->stored), length);
        return desk;
    }
    draw(supply, desk, KG_TRAINING, kg_random_bits(random), supply->capacity, length);
    if (horizon)
        augment_seeds(supply, desk, random, length);
    load_drawn(supply, desk, length);
    return desk;
}
