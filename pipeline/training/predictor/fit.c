#include "pipeline/training/predictor/fit.h"

#include "pipeline/training/descent.h"

#include <cblas.h>
#include <string.h>

enum { SAMPLED_CELLS = 20000, MOST_BATCH = 64 };
// Of a normalised patch's variance. It keeps the faintest components from being blown up.
static const float WHITENING_NOISE = 0.1f;
static const float LONGEST_GRADIENT = 8, PRETRAINING_RATE = 0.003f;
// The horizon grows between these shares of the run. One example in LONG_EVERY looks that far.
static const float GROWTH_START = 0.3f, GROWTH_END = 0.8f;
enum { LONG_EVERY = 8 };
// Of the run: the most that pre-training one layer takes, and what is left for validating.
static const double PRETRAINING_SHARE = 0.03, CLOSING_SHARE = 0.04;

static const char *const LEARNINGS[] = {"warp", "blend", "all", "no-products", NULL};

const kg_option kg_hgae_schedule_options[] = {
    {KG_OPTION(kg_hgae_schedule, learn, KG_CHOICE), .fallback = "all", .choices = LEARNINGS,
     .help = "The whole model, or a baseline: one fixed warp or blend for every cell, or mapping "
             "units that pool no products"},
    {KG_OPTION(kg_hgae_schedule, pretraining, KG_INT), .fallback = "300", .min = 0, .max = 1e9,
     .help = "Steps of reconstruction for each layer"},
    {KG_OPTION(kg_hgae_schedule, steps, KG_INT), .fallback = "20000", .min = 1, .max = 1e9,
     .help = "Steps of prediction"},
    {KG_OPTION(kg_hgae_schedule, batch, KG_INT), .fallback = "4", .min = 1, .max = MOST_BATCH,
     .help = "Frames in a step"},
    {KG_OPTION(kg_hgae_schedule, rate, KG_FLOAT), .fallback = "0.005", .min = 1e-6, .max = 1,
     .help = "The peak learning rate"},
    {KG_OPTION(kg_hgae_schedule, orthogonal, KG_BOOL), .fallback = "false",
     .help = "Orthogonalise each matrix's steps, which learns more in as many of them"},
    {KG_OPTION(kg_hgae_schedule, horizon, KG_INT), .fallback = "10", .min = 1,
     .max = KG_LONGEST_HORIZON, .help = "How many frames ahead training grows to look"},
    {KG_OPTION(kg_hgae_schedule, later, KG_FLOAT), .fallback = "1", .min = 0, .max = 100,
     .help = "The weight of the frames after the next, together"},
    {0}};

typedef enum { FIRST_LAYER, SECOND_LAYER, PREDICTION } objective;

static kg_compute compute_of(const kg_hgae_fitting *fitting) {
    return fitting->clips->training->request->compute;
}

static bool has_examples(const kg_training_clips *clips) {
    kg_example example;
    for (const kg_training_clip *clip = clips->clips; clip < clips->clips + clips->count; clip++)
        for (int frame = 0; frame < clip->length && !clip->held_back; frame++)
            if (kg_training_clip_example(clip, frame, 1, &example))
                return true;
    return false;
}

static kg_status check_examples(const kg_training_clips *clips) {
    if (has_examples(clips))
        return KG_OK;
    return kg_fail(clips->training->log, KG_FAILED,
                   "the footage is too short or too still to learn from");
}

static kg_example draw_example(const kg_training_clips *clips, int horizon, kg_random *random) {
    for (;;) {
        const kg_training_clip *clip = &clips->clips[kg_random_below(random, clips->count)];
        int frame = kg_random_below(random, KG_TRAINING_CLIP_FRAMES - horizon + 1);
        kg_example example;
        if (!clip->held_back && kg_training_clip_example(clip, frame, horizon, &example))
            return example;
        horizon = kg_max(horizon - 1, 1);
    }
}

// ---- Before learning ----

static void sample_cells(const kg_hgae_fitting *fitting, float *patches, float *changes) {
    const kg_context *context = &fitting->model->context;
    int features = context->counts[0] + context->counts[1];
    double sums[KG_FEATURES] = {0}, squares[KG_FEATURES] = {0};
    for (int n = 0; n < SAMPLED_CELLS; n++) {
        const kg_observation *seen =
            draw_example(fitting->clips, 1, &fitting->clips->random).latest;
        int cell = kg_random_below(&fitting->clips->random, seen->cells);
        while (!seen->active[cell])
            cell = kg_random_below(&fitting->clips->random, seen->cells);
        kg_normalised_patches(seen, cell, patches + n * KG_CELL_PIXELS,
                              changes + n * KG_CELL_PIXELS);
        for (int i = 0; i < features; i++) {
            double value = *kg_observed(seen, context->features[i], cell);
            sums[i] += value / SAMPLED_CELLS;
            squares[i] += value * value / SAMPLED_CELLS;
        }
    }
    for (int i = 0; i < features; i++) {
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

// Each filter starts as one vector. A mixture would be all velocity, which is far the longest.
static void draw_vector_filters(const kg_vector_factors *factors, int leading, kg_random *random) {
    int choices = factors->vectors - leading;
    for (int i = 0; i < factors->count; i++) {
        int own = leading + i % choices;
        int other = i == 0        ? KG_VELOCITY
                    : i < choices ? leading
                                  : kg_random_below(random, factors->vectors);
        factors->filters[i * factors->vectors + own] = 1;
        factors->filters[(factors->count + i) * factors->vectors + other] = 1;
    }
}

static bool has_mappings(const kg_hgae_schedule *schedule) {
    return schedule->learn >= KG_LEARN_ALL;
}

static void draw_weights(const kg_hgae_fitting *fitting) {
    const kg_predictor_weights *weights = &fitting->model->weights;
    kg_random *random = &fitting->clips->random;
    if (has_mappings(&fitting->schedule))
        kg_hgae_randomise(&weights->hgae, random);
    if (fitting->schedule.learn == KG_LEARN_NO_PRODUCTS)
        kg_predictor_drop_products(fitting->model, fitting->model->parameters);
    draw_vector_filters(&weights->vector_factors[0], KG_VELOCITY, random);
    draw_vector_filters(&weights->vector_factors[1], KG_ACCELERATION, random);
    // Learning starts from a plain warp at constant velocity.
    weights->defaults[KG_CONTROL_VECTORS + KG_VELOCITY] = 1;
    weights->defaults[KG_CONTROL_VECTORS + KG_VELOCITY_NEAR] = 1;
    weights->defaults[KG_CONTROL_STAY] = -1;
}

kg_status kg_hgae_initialise(const kg_hgae_fitting *fitting) {
    const kg_logger *log = fitting->clips->training->log;
    kg_arena arena = {0};
    float *patches = kg_arena_floats(&arena, (size_t)SAMPLED_CELLS * KG_CELL_PIXELS);
    float *changes = kg_arena_floats(&arena, (size_t)SAMPLED_CELLS * KG_CELL_PIXELS);
    kg_status status = arena.failed ? kg_out_of_memory(log) : check_examples(fitting->clips);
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

typedef struct {
    const kg_hgae_fitting *fitting;
    kg_arena arena;
    kg_learner **learners; // One for each worker.
    objective goal;
} fit_state;

static kg_status open_fit_state(fit_state *state, const kg_hgae_fitting *fitting) {
    int workers = kg_pool_size(compute_of(fitting).pool);
    *state = (fit_state){.fitting = fitting};
    state->learners = kg_arena_alloc(&state->arena, workers, sizeof(kg_learner *));
    for (int i = 0; state->learners && i < workers; i++)
        state->learners[i] = kg_learner_alloc(&state->arena, fitting->model, fitting->clips->width,
                                              fitting->clips->height, fitting->schedule.horizon,
                                              compute_of(fitting).cpu);
    return state->arena.failed ? kg_out_of_memory(fitting->clips->training->log) : KG_OK;
}

// A baseline's mappings are all zero, so only its defaults have any gradient.
static void restrict_to_warp(const kg_predictor_model *model, float *gradient) {
    float *defaults = kg_predictor_view(model, gradient).defaults;
    memset(defaults + KG_VECTORS, 0, (model->controls - KG_VECTORS) * sizeof(float));
}

static int horizon_at(const kg_hgae_schedule *schedule, float progress) {
    float grown = (progress - GROWTH_START) / (GROWTH_END - GROWTH_START);
    return grown < 0 ? 1
                     : kg_min(2 + (int)(grown * (float)(schedule->horizon - 2)), schedule->horizon);
}

static float learn_example(const fit_state *state, kg_shard *shard, float *gradient) {
    const kg_hgae_schedule *schedule = &state->fitting->schedule;
    kg_learner *learner = state->learners[shard->worker];
    int horizon = 1;
    if (state->goal == PREDICTION && kg_random_below(&shard->random, LONG_EVERY) == 0)
        horizon += kg_random_below(&shard->random, horizon_at(schedule, shard->progress));
    kg_example example = draw_example(state->fitting->clips, horizon, &shard->random);
    if (state->goal != PREDICTION)
        return kg_learner_reconstruct(learner, &example, state->goal, gradient);
    // As a weighted mean over its frames, so that long and short examples are shown alike.
    return kg_learner_predict(learner, &example, schedule->later, gradient) /
           (example.horizon > 1 ? 1 + schedule->later : 1);
}

// A shard is one example. Clipping it by itself keeps one wild clip from steering the step.
static float compute_gradient(void *context, kg_shard *shard, float *gradient) {
    const fit_state *state = context;
    const kg_hgae_fitting *fitting = state->fitting;
    int count = fitting->model->parameter_count;
    float loss = learn_example(state, shard, gradient);
    if (fitting->schedule.learn == KG_LEARN_NO_PRODUCTS)
        kg_predictor_drop_products(fitting->model, gradient);
    float length = cblas_snrm2(count, gradient, 1);
    if (length > LONGEST_GRADIENT)
        cblas_sscal(count, LONGEST_GRADIENT / length, gradient, 1);
    if (fitting->schedule.learn == KG_LEARN_WARP)
        restrict_to_warp(fitting->model, gradient);
    return loss;
}

static kg_status save(void *context) {
    const fit_state *state = context;
    return state->fitting->save(state->fitting);
}

enum { MATRICES_A_LAYER = 5, MOST_MATRICES = 1 + KG_LAYERS * MATRICES_A_LAYER };

// Not the vector factors' filters, whose inputs are of very different sizes.
static int list_matrices(const kg_predictor_model *model, kg_tensor matrices[MOST_MATRICES]) {
    int count = 0;
    matrices[count++] =
        (kg_tensor){NULL, model->controls, model->sizes.units, model->weights.readout};
    for (int layer = 0; layer < (model->sizes.second_units ? KG_LAYERS : 1); layer++) {
        const kg_gae *gae = kg_predictor_layer(&model->weights, layer);
        const kg_gate *gate = &gae->gate;
        const kg_tensor own[MATRICES_A_LAYER] = {
            {NULL, gate->factors, gate->inputs, gate->u},
            {NULL, gate->factors, gate->inputs, gate->v},
            {NULL, gate->units, gate->factors, gate->w},
            {NULL, gate->units, gae->context, gae->conditioning},
            {NULL, gate->units, gate->factors, gae->gating}};
        memcpy(matrices + count, own, sizeof own);
        count += MATRICES_A_LAYER;
    }
    return count;
}

// `phase` brings its name, rate, steps and end.
static kg_status run_phase(fit_state *state, objective goal, kg_phase phase) {
    const kg_hgae_fitting *fitting = state->fitting;
    kg_tensor kept[KG_PREDICTOR_INPUT_TENSORS], matrices[MOST_MATRICES];
    kg_predictor_input_tensors(fitting->model, kept);
    state->goal = goal;
    phase.descent = (kg_descent){{KG_ADAM, .momentum = 0.9f}, KG_ONE_CYCLE};
    phase.seed = fitting->seed;
    phase.shards = fitting->schedule.batch;
    phase.parameters = fitting->model->parameters;
    phase.parameter_count = fitting->model->parameter_count;
    phase.matrices = matrices;
    phase.matrix_count = fitting->schedule.orthogonal ? list_matrices(fitting->model, matrices) : 0;
    phase.kept = kept;
    phase.kept_count = KG_COUNT(kept);
    phase.context = state;
    phase.compute_gradient = compute_gradient;
    phase.save = save;
    return kg_descend(fitting->clips->training, &phase);
}

static kg_status pretrain(fit_state *state, objective layer, const kg_gae *gae) {
    const kg_hgae_schedule *schedule = &state->fitting->schedule;
    if (!has_mappings(schedule) || !schedule->pretraining || !gae->gate.units)
        return KG_OK;
    const kg_training *training = state->fitting->clips->training;
    double start = fmax(training->done, kg_training_time_used(training));
    kg_status status = run_phase(
        state, layer,
        (kg_phase){.name = layer == FIRST_LAYER ? "pre-training layer 1" : "pre-training layer 2",
                   .rate = PRETRAINING_RATE,
                   .steps = schedule->pretraining,
                   .until = fmin(start + PRETRAINING_SHARE, 1 - CLOSING_SHARE)});
    // Rebuilding a change says nothing of how much of it will recur, so at first none is applied.
    memset(gae->gating, 0, (size_t)gae->gate.units * gae->gate.factors * sizeof(float));
    return status;
}

kg_status kg_hgae_fit(const kg_hgae_fitting *fitting) {
    const kg_hgae *hgae = &fitting->model->weights.hgae;
    fit_state state;
    kg_status status = open_fit_state(&state, fitting);
    if (!status)
        status = check_examples(fitting->clips);
    if (!status)
        status = pretrain(&state, FIRST_LAYER, &hgae->first);
    if (!status)
        status = pretrain(&state, SECOND_LAYER, &hgae->second);
    if (!status)
        status = run_phase(&state, PREDICTION,
                           (kg_phase){.name = "training",
                                      .rate = fitting->schedule.rate,
                                      .steps = fitting->schedule.steps,
                                      .until = 1 - CLOSING_SHARE});
    kg_arena_free(&state.arena);
    return status;
}

kg_status kg_hgae_validate(const kg_hgae_fitting *fitting, const char *source, double *psnr) {
    const kg_training_clips *clips = fitting->clips;
    fit_state state;
    kg_status status = open_fit_state(&state, fitting);
    double sum = 0;
    int count = 0;
    for (int i = 0; status == KG_OK && i < clips->count; i++) {
        const kg_training_clip *clip = &clips->clips[i];
        if (!clip->held_back || (source && strcmp(source, clip->source) != 0))
            continue;
        for (int frame = 0; frame < clip->length; frame++) {
            kg_example example;
            if (!kg_training_clip_example(clip, frame, 1, &example))
                continue;
            sum -= kg_learner_predict(state.learners[0], &example, 0, NULL);
            count++;
        }
    }
    *psnr = count ? sum / count : NAN;
    kg_arena_free(&state.arena);
    return status;
}
