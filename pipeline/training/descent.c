#include "pipeline/training/descent.h"

#include "common/numbers.h"
#include "pipeline/training/checkpoint.h"

#include <cblas.h>
#include <string.h>

static const char *const OPTIMISERS[] = {"adam", "sgd", NULL};
static const char *const SCHEDULES[] = {"one-cycle", "constant", NULL};

static const kg_option OPTIMISER[] = {
    {KG_OPTION(kg_optimiser_settings, optimiser, KG_CHOICE), .fallback = "adam",
     .choices = OPTIMISERS, .help = "Adam, or stochastic gradient descent with momentum"},
    {KG_OPTION(kg_optimiser_settings, momentum, KG_FLOAT), .fallback = "0.9", .max = 0.9999,
     .help = "The share of the last step's direction that is kept"},
    {KG_OPTION(kg_optimiser_settings, decay, KG_FLOAT), .fallback = "0", .max = 100,
     .help = "The share of each weight that a step takes away, as a multiple of the rate"},
    {KG_OPTION(kg_optimiser_settings, clip, KG_FLOAT), .fallback = "5", .max = 1000,
     .help = "A longer gradient is shortened to this; 0 for no limit"},
    {0}};

const kg_option kg_descent_options[] = {
    {KG_OPTION(kg_descent, optimiser, KG_INLINE), .table = OPTIMISER},
    {KG_OPTION(kg_descent, schedule, KG_CHOICE), .fallback = "one-cycle", .choices = SCHEDULES,
     .help = "A rate that warms up and then falls to zero, or a constant one"},
    {0}};

// The parameters that one thread takes at a time. Their moments and gradient fit its cache.
enum { SLICE = 8192 };
enum {
    SMOOTHED_STEPS = 50,
    RECALLED_STEPS = 1000,
    STEPS_BETWEEN_GOOD_COPIES = 50,
    MOMENT_TENSORS = 2
};
// A loss has diverged this many times above the first, and is good this near to the best.
static const double DIVERGED = 100, GOOD = 0.25;

typedef struct {
    kg_training *training;
    const kg_phase *phase;
    kg_arena arena;
    kg_position at;
    kg_optimiser optimiser;
    kg_descent_step step;
    size_t stride; // Between the shards' gradients. The first becomes their sum.
    float *gradients, *losses, *squares, *good;
    float *before, *scratch; // For the phase's matrices.
    int slices, good_step;
    kg_tensor *tensors; // What the phase learns, and then the optimiser's state.
    int learnt;
} descent;

static kg_status open_descent(descent *d) {
    const kg_phase *phase = d->phase;
    int count = phase->parameter_count;
    d->optimiser = kg_optimiser_alloc(&d->arena, phase->descent.optimiser, count);
    d->stride = kg_round_up(count, 16);
    d->slices = kg_divide_up(count, SLICE);
    d->gradients = kg_arena_floats(&d->arena, d->stride * phase->shards);
    d->losses = kg_arena_floats(&d->arena, phase->shards);
    d->squares = kg_arena_floats(&d->arena, d->slices);
    d->good = kg_arena_floats(&d->arena, count);
    d->before = kg_arena_floats(&d->arena, phase->matrix_count ? count : 0);
    d->scratch = kg_arena_floats(&d->arena, phase->matrix_count ? 3 * (size_t)count : 0);
    d->learnt = 1 + phase->kept_count;
    d->tensors = kg_arena_alloc(&d->arena, d->learnt + MOMENT_TENSORS, sizeof(kg_tensor));
    if (d->arena.failed)
        return kg_out_of_memory(d->training->log);
    d->tensors[0] = (kg_tensor){"parameters", 1, count, phase->parameters};
    for (int i = 0; i < phase->kept_count; i++)
        d->tensors[1 + i] = phase->kept[i];
    d->tensors[d->learnt] = (kg_tensor){"optimiser.mean", 1, count, d->optimiser.mean};
    d->tensors[d->learnt + 1] = (kg_tensor){"optimiser.variance", 1, count, d->optimiser.variance};
    return KG_OK;
}

static kg_status resume(descent *d) {
    kg_training *training = d->training;
    const kg_position *stored = kg_checkpoint_position(training->checkpoint);
    if (!stored || stored->phase < d->at.phase)
        return KG_OK;
    bool finished = stored->phase > d->at.phase;
    if (finished)
        d->at.progress = 1;
    else
        d->at = *stored;
    kg_training_skip(training,
                     training->done + (d->phase->until - training->done) * d->at.progress);
    return kg_checkpoint_restore(training->checkpoint, d->at.phase, d->tensors,
                                 d->learnt + (finished ? 0 : MOMENT_TENSORS));
}

static void slope_of_shard(void *context, int item, int worker) {
    const descent *d = context;
    const kg_phase *phase = d->phase;
    kg_shard shard = {d->at.step, item, worker, (float)d->at.progress, {(uint64_t)phase->seed}};
    const int place[] = {d->at.phase, d->at.step, item, 0};
    for (int i = 0; i < KG_COUNT(place); i++)
        shard.random.state = kg_random_bits(&shard.random) + place[i];
    float *gradient = memset(d->gradients + item * d->stride, 0, d->stride * sizeof(float));
    d->losses[item] = phase->compute_gradient(phase->context, &shard, gradient);
}

static int slice_size(const descent *d, int slice) {
    return kg_min(SLICE, d->phase->parameter_count - slice * SLICE);
}

static void sum_slice(void *context, int slice, int worker) {
    (void)worker;
    const descent *d = context;
    int size = slice_size(d, slice);
    float *sum = d->gradients + slice * SLICE;
    for (int shard = 1; shard < d->phase->shards; shard++)
        cblas_saxpy(size, 1, sum + shard * d->stride, 1, sum, 1);
    d->squares[slice] = cblas_sdot(size, sum, 1, sum, 1);
}

static void move_slice(void *context, int slice, int worker) {
    (void)worker;
    const descent *d = context;
    int first = slice * SLICE;
    kg_optimiser_step(&d->optimiser, d->step, d->phase->parameters, d->gradients, first,
                      first + slice_size(d, slice));
}

static void move(descent *d) {
    const kg_phase *phase = d->phase;
    if (phase->matrix_count)
        memcpy(d->before, phase->parameters, phase->parameter_count * sizeof(float));
    kg_pool_run(d->training->request->compute.pool, d->slices, move_slice, d);
    for (int i = 0; i < phase->matrix_count; i++) {
        kg_tensor matrix = phase->matrices[i];
        const float *before = d->before + (matrix.values - phase->parameters);
        int size = matrix.rows * matrix.columns;
        cblas_saxpy(size, -1, before, 1, matrix.values, 1);
        kg_orthogonalise(matrix.values, matrix.rows, matrix.columns, d->scratch);
        cblas_saxpy(size, 1, before, 1, matrix.values, 1);
    }
}

static double sum_of(const float *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static bool parameters_are_sound(const kg_phase *phase) {
    int unsound = 0;
    for (int i = 0; i < phase->parameter_count; i++)
        unsound |= !(fabsf(phase->parameters[i]) <= KG_LARGEST_STORED_VALUE);
    return !unsound;
}

// False if the loss has diverged.
static bool follow_loss(descent *d, double loss) {
    kg_position *at = &d->at;
    if (at->step == 0)
        at->first_loss = loss;
    at->loss += (loss - at->loss) / kg_min(at->step + 1, SMOOTHED_STEPS);
    // The best is slowly forgotten, because a phase's task may grow harder.
    double recalled = at->best_loss + (at->loss - at->best_loss) / RECALLED_STEPS;
    at->best_loss = at->step ? fmin(recalled, at->loss) : loss;
    if (at->step % STEPS_BETWEEN_GOOD_COPIES == 0 &&
        at->loss <= at->best_loss + GOOD * fabs(at->best_loss) && parameters_are_sound(d->phase)) {
        memcpy(d->good, d->phase->parameters, d->phase->parameter_count * sizeof(float));
        d->good_step = at->step;
    }
    return at->loss <= DIVERGED * (fabs(at->first_loss) + 1);
}

static bool take_step(descent *d) {
    const kg_phase *phase = d->phase;
    kg_pool *pool = d->training->request->compute.pool;
    kg_pool_run(pool, phase->shards, slope_of_shard, d);
    kg_pool_run(pool, d->slices, sum_slice, d);
    float scale = 1.0f / (float)phase->shards;
    float length = scale * (float)sqrt(sum_of(d->squares, d->slices));
    if (!isfinite(length) || !follow_loss(d, scale * sum_of(d->losses, phase->shards)))
        return false;
    float share = phase->descent.schedule == KG_CONSTANT ? 1 : kg_one_cycle((float)d->at.progress);
    d->step = (kg_descent_step){++d->at.step, phase->rate * share, scale, length};
    move(d);
    return true;
}

static kg_status stop_diverged(const descent *d) {
    const kg_phase *phase = d->phase;
    kg_training *training = d->training;
    memcpy(phase->parameters, d->good, phase->parameter_count * sizeof(float));
    kg_status status = phase->save(phase->context);
    if (status)
        return status;
    kg_checkpoint_close(training, true);
    return kg_fail(training->log, KG_FAILED,
                   "%s diverged at step %d: lower the recipe's rate. The last good model, of step "
                   "%d, is saved",
                   phase->name, d->at.step, d->good_step);
}

static kg_status take_steps(descent *d, double from) {
    kg_training *training = d->training;
    const kg_phase *phase = d->phase;
    kg_position *at = &d->at;
    double resumed = at->progress, began = kg_training_time_used(training);
    double time_share = fmax(phase->until - began, 1e-9);
    memcpy(d->good, phase->parameters, phase->parameter_count * sizeof(float));
    d->good_step = at->step;
    while (at->progress < 1) {
        if (!take_step(d))
            return stop_diverged(d);
        double by_clock =
            resumed + (1 - resumed) * (kg_training_time_used(training) - began) / time_share;
        at->progress = fmin(fmax((double)at->step / phase->steps, by_clock), 1);
        if (phase->stepped)
            phase->stepped(phase->context, (float)at->progress);
        kg_status status =
            kg_training_progress(training, from + (phase->until - from) * at->progress, at->loss);
        bool writing = status || kg_checkpoint_due(training->checkpoint);
        if ((writing || at->progress == 1) && !parameters_are_sound(phase))
            return stop_diverged(d);
        if (writing &&
            kg_checkpoint_write(training->checkpoint, at, d->tensors, d->learnt + MOMENT_TENSORS))
            return KG_FAILED;
        if (status)
            return status;
    }
    kg_log(training->log, KG_LOG_INFO, "%s: loss %.4g after %d steps", phase->name, at->loss,
           at->step);
    return KG_OK;
}

kg_status kg_descend(kg_training *training, const kg_phase *phase) {
    descent d = {.training = training,
                 .phase = phase,
                 .at = {.phase = training->phases++, .earlier_steps = training->steps}};
    double from = training->done;
    training->phase = phase->name;
    // Preparation that showed no progress says nothing of the pace.
    if (from == 0)
        kg_training_skip(training, 0);
    kg_status status = training->checkpoint ? KG_OK : kg_checkpoint_open(training);
    if (!status)
        status = open_descent(&d);
    if (!status)
        status = resume(&d);
    if (!status && d.at.progress < 1)
        status = take_steps(&d, from);
    if (!status)
        status = kg_checkpoint_keep(training->checkpoint, d.at.phase, d.tensors, d.learnt);
    training->steps = d.at.earlier_steps + d.at.step;
    training->phase = NULL;
    kg_arena_free(&d.arena);
    return status;
}
