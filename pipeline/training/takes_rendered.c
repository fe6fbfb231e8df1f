// Takes of layered scenes whose layers and camera accelerate.
#include "pipeline/training/scene_geometry.h"
#include "pipeline/training/takes.h"
#include "pipeline/training/wander.h"

typedef struct {
    kg_scene steady; // Its layers' last step repeats for ever.
    kg_wander camera, layers[KG_SCENE_LAYERS];
    float fading, jump; // Of the light: each tick, and once.
    int jump_tick;
} plot;

static void calm_strain(kg_layer *layer, float share) {
    kg_pose *was = &layer->previous;
    was->angle += (1 - share) * (layer->pose.angle - was->angle);
    was->zoom += (1 - share) * (layer->pose.zoom - was->zoom);
    was->shear += (1 - share) * (layer->pose.shear - was->shear);
    was->ripple += (1 - share) * (layer->pose.ripple - was->ripple);
}

static plot compose(const kg_takes *takes, const kg_scene_recipe *recipe, kg_random *random) {
    plot made = {.steady = kg_scene_compose(recipe, random)};
    bool fixed_camera = kg_random_chance(random, 0.3f);
    float force = kg_random_scale(random, 0.05f, 4);
    if (fixed_camera)
        made.steady.layers[0].previous = made.steady.layers[0].pose;
    bool shaken = !fixed_camera && kg_random_chance(random, 0.8f);
    made.camera = kg_wander_start(random, shaken ? force : 0, (float)takes->width);
    for (int i = 0; i < made.steady.layer_count; i++) {
        calm_strain(&made.steady.layers[i], kg_random_between(random, 0, 0.4f));
        bool pushed = i && kg_random_chance(random, 0.75f);
        made.layers[i] =
            kg_wander_start(random, pushed ? force * kg_random_scale(random, 0.2f, 1) : 0,
                            (float)takes->height / 4);
    }
    // Video codecs remove most of a camera's noise.
    made.steady.noise *= kg_random_scale(random, 0.1f, 0.8f);
    made.fading = kg_random_chance(random, 0.15f) ? kg_random_between(random, -0.02f, 0.02f) : 0;
    made.jump = kg_random_chance(random, 0.25f) ? kg_random_between(random, -0.3f, 0.3f) : 0;
    made.jump_tick = kg_random_below(random, KG_TAKE_FRAMES);
    return made;
}

static void move(const kg_takes *takes, plot *story, int tick, kg_scene *scene, kg_random *random) {
    kg_wander_step(&story->camera, random);
    for (int i = 0; i < scene->layer_count; i++) {
        const kg_layer *steady = &story->steady.layers[i];
        kg_pose pose =
            kg_pose_between(&steady->previous, &steady->pose, (float)tick - KG_TAKE_FRAMES / 2.0f);
        kg_wander_step(&story->layers[i], random);
        pose = kg_wander_apply(&story->layers[i], pose, pose.x, pose.y);
        scene->layers[i].previous = scene->layers[i].pose;
        scene->layers[i].pose = kg_wander_apply(&story->camera, pose, (float)takes->width / 2,
                                                (float)takes->height / 2);
    }
    scene->gain = 1 + story->fading * ((float)tick - KG_TAKE_FRAMES / 2.0f) +
                  (tick > story->jump_tick ? story->jump : 0);
}

static bool render_take(kg_takes *takes, const kg_scene_recipe *recipe, kg_take *take) {
    kg_random *random = &takes->random;
    plot story = compose(takes, recipe, random);
    kg_scene scene = story.steady;
    float skipped = kg_random_chance(random, 0.1f) ? 0.25f : 0;
    move(takes, &story, -1, &scene, random);
    for (int tick = 0; take->length < KG_TAKE_FRAMES; tick++) {
        move(takes, &story, tick, &scene, random);
        if (kg_random_chance(random, skipped))
            continue;
        kg_plane picture = kg_observed_picture(&take->frames[take->length]);
        if (!kg_scene_render(&scene, random, &picture))
            return false;
        take->times[take->length++] = tick;
    }
    return true;
}

kg_status kg_takes_render(kg_takes *takes, const kg_plane *textures, int texture_count, int count) {
    for (int i = 0; i < count && takes->count < takes->capacity; i++) {
        kg_status status = kg_takes_progress(takes);
        if (status || kg_training_time_used(takes->training) > KG_GATHERING_SHARE)
            return status;
        kg_scene_recipe recipe = {.width = takes->width,
                                  .height = takes->height,
                                  .objects = 1 + kg_random_below(&takes->random, 5),
                                  .speed = kg_random_scale(&takes->random, 1, 18),
                                  .supple = kg_random_chance(&takes->random, 0.4f),
                                  .textures = textures,
                                  .texture_count = texture_count};
        kg_take *take = &takes->takes[takes->count++];
        take->source = "rendered scenes";
        take->held_back = i % KG_HELD_BACK_EVERY == KG_HELD_BACK_EVERY - 1;
        if (!render_take(takes, &recipe, take))
            return kg_out_of_memory(takes->training->log);
    }
    return KG_OK;
}
