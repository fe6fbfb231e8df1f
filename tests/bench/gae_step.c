// Times the predictive GAE's whole training step at the size of the paper's table 1, and sgemm.
//
//     bench_gae_step sgemm | float32 | bfloat16  THREADS
//
// Prints GFLOP/s, counting only the matrix products. gae_step.py puts the figures side by side.
#include "common/clock.h"
#include "models/core/bfloat.h"
#include "models/papers/unrolled.h"
#include "pipeline/training/descent.h"
#include "tests/bench/log.h"

#include <stdlib.h>
#include <string.h>

enum { SIDE = 13, COMPONENTS = 79, FACTORS = 256, UNITS = 256, BATCH = 256, SHARDS = 2 };
enum { LENGTH = 3, SEQUENCES = 20000, STEPS = 400, SQUARE = 1536 };

typedef struct {
    kg_sequence_model model;
    kg_unrolled batches[SHARDS];
    float *inputs;
} rig;

static float compute_gradient(void *context, kg_shard *shard, float *gradient) {
    const rig *r = context;
    const kg_unrolled *batch = &r->batches[shard->worker];
    size_t size = LENGTH * (COMPONENTS + 1);
    for (int n = 0; n < batch->count; n++)
        kg_unrolled_load(batch, n, r->inputs + kg_random_below(&shard->random, SEQUENCES) * size,
                         LENGTH);
    kg_hgae gradients = kg_hgae_view(gradient, r->model.shape);
    return kg_unrolled_learn_prediction(batch, 1, (kg_prediction_loss){.discount = 1}, &gradients);
}

static kg_status refuse_to_save(void *context) {
    (void)context;
    return kg_fail(&BENCH_LOG, KG_FAILED, "the step diverged");
}

static double step_rate(kg_training *training, kg_multiplier *multiply) {
    kg_arena *arena = &training->arena;
    kg_random random = {1};
    int frames = SEQUENCES * LENGTH;
    rig r = {.model = {SIDE, .multiply = multiply},
             .inputs = kg_arena_floats(arena, frames * (COMPONENTS + 1))};
    float *pixels = kg_arena_floats(arena, frames * SIDE * SIDE);
    if (arena->failed)
        return NAN;
    kg_random_fill(&random, pixels, frames * SIDE * SIDE, 1);
    if (kg_whitening_fit(&r.model.whitening, arena, pixels, frames, SIDE * SIDE, 1, COMPONENTS, 0,
                         &BENCH_LOG))
        return NAN;
    kg_sequence_model_alloc(&r.model, arena, (kg_layer_size){FACTORS, UNITS},
                            (kg_layer_size){0, 0});
    for (int i = 0; i < SHARDS; i++)
        r.batches[i] = kg_unrolled_alloc(arena, &r.model, BATCH / SHARDS, 1, 0);
    if (arena->failed)
        return NAN;
    kg_hgae_randomise(&r.model.hgae, &random);
    kg_sequence_whiten(&r.model, pixels, SEQUENCES, LENGTH, r.inputs, NULL);
    double began = kg_seconds();
    if (kg_descend(training, &(kg_phase){"step",
                                         {.optimiser = {KG_ADAM, 0.9f, .clip = 5}},
                                         0.003f,
                                         1,
                                         STEPS,
                                         SHARDS,
                                         1,
                                         r.model.parameters,
                                         r.model.parameter_count,
                                         .context = &r,
                                         .compute_gradient = compute_gradient,
                                         .save = refuse_to_save}))
        return NAN;
    double products = 9.0 * (COMPONENTS + 1) * FACTORS + 6.0 * UNITS * FACTORS;
    return 2 * products * BATCH * STEPS / (kg_seconds() - began);
}

static double sgemm_rate(kg_arena *arena) {
    enum { SIZE = SQUARE * SQUARE, ROUNDS = 8 };
    float *values = kg_arena_floats(arena, 3 * SIZE);
    if (!values)
        return NAN;
    kg_random_fill(&(kg_random){1}, values, 3 * SIZE, 1);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double began = kg_seconds();
        kg_multiply(values, 0, values + SIZE, values + 2 * SIZE, SQUARE, SQUARE, SQUARE);
        best = fmin(best, kg_seconds() - began);
    }
    return 2.0 * SIZE * SQUARE / best;
}

int main(int count, char **words) {
    int threads = count == 3 ? (int)strtol(words[2], NULL, 10) : 0;
    if (threads < 1 || threads > SHARDS) {
        fputs("usage: bench_gae_step sgemm|float32|bfloat16 1|2\n", stderr);
        return 2;
    }
    bool sgemm = strcmp(words[1], "sgemm") == 0, bfloat = strcmp(words[1], "bfloat16") == 0;
    openblas_set_num_threads(sgemm ? threads : 1);
    kg_training_request request = {.output = "gae_step",
                                   .checkpoint_seconds = INFINITY,
                                   .compute = {kg_cpu_choose(KG_CPU_BEST), kg_pool_open(threads)}};
    kg_training training = {.request = &request, .recipe = "", .model_name = request.output};
    double rate = sgemm ? sgemm_rate(&training.arena)
                        : step_rate(&training, bfloat ? kg_bfloat_multiplier(request.compute.cpu)
                                                      : kg_multiply_exactly);
    printf("%.1f\n", rate / 1e9);
    kg_training_close(&training, KG_OK);
    kg_pool_close(&request.compute.pool);
    return isnan(rate);
}
