#include "pipeline/training/hgae_fit.h"

#include "pipeline/training/adam.h"

#include <cblas.h>
#include <string.h>

enum { SAMPLED_CELLS = 20000, MOST_BATCH = 64 };
// Of a normalised patch's variance. It keeps the faintest components from being blown up.
static const float WHITENING_NOISE = 0.1f;
static const float LONGEST_GRADIENT = 8, PRETRAINING_RATE = 0.003f;
// The horizon grows between these shares of the run. One lesson in LONG_EVERY looks that far.
static const float GROWTH_START = 0.3f, GROWTH_END = 0.8f;
enum { LONG_EVERY = 8 };
// Of a time limit: the most that pre-training one layer takes, and what is left for validating.
static const double PRETRAINING_SHARE = 0.03, CLOSING_SHARE = 0.04;

static const char *const LEARNINGS[] = {"warp", "blend", "all", NULL};

const kg_option kg_hgae_schedule_options[] = {
    {KG_OPTION(kg_hgae_schedule, learn, KG_CHOICE), .fallback = "all", .choices = LEARNINGS,
     .help = "The whole model, or as a baseline one fixed warp or blend for every cell"},
    {KG_OPTION(kg_hgae_schedule, pretraining, KG_INT), .fallback = "300", .min = 0, .max = 1e9,
     .help = "Steps of reconstruction for each layer"},
    {KG_OPTION(kg_hgae_schedule, steps, KG_INT), .fallback = "20000", .min = 1, .max = 1e9,
     .help = "Steps of prediction"},
    {KG_OPTION(kg_hgae_schedule, batch, KG_INT), .fallback = "4", .min = 1, .max = MOST_BATCH,
     .help = "Frames in a step"},
    {KG_OPTION(kg_hgae_schedule, rate, KG_FLOAT), .fallback = "0.005", .min = 1e-6, .max = 1,
     .help = "The peak learning rate"},
    {KG_OPTION(kg_hgae_schedule, horizon, KG_INT), .fallback = "10", .min = 1,
     .max = KG_LONGEST_HORIZON, .help = "How many frames ahead training grows to look"},
    {KG_OPTION(kg_hgae_schedule, later, KG_FLOAT), .fallback = "1", .min = 0, .max = 100,
     .help = "The weight of the frames after the next, together"},
    {0}};

typedef enum { FIRST_LAYER, SECOND_LAYER, PREDICTION } objective;

static kg_compute compute_of(const kg_hgae_fitting *fitting) {
    return fitting->takes->training->request->compute;
}

static bool has_lessons(const kg_takes *takes) {
    kg_lesson lesson;
    for (const kg_take *take = takes->takes; take < takes->takes + takes->count; take++)
        for (int frame = 0; frame < take->length && !take->held_back; frame++)
            if (kg_take_lesson(take, frame, 1, &lesson))
                return true;
    return false;
}

static kg_status check_lessons(const kg_takes *takes) {
    if (has_lessons(takes))
        return KG_OK;
    return kg_fail(takes->training->log, KG_FAILED,
                   "the footage is too short or too still to learn from");
}

static kg_lesson draw_lesson(kg_takes *takes, int horizon) {
    for (;;) {
        const kg_take *take = &takes->takes[kg_random_below(&takes->random, takes->count)];
        int frame = kg_random_below(&takes->random, KG_TAKE_FRAMES - horizon + 1);
        kg_lesson lesson;
        if (!take->held_back && kg_take_lesson(take, frame, horizon, &lesson))
            return lesson;
        horizon = kg_max(horizon - 1, 1);
    }
}

// ---- Before learning ----

static void sample_cells(const kg_hgae_fitting *fitting, float *patches, float *changes) {
    double sums[KG_CONTEXT] = {0}, squares[KG_CONTEXT] = {0};
    for (int n = 0; n < SAMPLED_CELLS; n++) {
        const kg_observation *seen = draw_lesson(fitting->takes, 1).latest;
        int cell = kg_random_below(&fitting->takes->random, seen->cells);
        while (!seen->active[cell])
            cell = kg_random_below(&fitting->takes->random, seen->cells);
        kg_normalised_patches(seen, cell, patches + n * KG_CELL_PIXELS,
                              changes + n * KG_CELL_PIXELS);
        for (int i = 0; i < KG_CONTEXT; i++) {
            double value = *kg_observed(seen, KG_FEATURE_FIRST_CONTEXT + i, cell);
            sums[i] += value / SAMPLED_CELLS;
            squares[i] += value * value / SAMPLED_CELLS;
        }
    }
    for (int i = 0; i < KG_CONTEXT; i++) {
        fitting->model->context_mean[i] = (float)sums[i];
        fitting->model->context_scale[i] = (float)(1 / sqrt(squares[i] - sums[i] * sums[i] + 0.01));
    }
}

static kg_status fit_whitening(const kg_whitening *target, const float *patches, kg_arena *arena,
                               const kg_logger *log) {
    kg_whitening fitted;
    kg_status status = kg_whitening_fit(&fitted, arena, patches, SAMPLED_CELLS, KG_CELL_PIXELS, 1,
                                        target->components, WHITENING_NOISE, log);
    if (status != KG_OK)
        return status;
    size_t size = (size_t)fitted.components * KG_CELL_PIXELS * sizeof(float);
    memcpy(target->basis, fitted.basis, size);
    memcpy(target->inverse, fitted.inverse, size);
    return KG_OK;
}

static void draw_weights(const kg_hgae_fitting *fitting) {
    const kg_predictor_weights *weights = &fitting->model->weights;
    if (fitting->schedule.learn == KG_LEARN_ALL)
        kg_hgae_randomise(&weights->hgae, &fitting->takes->random);
    // Learning starts from a plain warp at constant velocity.
    weights->defaults[KG_CONTROL_VECTORS + KG_VELOCITY] = 1;
    weights->defaults[KG_CONTROL_VECTORS + KG_VELOCITY_NEAR] = 1;
    weights->defaults[KG_CONTROL_STAY] = -1;
}

kg_status kg_hgae_initialise(const kg_hgae_fitting *fitting) {
    const kg_logger *log = fitting->takes->training->log;
    kg_arena arena = {0};
    float *patches = kg_arena_floats(&arena, (size_t)SAMPLED_CELLS * KG_CELL_PIXELS);
    float *changes = kg_arena_floats(&arena, (size_t)SAMPLED_CELLS * KG_CELL_PIXELS);
    kg_status status = arena.failed ? kg_out_of_memory(log) : check_lessons(fitting->takes);
    if (status == KG_OK) {
        sample_cells(fitting, patches, changes);
        draw_weights(fitting);
        status = fit_whitening(&fitting->model->patches, patches, &arena, log);
    }
    if (status == KG_OK)
        status = fit_whitening(&fitting->model->changes, changes, &arena, log);
    kg_arena_free(&arena);
    return status;
}

// ---- Learning ----

// Each lesson has its own gradient, so that their sum does not depend on the threads.
typedef struct {
    const kg_hgae_fitting *fitting;
    kg_arena arena;
    kg_learner **learners; // One for each worker.
    objective goal;
    kg_lesson lessons[MOST_BATCH];
    float losses[MOST_BATCH], *gradients;
} classroom;

static kg_status open_classroom(classroom *room, const kg_hgae_fitting *fitting) {
    int workers = kg_pool_size(compute_of(fitting).pool);
    *room = (classroom){.fitting = fitting};
    room->learners = kg_arena_alloc(&room->arena, workers, sizeof(kg_learner *));
    room->gradients =
        kg_arena_floats(&room->arena, (size_t)MOST_BATCH * fitting->model->parameter_count);
    for (int i = 0; room->learners && i < workers; i++)
        room->learners[i] = kg_learner_alloc(&room->arena, fitting->model, fitting->takes->width,
                                             fitting->takes->height, fitting->schedule.horizon,
                                             compute_of(fitting).cpu);
    return room->arena.failed ? kg_out_of_memory(fitting->takes->training->log) : KG_OK;
}

static void study(void *context, int item, int worker) {
    classroom *room = context;
    size_t count = room->fitting->model->parameter_count;
    float *gradient = memset(room->gradients + item * count, 0, count * sizeof(float));
    kg_learner *learner = room->learners[worker];
    const kg_lesson *lesson = &room->lessons[item];
    room->losses[item] =
        room->goal == PREDICTION
            ? kg_learner_predict(learner, lesson, room->fitting->schedule.later, gradient)
            : kg_learner_reconstruct(learner, lesson, room->goal, gradient);
}

// A baseline's mappings are all zero, so only its defaults have any slope.
static void restrict_to_warp(const kg_predictor_model *model, float *gradient) {
    float *defaults = kg_predictor_view(model, gradient).defaults;
    memset(defaults + KG_VECTORS, 0, (KG_CONTROLS - KG_VECTORS) * sizeof(float));
}

static void take_step(classroom *room, kg_adam *adam, int horizon, float rate) {
    const kg_hgae_fitting *fitting = room->fitting;
    int batch = kg_min(fitting->schedule.batch, MOST_BATCH),
        count = fitting->model->parameter_count;
    for (int i = 0; i < batch; i++) {
        bool far = kg_random_below(&fitting->takes->random, LONG_EVERY) == 0;
        room->lessons[i] = draw_lesson(
            fitting->takes, far ? 1 + kg_random_below(&fitting->takes->random, horizon) : 1);
    }
    kg_pool_run(compute_of(fitting).pool, batch, study, room);
    // Clipping each lesson by itself keeps one wild take from steering the step.
    for (int i = 0; i < batch; i++) {
        float *gradient = room->gradients + (size_t)i * count;
        float length = cblas_snrm2(count, gradient, 1);
        float scale = fminf(LONGEST_GRADIENT / (length + 1e-9f), 1) / (float)batch;
        if (i)
            cblas_saxpy(count, scale, gradient, 1, room->gradients, 1);
        else
            cblas_sscal(count, scale, gradient, 1);
    }
    if (fitting->schedule.learn == KG_LEARN_WARP)
        restrict_to_warp(fitting->model, room->gradients);
    kg_adam_step(adam, fitting->model->parameters, room->gradients, rate, LONGEST_GRADIENT);
}

static kg_status pretrain(classroom *room, objective layer, const kg_gae *gae) {
    const kg_hgae_fitting *fitting = room->fitting;
    int steps = gae->gate.units ? fitting->schedule.pretraining : 0;
    kg_adam adam = kg_adam_alloc(&room->arena, fitting->model->parameter_count);
    if (room->arena.failed)
        return kg_out_of_memory(fitting->takes->training->log);
    room->goal = layer;
    kg_training *training = fitting->takes->training;
    double limit = kg_training_time_used(training) + PRETRAINING_SHARE;
    for (int step = 0; step < steps && kg_training_time_used(training) < limit; step++) {
        if (kg_training_progress(training, KG_GATHERING_SHARE, NAN))
            return KG_INTERRUPTED;
        take_step(room, &adam, 1, PRETRAINING_RATE * kg_one_cycle((float)step / (float)steps));
    }
    // Rebuilding a change says nothing of how much of it will recur, so at first none is applied.
    if (steps)
        memset(gae->gating, 0, (size_t)gae->gate.units * gae->gate.factors * sizeof(float));
    return KG_OK;
}

static int horizon_at(const kg_hgae_schedule *schedule, float progress) {
    float grown = (progress - GROWTH_START) / (GROWTH_END - GROWTH_START);
    return grown < 0 ? 1
                     : kg_min(2 + (int)(grown * (float)(schedule->horizon - 2)), schedule->horizon);
}

static kg_status train_through_time(classroom *room, int *steps_taken) {
    const kg_hgae_fitting *fitting = room->fitting;
    kg_adam adam = kg_adam_alloc(&room->arena, fitting->model->parameter_count);
    if (room->arena.failed)
        return kg_out_of_memory(fitting->takes->training->log);
    room->goal = PREDICTION;
    kg_training *training = fitting->takes->training;
    double start = fmin(kg_training_time_used(training), 0.9), done = 0, loss = NAN;
    kg_status status = KG_OK;
    while (done < 1 && !status) {
        take_step(room, &adam, horizon_at(&fitting->schedule, (float)done),
                  fitting->schedule.rate * kg_one_cycle((float)done));
        if (room->lessons[0].horizon == 1)
            loss = isnan(loss) ? room->losses[0] : loss + (room->losses[0] - loss) / 1000;
        done = fmax((double)++*steps_taken / fitting->schedule.steps,
                    (kg_training_time_used(training) - start) / (1 - CLOSING_SHARE - start));
        status = kg_training_progress(
            training, KG_GATHERING_SHARE + (1 - KG_GATHERING_SHARE) * fmin(done, 1), loss);
    }
    return status;
}

kg_status kg_hgae_fit(const kg_hgae_fitting *fitting, int *steps_taken) {
    const kg_hgae *hgae = &fitting->model->weights.hgae;
    classroom room;
    *steps_taken = 0;
    kg_status status = open_classroom(&room, fitting);
    if (status == KG_OK)
        status = check_lessons(fitting->takes);
    if (status == KG_OK && fitting->schedule.learn == KG_LEARN_ALL)
        status = pretrain(&room, FIRST_LAYER, &hgae->first);
    if (status == KG_OK && fitting->schedule.learn == KG_LEARN_ALL)
        status = pretrain(&room, SECOND_LAYER, &hgae->second);
    if (status == KG_OK)
        status = train_through_time(&room, steps_taken);
    kg_arena_free(&room.arena);
    return status;
}

kg_status kg_hgae_validate(const kg_hgae_fitting *fitting, const char *source, double *psnr) {
    const kg_takes *takes = fitting->takes;
    classroom room;
    kg_status status = open_classroom(&room, fitting);
    double sum = 0;
    int count = 0;
    for (int i = 0; status == KG_OK && i < takes->count; i++) {
        const kg_take *take = &takes->takes[i];
        if (!take->held_back || (source && strcmp(source, take->source) != 0))
            continue;
        for (int frame = 0; frame < take->length; frame++) {
            kg_lesson lesson;
            if (!kg_take_lesson(take, frame, 1, &lesson))
                continue;
            sum -= kg_learner_predict(room.learners[0], &lesson, 0, NULL);
            count++;
        }
    }
    *psnr = count ? sum / count : NAN;
    kg_arena_free(&room.arena);
    return status;
}
