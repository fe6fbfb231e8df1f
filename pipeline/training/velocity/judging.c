#include "pipeline/training/velocity/judging.h"

#include "config/presets.h"
#include "pipeline/api/image_flow.h"
#include "pipeline/training/velocity/calibration.h"
#include "pipeline/training/velocity/judgements.h"

enum { WIDTH = 512, HEIGHT = 320, MOST_PRESETS = 8, GENTLE_EVERY = 4 };
enum { OWN_STREAM = 4 };          // Added to the seed, so that these scenes are not the cfgRBM's.
enum { EXAMPLES_A_SCENE = 2400 }; // About two rounds' worth.

// Of the progress, and of the time that is left.
static const double RENDERING_SHARE = 0.6, ROUNDS_SHARE = 0.3;
// The share of scenes that are estimated from a start, and so one way only.
static const float STARTED_SHARE = 0.04f;

typedef struct {
    kg_training *training;
    kg_velocity_model *model;
    kg_random random;
    kg_filmed_scene *scenes;
    int scene_count, preset_count;
    kg_velocity *estimators[MOST_PRESETS];
    kg_fineness finenesses[MOST_PRESETS];
    kg_pyramid pyramids[2];
    kg_field start;
    kg_judgements examples[KG_MLPS];
} school;

static kg_status open_estimators(school *self) {
    kg_arena *arena = &self->training->arena;
    kg_compute alone = {self->training->request->compute.cpu, NULL};
    for (const char *const *name = kg_preset_names; *name; name++, self->preset_count++) {
        kg_velocity_setup setup = {0};
        kg_status status = kg_velocity_preset(&setup, *name, arena, self->training->log);
        if (status)
            return status;
        self->finenesses[self->preset_count] = kg_fineness_of(&setup.settings);
        self->estimators[self->preset_count] =
            kg_velocity_alloc(arena, self->model, &setup.settings, WIDTH, HEIGHT, alone);
    }
    for (int i = 0; i < 2; i++)
        self->pyramids[i] = kg_pyramid_alloc(arena, WIDTH, HEIGHT);
    return arena->failed ? kg_out_of_memory(self->training->log) : KG_OK;
}

static kg_status render_scenes(school *self, int wanted, const kg_plane *photos, int photo_count,
                               double until) {
    kg_training *training = self->training;
    double from = training->done;
    self->scenes = kg_arena_alloc(&training->arena, wanted, sizeof *self->scenes);
    kg_random gentle_random = {~self->random.state};
    kg_status status = KG_OK;
    while (!status && self->scene_count < wanted &&
           (self->scene_count < 3 || kg_training_time_used(training) < until)) {
        bool gentle = self->scene_count % GENTLE_EVERY == GENTLE_EVERY - 1;
        kg_random *random = gentle ? &gentle_random : &self->random;
        kg_scene_recipe look = (gentle ? kg_gentle_recipe : kg_hard_recipe)(WIDTH, HEIGHT, photos,
                                                                            photo_count, random);
        if (!self->scenes ||
            !kg_scene_film(&self->scenes[self->scene_count++], kg_scene_kind_draw(random), &look,
                           random, &training->arena))
            return kg_out_of_memory(training->log);
        status =
            kg_training_progress(training, from + (until - from) * self->scene_count / wanted, NAN);
    }
    return status;
}

static kg_pair_view draw_view(school *self, int scene) {
    int way = kg_random_below(&self->random, 8);
    kg_pair_view view = {&self->scenes[scene], way & 1, way & 2, way & 4};
    kg_pair_view_build(&view, self->pyramids, self->training->request->compute.cpu);
    return view;
}

static float compute_gradient(void *context, kg_shard *shard, float *values) {
    const school *self = context;
    kg_mlp *gradients = (kg_mlp *)values;
    float loss = 0;
    for (int role = 0; role < KG_MLPS; role++) {
        kg_mlp_batch batch;
        if (!self->examples[role].count)
            continue;
        kg_judgements_draw(&self->examples[role], role, &shard->random, &batch);
        loss += kg_mlp_gradient(&self->model->networks[role], role, &batch, &gradients[role]);
    }
    return loss;
}

static kg_status save_last_good(void *context) {
    const school *self = context;
    const kg_training *training = self->training;
    return kg_velocity_model_save(self->model, training->request->output, training->recipe,
                                  training->log);
}

static kg_status collect(school *self, int round) {
    for (int scene = 0; scene < self->scene_count; scene++) {
        kg_pair_view view = draw_view(self, scene);
        bool started = kg_random_chance(&self->random, STARTED_SHARE);
        if (started)
            kg_pair_view_guess(&view, &self->random, &self->start);
        kg_judgements_collect(self->examples,
                              self->estimators[(scene + round) % self->preset_count], &view,
                              self->pyramids, started ? &self->start : NULL, &self->random);
        if (kg_training_progress(self->training, self->training->done, NAN))
            return KG_INTERRUPTED;
    }
    return KG_OK;
}

// What the networks are asked depends on what they said before, so each round asks afresh.
static kg_status teach_networks(school *self, const kg_judging_recipe *recipe, int seed,
                                double until) {
    kg_training *training = self->training;
    double from = training->done;
    for (int role = 0; role < KG_MLPS; role++) {
        int capacity = EXAMPLES_A_SCENE * kg_max(self->scene_count, 10);
        self->examples[role] = (kg_judgements){
            kg_arena_alloc(&training->arena, capacity, sizeof(kg_judgement)), capacity, 0};
        kg_mlp_randomise(&self->model->networks[role], role, &self->random);
    }
    self->start = kg_field_alloc(&training->arena, WIDTH, HEIGHT);
    if (training->arena.failed)
        return kg_out_of_memory(training->log);
    kg_phase phase = {.name = "judging",
                      .descent = {{KG_ADAM, .momentum = 0.9f, .decay = 0.01f}, KG_ONE_CYCLE},
                      .seed = seed,
                      .steps = recipe->steps,
                      .shards = 1,
                      .parameters = (float *)self->model->networks,
                      .parameter_count = KG_MLPS * sizeof(kg_mlp) / sizeof(float),
                      .context = self,
                      .compute_gradient = compute_gradient,
                      .save = save_last_good};
    kg_status status = KG_OK;
    for (int round = 0; round < recipe->rounds && !status; round++) {
        phase.until = from + (until - from) * (round + 1) / recipe->rounds;
        phase.rate = recipe->rate * (1 - 0.7f * (float)round / (float)recipe->rounds);
        status = collect(self, round);
        if (!status)
            status = kg_descend(training, &phase);
    }
    return status;
}

static kg_status calibrate(school *self) {
    kg_training *training = self->training;
    double from = training->done;
    for (int preset = 0; preset < self->preset_count; preset++) {
        kg_arena arena = {0};
        kg_calibration examples = kg_calibration_alloc(&arena, self->scene_count, WIDTH, HEIGHT);
        kg_status status = KG_OK;
        for (int scene = 0; scene < self->scene_count && !arena.failed && !status; scene++) {
            kg_pair_view view = draw_view(self, scene);
            kg_calibration_add(&examples, self->estimators[preset], &view, self->pyramids);
            double done = (preset + (double)scene / self->scene_count) / self->preset_count;
            status = kg_training_progress(training, from + (1 - from) * done, NAN);
        }
        if (!status && (arena.failed ||
                        !kg_calibration_fit(&examples, &arena,
                                            self->model->confidence[self->finenesses[preset]])))
            status = kg_out_of_memory(training->log);
        kg_arena_free(&arena);
        if (status)
            return status;
    }
    return KG_OK;
}

kg_status kg_judging_fit(kg_training *training, kg_velocity_model *model,
                         const kg_judging_recipe *recipe, const kg_plane *photos, int photo_count,
                         int seed) {
    school self = {training, model, {(uint64_t)seed + OWN_STREAM}, .scenes = NULL};
    double from = training->done, left = 1 - from;
    kg_status status = open_estimators(&self);
    if (!status)
        status = render_scenes(&self, recipe->scenes, photos, photo_count,
                               from + RENDERING_SHARE * left);
    if (!status && recipe->rounds)
        status =
            teach_networks(&self, recipe, seed, from + (RENDERING_SHARE + ROUNDS_SHARE) * left);
    return status ? status : calibrate(&self);
}
