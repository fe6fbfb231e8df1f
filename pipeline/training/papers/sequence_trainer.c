// Trains a GAE or HGAE on sequences: each layer by reconstruction, then both by prediction.
#include "common/numbers.h"
#include "models/core/bfloat.h"
#include "pipeline/training/checkpoint.h"
#include "pipeline/training/papers/scoring.h"

#include <string.h>

// Of `--minutes`: the most for making sequences and for all scoring, and what is left at the end.
static const double STORING_SHARE = 0.15, SCORING_SHARE = 0.3, SPARE_SHARE = 0.02;
// This share of the scoring is timed, to know how long the whole will take.
static const double TRIAL_SHARE = 0.02;

typedef enum { FIRST_LAYER, SECOND_LAYER, PREDICTION, BASELINE, EXAMPLES } example;
static const char *const EXAMPLE_NAMES[] = {"first layer", "second layer", "prediction",
                                            "GAE's prediction"};

typedef struct {
    kg_training *training;
    const kg_sequence_recipe *recipe;
    kg_dataset dataset;
    kg_sequence_model model, baseline;
    kg_supply supply, baseline_supply;
    kg_scoring_recipe scoring;
    double scoring_time; // Of `--minutes`, for one model.
    example current;
    kg_sequence_score scores[4]; // The model's, then those that it is compared with.
    int score_count;
} trainer;

static int horizon_at(const kg_prediction_recipe *prediction, float progress) {
    int last = prediction->steps.count, horizon = 1;
    while (horizon < last && (float)kg_steps_up_to(prediction, horizon) <=
                                 progress * (float)kg_steps_up_to(prediction, last))
        horizon++;
    return horizon;
}

static const kg_layer_recipe *layer_of(const trainer *t, example which) {
    return which == FIRST_LAYER ? &t->recipe->first : &t->recipe->second;
}

static const kg_supply *supply_of(const trainer *t, example which) {
    return which == BASELINE ? &t->baseline_supply : &t->supply;
}

// The second layer's parameters follow the first one's.
static int first_parameter(const trainer *t, example which) {
    return which == SECOND_LAYER ? kg_gae_parameter_count(t->model.shape.first) : 0;
}

static float compute_gradient(void *context, kg_shard *shard, float *gradient) {
    const trainer *t = context;
    const kg_supply *supply = supply_of(t, t->current);
    kg_hgae_shape shape = supply->model->shape;
    if (t->current >= PREDICTION) {
        int horizon = horizon_at(&t->recipe->prediction, shard->progress);
        kg_desk *desk = kg_supply_at_random(supply, shard->worker, &shard->random, horizon);
        kg_hgae gradients = kg_hgae_view(gradient, shape);
        return kg_unrolled_learn_prediction(&desk->batch, horizon, t->recipe->prediction.loss,
                                            &gradients);
    }
    kg_desk *desk = kg_supply_at_random(supply, shard->worker, &shard->random, 0);
    kg_gae gradients =
        kg_gae_view(gradient, t->current == FIRST_LAYER ? shape.first : shape.second);
    return kg_unrolled_learn_reconstruction(&desk->batch, t->current == SECOND_LAYER,
                                            layer_of(t, t->current)->noise, &shard->random,
                                            &gradients);
}

static kg_status save(void *context) {
    const trainer *t = context;
    const kg_training *training = t->training;
    return kg_sequence_model_save(&t->model, training->request->output, training->recipe,
                                  training->log);
}

static int steps_of(const trainer *t, example which) {
    const kg_prediction_recipe *prediction = &t->recipe->prediction;
    if (which < PREDICTION)
        return layer_of(t, which)->steps;
    return which == PREDICTION || prediction->baseline
               ? kg_steps_up_to(prediction, prediction->steps.count)
               : 0;
}

// An example's multiplications, roughly, to share out the progress and the time.
static double work_of(const trainer *t, example which) {
    double first = kg_gae_parameter_count(t->model.shape.first),
           second = kg_gae_parameter_count(t->model.shape.second);
    if (which < PREDICTION)
        return steps_of(t, which) * (which == FIRST_LAYER ? 1.5 * first : 1.5 * second + first / 3);
    const kg_numbers *steps = &t->recipe->prediction.steps;
    double work = 0;
    for (int i = 0; i < steps->count && steps_of(t, which); i++)
        work += steps->values[i] * (which == BASELINE || second == 0
                                        ? (i + 1) * first
                                        : (i + 1) * (first + second) + first / 2);
    return work;
}

// An HGAE is also scored before it learns to predict.
static bool scores_pretrained(const trainer *t) {
    return t->recipe->second.steps && steps_of(t, PREDICTION);
}

static int scorings_after(const trainer *t, example which) {
    return 1 + t->recipe->prediction.baseline + (which < PREDICTION && scores_pretrained(t));
}

static kg_status learn(trainer *t, example which) {
    if (!steps_of(t, which))
        return KG_OK;
    const kg_sequence_recipe *r = t->recipe;
    const kg_sequence_model *model = supply_of(t, which)->model;
    double work_left = 0, now = fmax(t->training->done, kg_training_time_used(t->training));
    for (example later = which; later < EXAMPLES; later++)
        work_left += work_of(t, later);
    double time_left = 1 - SPARE_SHARE - now - scorings_after(t, which) * t->scoring_time;
    int first = first_parameter(t, which);
    int end = which == FIRST_LAYER ? first_parameter(t, SECOND_LAYER) : model->parameter_count;
    t->current = which;
    return kg_descend(
        t->training,
        &(kg_phase){.name = EXAMPLE_NAMES[which],
                    .descent = r->descent,
                    .rate = which < PREDICTION ? layer_of(t, which)->rate : r->prediction.rate,
                    .seed = r->seed,
                    .steps = steps_of(t, which),
                    .shards = r->shards,
                    .until = now + fmax(time_left, 0) * work_of(t, which) / work_left,
                    .parameters = model->parameters + first,
                    .parameter_count = end - first,
                    .context = t,
                    .compute_gradient = compute_gradient,
                    .save = save});
}

static kg_status score(trainer *t, const kg_supply *supply, int place, const char *name) {
    t->scores[place].name = name;
    kg_status status = kg_score_sequences(supply, &t->scoring, &t->scores[place]);
    return status ? status : kg_training_progress(t->training, t->training->done, NAN);
}

static kg_status fit_scoring_to_time(trainer *t) {
    if (t->training->request->minutes <= 0)
        return KG_OK;
    double began = kg_training_time_used(t->training);
    kg_scoring_recipe trial = kg_scoring_share(t->scoring, TRIAL_SHARE);
    kg_status status = kg_score_sequences(&t->supply, &trial, t->scores);
    double whole = (kg_training_time_used(t->training) - began) / TRIAL_SHARE;
    t->scoring_time = fmin(whole, SCORING_SHARE / scorings_after(t, FIRST_LAYER));
    if (t->scoring_time < whole)
        t->scoring = kg_scoring_share(t->scoring, t->scoring_time / whole);
    return status;
}

// A resumed run must not fit it again: another CPU may turn its axes round, and `--minutes` may
// read more or less of the clips. What has been learnt would then mean nothing.
static kg_status settle_whitening(trainer *t) {
    kg_training *training = t->training;
    const kg_whitening_recipe *wanted = &t->recipe->whitening;
    kg_whitening *whitening = &t->model.whitening;
    kg_status status = kg_checkpoint_open(training);
    bool resumes = !status && kg_checkpoint_position(training->checkpoint);
    if (resumes) {
        int area = t->model.side * t->model.side;
        int rows = kg_clamp(kg_checkpoint_rows(training->checkpoint, 0, "whitening.basis"), 1,
                            wanted->components);
        *whitening =
            (kg_whitening){area, rows, kg_arena_floats(&training->arena, (size_t)rows * area),
                           kg_arena_floats(&training->arena, (size_t)rows * area)};
        status = training->arena.failed ? kg_out_of_memory(training->log) : KG_OK;
    } else if (!status) {
        status = kg_fit_source_whitening(&t->model, &t->dataset, training, wanted->variance,
                                         wanted->components, wanted->noise);
    }
    const kg_tensor tensors[] = {
        {"whitening.basis", whitening->components, whitening->size, whitening->basis},
        {"whitening.inverse", whitening->components, whitening->size, whitening->inverse}};
    if (!status && resumes)
        status = kg_checkpoint_restore(training->checkpoint, 0, tensors, KG_COUNT(tensors));
    return status ? status
                  : kg_checkpoint_keep(training->checkpoint, 0, tensors, KG_COUNT(tensors));
}

static kg_status prepare(trainer *t) {
    const kg_sequence_recipe *r = t->recipe;
    kg_training *training = t->training;
    int horizon = kg_max(r->prediction.steps.count, 1);
    t->dataset = (kg_dataset){.options = r->data, .seed = r->seed};
    t->model = (kg_sequence_model){
        .side = r->window ? r->window : r->data.size,
        .pairs = r->pairs,
        .saturation = r->saturation,
        .normalise = r->whitening.normalise,
        .multiply = r->bfloat16 ? kg_bfloat_multiplier(training->request->compute.cpu)
                                : kg_multiply_exactly};
    t->scoring = r->scoring;
    if (!r->scoring.test)
        t->dataset.options.test = "";
    kg_status status =
        kg_dataset_open(&t->dataset, training, KG_SEED_FRAMES + kg_max(horizon, r->scoring.ahead));
    if (status || (status = settle_whitening(t)))
        return status;
    kg_sequence_model_alloc(&t->model, &training->arena, r->first.size, r->second.size);
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    kg_hgae_randomise(&t->model.hgae, &(kg_random){(uint64_t)r->seed});
    t->supply = (kg_supply){training,
                            &t->dataset,
                            &t->model,
                            r->batch / r->shards,
                            horizon,
                            .emphasis = r->prediction.emphasis,
                            .wear = r->prediction.wear};
    if ((status = kg_supply_open(&t->supply, r->sequences,
                                 kg_training_time_used(training) + STORING_SHARE)))
        return status;
    if (!kg_dataset_has(&t->dataset, KG_TEST))
        t->scoring.test = 0;
    if (t->supply.stored)
        t->scoring.probe = kg_min(t->scoring.probe, t->supply.stored);
    return fit_scoring_to_time(t);
}

// The GAE starts from the first layer as it is now, and sees the same sequences.
static kg_status set_baseline_aside(trainer *t) {
    kg_training *training = t->training;
    t->baseline = t->model;
    kg_sequence_model_alloc(&t->baseline, &training->arena, t->recipe->first.size,
                            (kg_layer_size){0, 0});
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    memcpy(t->baseline.parameters, t->model.parameters,
           t->baseline.parameter_count * sizeof(float));
    t->baseline_supply = t->supply;
    t->baseline_supply.model = &t->baseline;
    return kg_supply_open(&t->baseline_supply, t->supply.stored, INFINITY);
}

static kg_status learn_all(trainer *t) {
    kg_status status = learn(t, FIRST_LAYER);
    if (!status && t->recipe->prediction.baseline)
        status = set_baseline_aside(t);
    if (!status)
        status = learn(t, SECOND_LAYER);
    if (!status && scores_pretrained(t))
        status = score(t, &t->supply, t->score_count++, "pretrained");
    if (!status)
        status = learn(t, PREDICTION);
    return status ? status : learn(t, BASELINE);
}

static kg_status report(trainer *t, const char *picture) {
    kg_training *training = t->training;
    bool compared = t->recipe->prediction.baseline;
    kg_status status = score(t, &t->supply, 0, "model");
    if (!status && compared)
        status = score(t, &t->baseline_supply, t->score_count++, "gae");
    if (!status)
        status = score(t, &(kg_supply){.training = training, .dataset = &t->dataset},
                       t->score_count++, "repeat");
    if (status)
        return status;
    kg_report_scores(training, &t->scoring, t->scores, t->score_count);
    kg_record_integer(&training->report, "components", t->model.whitening.components);
    kg_record_integer(&training->report, "sequences", t->supply.stored);
    kg_record_integer(&training->report, "steps", training->steps);
    kg_rollouts rollouts = {training, &t->dataset, t->scoring.test ? KG_TEST : KG_VALIDATION,
                            t->scoring.ahead};
    const kg_sequence_model *models[] = {&t->model, &t->baseline};
    return kg_picture_rollouts(&rollouts, models, 1 + compared, picture);
}

static kg_status train(kg_training *training, const void *options) {
    trainer t = {.training = training, .recipe = options, .score_count = 1};
    const char *picture = NULL;
    kg_status status = kg_sequence_recipe_check(t.recipe, training);
    if (status || (status = kg_training_side_file(training, ".rollouts.png", &picture)) ||
        (status = prepare(&t)) || (status = learn_all(&t)) || (status = report(&t, picture)))
        return status;
    return save(&t);
}

const kg_trainer kg_sequence_trainer = {KG_SEQUENCE_KIND, kg_sequence_options,
                                        sizeof(kg_sequence_recipe), train};
