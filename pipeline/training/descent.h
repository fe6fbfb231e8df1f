// The training loop that every trainer uses: its schedule, threads, checkpoints and divergence.
//
// A run is a series of phases. A resumed run starts its trainer again, which makes the same data
// from the same seed. A phase that had finished then only puts back what it had learnt.
#pragma once

#include "common/random.h"
#include "models/core/model_file.h"
#include "models/core/optimiser.h"
#include "pipeline/training/training.h"

typedef enum { KG_ONE_CYCLE, KG_CONSTANT } kg_rate_schedule;

// How to descend, as a recipe says it.
typedef struct {
    kg_optimiser_settings optimiser;
    kg_rate_schedule schedule;
} kg_descent;

// The rows `optimiser`, `momentum`, `decay`, `clip` and `schedule`, for a KG_INLINE.
extern const kg_option kg_descent_options[];

// One part of one step's batch.
typedef struct {
    int step, shard;
    int worker;       // Below kg_pool_size. No two running shards share it.
    float progress;   // Through the phase, from 0 to 1.
    kg_random random; // Depends only on the seed, the phase, the step and the shard.
} kg_shard;

typedef struct {
    const char *name; // Shown with the progress: "pre-training".
    kg_descent descent;
    float rate; // The peak.
    int seed, steps;
    // Each has its own gradient, so that their mean does not depend on the threads.
    int shards;
    double until; // The share of the run's progress, and of `--minutes`, at which this ends.

    float *parameters;
    int parameter_count;
    // Those of the parameters' matrices whose steps are orthogonalised. May be none.
    const kg_tensor *matrices;
    int matrix_count;
    // Whatever else a resumed run must get back, such as a whitening or curves. May be none.
    const kg_tensor *kept;
    int kept_count;

    void *context;
    // Adds to `gradient`, which is zero, and gives the loss. Shards run on several threads.
    float (*compute_gradient)(void *context, kg_shard *shard, float *gradient);
    // Optional, after each step, for constraints and curves. `progress` is 1 after the last.
    void (*stepped)(void *context, float progress);
    // Writes the model to the request's output. Called only on divergence, once the last good
    // parameters are back.
    kg_status (*save)(void *context);
} kg_phase;

// Adds the steps taken to `training->steps`.
kg_status kg_descend(kg_training *training, const kg_phase *phase);
