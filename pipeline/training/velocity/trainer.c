// Trains the velocity model on scenes rendered from photos.
#include "common/numbers.h"
#include "models/velocity/model.h"
#include "pipeline/training/descent.h"
#include "pipeline/training/scenes/photos.h"
#include "pipeline/training/velocity/judging.h"
#include "pipeline/training/velocity/pairs.h"

#include <cblas.h>
#include <string.h>

typedef struct {
    kg_texts photos;
    const char *keep;
    kg_judging_recipe judging;
    int seed, scenes, components, filter_pairs, unit_pairs, steps, batch;
    float whitening_noise, contrast_floor, unrelated, rate, error_weight;
    kg_descent descent;
} recipe;

#define JUDGING(option, field, option_type)                                                        \
    .name = (option), .type = (option_type), .offset = offsetof(recipe, judging.field)

static const kg_option OPTIONS[] = {
    {KG_OPTION(recipe, photos, KG_TEXTS), .fallback = "photos", .help = "Folders of images"},
    {KG_OPTION(recipe, keep, KG_TEXT),
     .help = "A model file, or builtin, whose cfgRBM is kept: only the rest is fitted"},
    {KG_OPTION(recipe, seed, KG_INT), .fallback = "1", .help = "For every random choice"},
    {KG_OPTION(recipe, scenes, KG_INT), .fallback = "2000", .min = 2, .max = 20000,
     .help = "Pairs of frames to render; one in 20 is held back"},
    {JUDGING("calibration_scenes", scenes, KG_INT), .fallback = "150", .min = 1, .max = 2000,
     .help = "Further pairs of frames, to fit the networks and the confidence on"},
    {JUDGING("network_rounds", rounds, KG_INT), .fallback = "0", .max = 100,
     .help = "Of teaching the chooser and the judge; 0 keeps the built-in ones"},
    {JUDGING("network_steps", steps, KG_INT), .fallback = "30000", .min = 1, .max = 1e9,
     .help = "In each round"},
    {JUDGING("network_rate", rate, KG_FLOAT), .fallback = "0.006", .min = 1e-6, .max = 1,
     .help = "Their peak learning rate"},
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
     .help = "Of learning"},
    {KG_OPTION(recipe, batch, KG_INT), .fallback = "256", .min = 1, .max = 8192,
     .help = "Patch pairs in a step"},
    {KG_OPTION(recipe, rate, KG_FLOAT), .fallback = "0.005", .min = 1e-6, .max = 1,
     .help = "The peak learning rate"},
    {KG_OPTION(recipe, error_weight, KG_FLOAT), .fallback = "2", .min = 0, .max = 100,
     .help = "Of the posterior mean's error, against the cross-entropy"},
    {KG_OPTION(recipe, descent, KG_INLINE), .table = kg_descent_options},
    {0}};

enum { SCENE_WIDTH = 160, SCENE_HEIGHT = 128, WHITENING_PAIRS = 20000, SCORED_PAIRS = 50000 };
enum { SHARD_PAIRS = 128 };

// The part of the progress, and at most of `--minutes`, that rendering takes.
static const double RENDERING_SHARE = 0.15;
// The rest of `--minutes` is left for the networks and the confidence.
static const double FITTED_BY = 0.7;

// Room for one shard's pairs.
typedef struct {
    kg_cfgrbm_batch batch;
    float *whitened; // The first patches, then the second.
    float patches[2 * SHARD_PAIRS * KG_PATCH_AREA], score_gradient[SHARD_PAIRS * KG_LABELS];
    kg_shift truth[SHARD_PAIRS];
} desk;

typedef struct {
    kg_training *training;
    const recipe *recipe;
    kg_random random;
    kg_plane *photos;
    int photo_count;
    kg_pair_source taught, held_back;
    kg_velocity_model model;
    desk *desks; // One for each worker.
} trainer;

static kg_status add_photos(trainer *t, const char *folder) {
    kg_training *training = t->training;
    kg_texts paths;
    kg_plane *added = NULL;
    kg_status status = kg_training_files(training, folder, &paths);
    if (status || (status = kg_photos_read(&paths, &training->arena, &added, training->log)))
        return status;
    kg_plane *all = kg_arena_alloc(&training->arena, t->photo_count + paths.count, sizeof *all);
    if (!all)
        return kg_out_of_memory(training->log);
    for (int i = 0; i < t->photo_count + paths.count; i++)
        all[i] = i < t->photo_count ? t->photos[i] : added[i - t->photo_count];
    t->photos = all;
    t->photo_count += paths.count;
    return KG_OK;
}

static kg_status read_photos(trainer *t) {
    const kg_texts *folders = &t->recipe->photos;
    kg_status status =
        folders->count ? KG_OK : kg_fail(t->training->log, KG_INVALID, "photos must name a folder");
    for (int i = 0; i < folders->count && !status; i++)
        status = add_photos(t, folders->values[i]);
    return status;
}

static kg_status render_scenes(trainer *t) {
    kg_training *training = t->training;
    kg_status status = KG_OK;
    int wanted = t->recipe->scenes, count = 0;
    kg_rendered_pair *scenes = kg_arena_alloc(&training->arena, wanted, sizeof *scenes);
    while (count < wanted && (count < 2 || kg_training_time_used(training) < RENDERING_SHARE)) {
        kg_scene_recipe look = {.width = SCENE_WIDTH,
                                .height = SCENE_HEIGHT,
                                .objects = 4,
                                .speed = expf(kg_random_between(&t->random, 0.5f, 2.7f)),
                                .supple = count % 2,
                                .textures = t->photos,
                                .texture_count = t->photo_count};
        if (!scenes ||
            !kg_rendered_pair_make(&scenes[count++], &look, training->request->compute.cpu,
                                   &t->random, &training->arena))
            return kg_out_of_memory(training->log);
        if ((status = kg_training_progress(training, RENDERING_SHARE * count / wanted, NAN)))
            return status;
    }
    int held = kg_divide_up(count, 20);
    t->held_back = (kg_pair_source){scenes, held, 0};
    t->taught = (kg_pair_source){scenes + held, count - held, t->recipe->unrelated};
    return KG_OK;
}

static kg_status fit_whitening(trainer *t) {
    kg_arena *arena = &t->training->arena;
    float *patches = kg_arena_floats(arena, 2 * WHITENING_PAIRS * KG_PATCH_AREA);
    kg_shift *truth = kg_arena_alloc(arena, WHITENING_PAIRS, sizeof *truth);
    if (arena->failed)
        return kg_out_of_memory(t->training->log);
    kg_pairs_draw(&t->taught, &t->random, WHITENING_PAIRS, patches,
                  patches + WHITENING_PAIRS * KG_PATCH_AREA, truth);
    return kg_whitening_fit(&t->model.whitening, arena, patches, WHITENING_PAIRS, KG_PATCH_AREA, 1,
                            t->recipe->components, t->recipe->whitening_noise, t->training->log);
}

static kg_status prepare_model(trainer *t) {
    const recipe *r = t->recipe;
    kg_arena *arena = &t->training->arena;
    kg_cfgrbm_sizes sizes = {t->model.whitening.components, KG_FACTORS_A_PAIR * r->filter_pairs,
                             2 * r->unit_pairs, KG_LABELS, false};
    kg_cfgrbm *rbm = &t->model.rbm;
    *rbm = kg_cfgrbm_alloc(arena, sizes);
    int workers = kg_pool_size(t->training->request->compute.pool);
    t->desks = kg_arena_alloc(arena, workers, sizeof *t->desks);
    for (int i = 0; i < workers && !arena->failed; i++) {
        t->desks[i].batch = kg_cfgrbm_batch_alloc(arena, sizes, SHARD_PAIRS);
        t->desks[i].whitened = kg_arena_floats(arena, 2 * SHARD_PAIRS * sizes.inputs);
    }
    if (arena->failed)
        return kg_out_of_memory(t->training->log);
    rbm->contrast_floor = r->contrast_floor;
    kg_random_fill(&t->random, rbm->parameters, rbm->parameter_count, 0.2f);
    kg_velocity_model_tie(rbm);
    return KG_OK;
}

static const float *second_patches(const trainer *t, const desk *d) {
    return d->whitened + d->batch.count * t->model.rbm.sizes.inputs;
}

// Gives sums over `count` new pairs.
static kg_shift_score score_pairs(const trainer *t, desk *d, const kg_pair_source *source,
                                  int count, kg_random *random) {
    d->batch.count = count;
    kg_pairs_draw(source, random, count, d->patches, d->patches + count * KG_PATCH_AREA, d->truth);
    kg_whiten(&t->model.whitening, d->patches, 2 * count, d->whitened);
    kg_cfgrbm_infer(&t->model.rbm, d->whitened, second_patches(t, d), &d->batch);
    return kg_shift_loss(d->batch.posterior, d->truth, count, t->recipe->error_weight,
                         d->score_gradient);
}

static int shard_count(const trainer *t) {
    return kg_divide_up(t->recipe->batch, SHARD_PAIRS);
}

// Tied parameters get equal gradients, so the optimiser keeps them equal.
static float compute_gradient(void *context, kg_shard *shard, float *values) {
    const trainer *t = context;
    desk *d = &t->desks[shard->worker];
    int count = (t->recipe->batch + shard->shard) / shard_count(t);
    float weight = (float)shard_count(t) / (float)t->recipe->batch;
    double loss = score_pairs(t, d, &t->taught, count, &shard->random).loss;
    cblas_sscal(count * KG_LABELS, weight, d->score_gradient, 1);
    kg_cfgrbm gradient = kg_cfgrbm_view(values, t->model.rbm.sizes);
    kg_cfgrbm_backward(&t->model.rbm, d->whitened, second_patches(t, d), &d->batch,
                       d->score_gradient, &gradient);
    kg_velocity_model_tie(&gradient);
    return weight * (float)loss;
}

static void stepped(void *context, float progress) {
    (void)progress;
    const trainer *t = context;
    kg_cfgrbm_bound_labels(&t->model.rbm);
}

static kg_status finish_model(trainer *t, const kg_judging_recipe *judging) {
    kg_training *training = t->training;
    kg_velocity_model_tie(&t->model.rbm);
    kg_velocity_model_fold(&t->model);
    if (t->model.arena.failed)
        return kg_out_of_memory(training->log);
    kg_status status =
        judging->rounds ? KG_OK : kg_velocity_model_borrow_networks(&t->model, training->log);
    if (!status)
        status = kg_judging_fit(training, &t->model, judging, t->photos, t->photo_count,
                                t->recipe->seed);
    return status ? status
                  : kg_velocity_model_save(&t->model, training->request->output, training->recipe,
                                           training->log);
}

// A run that has diverged starts no further phase.
static kg_status save_last_good(void *context) {
    trainer *t = context;
    return finish_model(t, &(kg_judging_recipe){.scenes = t->recipe->judging.scenes});
}

static kg_status fit(trainer *t) {
    const kg_cfgrbm *rbm = &t->model.rbm;
    const kg_tensor whitening = {"whitening.basis", rbm->sizes.inputs, KG_PATCH_AREA,
                                 t->model.whitening.basis};
    return kg_descend(t->training, &(kg_phase){.name = "training",
                                               .descent = t->recipe->descent,
                                               .rate = t->recipe->rate,
                                               .seed = t->recipe->seed,
                                               .steps = t->recipe->steps,
                                               .shards = shard_count(t),
                                               .until = FITTED_BY,
                                               .parameters = rbm->parameters,
                                               .parameter_count = rbm->parameter_count,
                                               .kept = &whitening,
                                               .kept_count = 1,
                                               .context = t,
                                               .compute_gradient = compute_gradient,
                                               .stepped = stepped,
                                               .save = save_last_good});
}

static void report(trainer *t) {
    int count = kg_round_up(SCORED_PAIRS, SHARD_PAIRS);
    kg_shift_score mean = {0};
    for (int i = 0; i < count; i += SHARD_PAIRS) {
        kg_shift_score sums = score_pairs(t, t->desks, &t->held_back, SHARD_PAIRS, &t->random);
        mean.loss += sums.loss / count;
        mean.error += sums.error / count;
    }
    kg_record_integer(&t->training->report, "steps", t->training->steps);
    kg_record_number(&t->training->report, "loss", mean.loss);
    kg_record_number(&t->training->report, "error", mean.error);
    kg_log(t->training->log, KG_LOG_INFO, "mean error on held-back patches: %.3f px", mean.error);
}

static kg_status learn_cfgrbm(trainer *t) {
    kg_status status = render_scenes(t);
    if (!status)
        status = fit_whitening(t);
    if (!status)
        status = prepare_model(t);
    if (!status)
        status = fit(t);
    if (!status)
        report(t);
    return status;
}

static kg_status keep_cfgrbm(trainer *t) {
    const char *path = t->recipe->keep;
    kg_status status = strcmp(path, "builtin") != 0 ? kg_training_uses(t->training, path) : KG_OK;
    return status ? status : kg_velocity_model_load(&t->model, path, t->training->log);
}

static kg_status train(kg_training *training, const void *options) {
    trainer t = {.training = training, .recipe = options};
    t.random.state = (uint64_t)t.recipe->seed;
    kg_status status = read_photos(&t);
    if (!status)
        status = t.recipe->keep ? keep_cfgrbm(&t) : learn_cfgrbm(&t);
    if (!status)
        status = finish_model(&t, &t.recipe->judging);
    kg_velocity_model_free(&t.model);
    return status;
}

const kg_trainer kg_velocity_trainer = {KG_VELOCITY_KIND, OPTIONS, sizeof(recipe), train};
