// Trains the velocity model on scenes rendered from photos.
#include "common/numbers.h"
#include "models/velocity/model.h"
#include "pipeline/training/adam.h"
#include "pipeline/training/calibration.h"
#include "pipeline/training/photos.h"
#include "pipeline/training/training.h"
#include "pipeline/training/velocity_pairs.h"

#include <string.h>

typedef struct {
    const char *photos;
    int seed, scenes, calibration_scenes, components, filter_pairs, unit_pairs, steps, batch;
    float whitening_noise, contrast_floor, unrelated, rate, error_weight;
} recipe;

static const kg_option OPTIONS[] = {
    {KG_OPTION(recipe, photos, KG_TEXT), .fallback = "photos", .help = "A folder of images"},
    {KG_OPTION(recipe, seed, KG_INT), .fallback = "1", .help = "For every random choice"},
    {KG_OPTION(recipe, scenes, KG_INT), .fallback = "2000", .min = 2, .max = 20000,
     .help = "Pairs of frames to render; one in 20 is held back"},
    {KG_OPTION(recipe, calibration_scenes, KG_INT), .fallback = "150", .min = 1, .max = 2000,
     .help = "Further pairs of frames, to fit the confidence on"},
    {KG_OPTION(recipe, unrelated, KG_FLOAT), .fallback = "0.08", .min = 0, .max = 0.9,
     .help = "The share of patch pairs that do not match"},
    {KG_OPTION(recipe, components, KG_INT), .fallback = "63", .min = 2, .max = KG_PATCH_AREA - 1,
     .help = "Principal components to keep"},
    {KG_OPTION(recipe, whitening_noise, KG_FLOAT), .fallback = "20", .min = 0, .max = 1e4,
     .help = "Added to each component's variance"},
    {KG_OPTION(recipe, contrast_floor, KG_FLOAT), .fallback = "0.05", .min = 1e-4, .max = 100,
     .help = "Added to the filters' mean square response before dividing by its root"},
    {KG_OPTION(recipe, filter_pairs, KG_INT), .fallback = "24", .min = 1, .max = KG_MOST_PAIRS,
     .help = "Each makes four factors"},
    {KG_OPTION(recipe, unit_pairs, KG_INT), .fallback = "16", .min = 1, .max = KG_MOST_PAIRS,
     .help = "Each is two hidden units"},
    {KG_OPTION(recipe, steps, KG_INT), .fallback = "100000", .min = 1, .max = 1e9,
     .help = "Of Adam"},
    {KG_OPTION(recipe, batch, KG_INT), .fallback = "256", .min = 1, .max = 8192,
     .help = "Patch pairs in a step"},
    {KG_OPTION(recipe, rate, KG_FLOAT), .fallback = "0.005", .min = 1e-6, .max = 1,
     .help = "The peak learning rate"},
    {KG_OPTION(recipe, error_weight, KG_FLOAT), .fallback = "2", .min = 0, .max = 100,
     .help = "Of the posterior mean's error, against the cross-entropy"},
    {0}};

enum { SCENE_WIDTH = 160, SCENE_HEIGHT = 128, WHITENING_PAIRS = 20000, SCORED_PAIRS = 50000 };

// The part of the progress, and at most of `--minutes`, that rendering takes.
static const double RENDERING_SHARE = 0.15;
// The rest of `--minutes` is left for the confidence.
static const double FITTED_BY = 0.9;

typedef struct {
    kg_training *training;
    const recipe *recipe;
    kg_random random;
    kg_plane *photos;
    int photo_count;
    kg_pair_source taught, held_back;
    kg_velocity_model model;
    kg_cfgrbm gradient;
    kg_cfgrbm_batch batch;
    float *patches, *whitened; // The first patches of a batch, then the second.
    float *score_slope;
    kg_shift *truth;
} trainer;

static kg_status render_scenes(trainer *t) {
    kg_training *training = t->training;
    kg_texts paths;
    kg_status status = kg_training_files(training, t->recipe->photos, &paths);
    if (status || (status = kg_photos_read(&paths, &training->arena, &t->photos, training->log)))
        return status;
    t->photo_count = paths.count;
    int wanted = t->recipe->scenes, count = 0;
    kg_rendered_pair *scenes = kg_arena_alloc(&training->arena, wanted, sizeof *scenes);
    while (count < wanted && (count < 2 || kg_training_time_used(training) < RENDERING_SHARE)) {
        kg_scene_recipe look = {.width = SCENE_WIDTH,
                                .height = SCENE_HEIGHT,
                                .objects = 4,
                                .speed = expf(kg_random_between(&t->random, 0.5f, 2.7f)),
                                .supple = count % 2,
                                .textures = t->photos,
                                .texture_count = paths.count};
        if (!scenes ||
            !kg_rendered_pair_make(&scenes[count++], &look, &t->random, &training->arena))
            return kg_out_of_memory(training->log);
        if ((status = kg_training_progress(training, RENDERING_SHARE * count / wanted, NAN)))
            return status;
    }
    int held = kg_divide_up(count, 20);
    t->held_back = (kg_pair_source){scenes, held, 0};
    t->taught = (kg_pair_source){scenes + held, count - held, t->recipe->unrelated};
    return KG_OK;
}

static kg_status prepare_model(trainer *t) {
    const recipe *r = t->recipe;
    kg_arena *arena = &t->model.arena;
    t->patches = kg_arena_floats(arena, 2 * WHITENING_PAIRS * KG_PATCH_AREA);
    t->truth = kg_arena_alloc(arena, WHITENING_PAIRS, sizeof *t->truth);
    if (arena->failed)
        return kg_out_of_memory(t->training->log);
    kg_pairs_draw(&t->taught, &t->random, WHITENING_PAIRS, t->patches,
                  t->patches + WHITENING_PAIRS * KG_PATCH_AREA, t->truth);
    if (kg_whitening_fit(&t->model.whitening, arena, t->patches, WHITENING_PAIRS, KG_PATCH_AREA, 1,
                         r->components, r->whitening_noise, t->training->log))
        return KG_FAILED;
    kg_cfgrbm_sizes sizes = {t->model.whitening.components, 4 * r->filter_pairs, 2 * r->unit_pairs,
                             KG_LABELS};
    kg_cfgrbm *rbm = &t->model.rbm;
    *rbm = kg_cfgrbm_alloc(arena, sizes);
    t->gradient = kg_cfgrbm_alloc(arena, sizes);
    t->batch = kg_cfgrbm_batch_alloc(arena, sizes, r->batch);
    t->whitened = kg_arena_floats(arena, 2 * r->batch * sizes.inputs);
    t->score_slope = kg_arena_floats(arena, r->batch * KG_LABELS);
    if (arena->failed)
        return kg_out_of_memory(t->training->log);
    rbm->contrast_floor = r->contrast_floor;
    kg_random_fill(&t->random, rbm->parameters, rbm->parameter_count, 0.2f);
    kg_velocity_model_tie(rbm);
    return KG_OK;
}

static const float *second_patches(const trainer *t) {
    return t->whitened + t->batch.count * t->model.rbm.sizes.inputs;
}

static kg_shift_score score_batch(trainer *t, const kg_pair_source *source) {
    int count = t->batch.count;
    kg_pairs_draw(source, &t->random, count, t->patches, t->patches + count * KG_PATCH_AREA,
                  t->truth);
    kg_whiten(&t->model.whitening, t->patches, 2 * count, t->whitened);
    kg_cfgrbm_infer(&t->model.rbm, t->whitened, second_patches(t), &t->batch);
    kg_shift_score sums =
        kg_shift_loss(t->batch.posterior, t->truth, count, t->recipe->error_weight, t->score_slope);
    return (kg_shift_score){sums.loss / count, sums.error / count};
}

// Tied parameters get equal gradients, so Adam keeps them equal.
static bool learn(trainer *t, kg_adam *adam, float rate) {
    const kg_cfgrbm *rbm = &t->model.rbm;
    memset(t->gradient.parameters, 0, rbm->parameter_count * sizeof(float));
    kg_cfgrbm_backward(rbm, t->whitened, second_patches(t), &t->batch, t->score_slope,
                       &t->gradient);
    kg_velocity_model_tie(&t->gradient);
    if (!kg_adam_step(adam, rbm->parameters, t->gradient.parameters, rate, 5.0f * t->batch.count))
        return false;
    const float bound = KG_CFGRBM_LARGEST_LABEL_WEIGHT;
    for (int i = 0; i < KG_LABELS * rbm->sizes.units; i++)
        rbm->label_weights[i] = kg_clampf(rbm->label_weights[i], -bound, bound);
    for (int l = 0; l < KG_LABELS; l++)
        rbm->label_bias[l] = kg_clampf(rbm->label_bias[l], -2 * bound, 2 * bound);
    return true;
}

static kg_status fit(trainer *t) {
    kg_training *training = t->training;
    kg_adam adam = kg_adam_alloc(&training->arena, t->model.rbm.parameter_count);
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    double start = fmin(kg_training_time_used(training), FITTED_BY - 0.01), done = 0, loss = NAN;
    kg_status status = KG_OK;
    while (done < 1 && !status) {
        double latest = score_batch(t, &t->taught).loss;
        loss = isnan(loss) ? latest : loss + (latest - loss) / 200;
        if (!learn(t, &adam, t->recipe->rate * kg_one_cycle((float)done)))
            return kg_fail(training->log, KG_FAILED,
                           "training diverged at step %ld: lower the recipe's rate", adam.steps);
        done = fmax((double)adam.steps / t->recipe->steps,
                    (kg_training_time_used(training) - start) / (FITTED_BY - start));
        status = kg_training_progress(
            training, RENDERING_SHARE + (1 - RENDERING_SHARE) * fmin(done, 1), loss);
    }
    kg_record_integer(&training->report, "steps", adam.steps);
    return status;
}

static void report(trainer *t) {
    int batches = kg_divide_up(SCORED_PAIRS, t->batch.count);
    kg_shift_score mean = {0};
    for (int i = 0; i < batches; i++) {
        kg_shift_score score = score_batch(t, &t->held_back);
        mean.loss += score.loss / batches;
        mean.error += score.error / batches;
    }
    kg_record_number(&t->training->report, "loss", mean.loss);
    kg_record_number(&t->training->report, "error", mean.error);
    kg_log(t->training->log, KG_LOG_INFO, "mean error on held-back patches: %.3f px", mean.error);
}

static kg_status train(kg_training *training, const void *options) {
    trainer t = {.training = training, .recipe = options};
    t.random.state = (uint64_t)t.recipe->seed;
    kg_status status = render_scenes(&t);
    if (!status)
        status = prepare_model(&t);
    if (!status)
        status = fit(&t);
    if (!status) {
        report(&t);
        kg_velocity_model_tie(&t.model.rbm);
        kg_velocity_model_fold(&t.model);
        status = kg_calibrate(training, &t.model, t.photos, t.photo_count,
                              t.recipe->calibration_scenes, &t.random);
    }
    if (!status)
        status = kg_velocity_model_write(&t.model, training->request->output, training->recipe,
                                         training->log);
    kg_velocity_model_free(&t.model);
    return status;
}

const kg_trainer kg_velocity_trainer = {KG_VELOCITY_KIND, OPTIONS, sizeof(recipe), train};
