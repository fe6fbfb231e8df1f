// Clips of layered scenes whose layers and camera accelerate, and of two scenes at once.
#include "pipeline/training/predictor/training_clips.h"
#include "pipeline/training/scenes/scene_geometry.h"
#include "pipeline/training/scenes/wander.h"

static const double TICKS_A_SECOND = 25;

typedef struct {
    kg_scene steady; // Its layers' last step repeats for ever.
    kg_wander camera, layers[KG_SCENE_LAYERS];
    float fading, jump; // Of the light: each tick, and once.
    int jump_tick;
} animation;

static void calm_strain(kg_layer *layer, float share) {
    kg_pose *was = &layer->previous;
    was->angle += (1 - share) * (layer->pose.angle - was->angle);
    was->zoom += (1 - share) * (layer->pose.zoom - was->zoom);
    was->shear += (1 - share) * (layer->pose.shear - was->shear);
    was->ripple += (1 - share) * (layer->pose.ripple - was->ripple);
}

static animation compose(const kg_training_clips *clips, const kg_scene_recipe *recipe,
                         float strongest_force, kg_random *random) {
    animation made = {.steady = kg_scene_compose(recipe, random)};
    bool fixed_camera = kg_random_chance(random, 0.3f);
    float force = kg_random_scale(random, strongest_force / 80, strongest_force);
    if (fixed_camera)
        made.steady.layers[0].previous = made.steady.layers[0].pose;
    bool shaken = !fixed_camera && kg_random_chance(random, 0.8f);
    made.camera = kg_wander_start(random, shaken ? force : 0, (float)clips->width);
    for (int i = 0; i < made.steady.layer_count; i++) {
        calm_strain(&made.steady.layers[i], kg_random_between(random, 0, 0.4f));
        bool pushed = i && kg_random_chance(random, 0.75f);
        made.layers[i] =
            kg_wander_start(random, pushed ? force * kg_random_scale(random, 0.2f, 1) : 0,
                            (float)clips->height / 4);
    }
    // Video codecs remove most of a camera's noise.
    made.steady.noise *= kg_random_scale(random, 0.1f, 0.8f);
    made.fading = kg_random_chance(random, 0.15f) ? kg_random_between(random, -0.02f, 0.02f) : 0;
    made.jump = kg_random_chance(random, 0.25f) ? kg_random_between(random, -0.3f, 0.3f) : 0;
    made.jump_tick = kg_random_below(random, KG_TRAINING_CLIP_FRAMES);
    return made;
}

static void move(const kg_training_clips *clips, animation *script, int tick, kg_scene *scene,
                 kg_random *random) {
    kg_wander_step(&script->camera, random);
    for (int i = 0; i < scene->layer_count; i++) {
        const kg_layer *steady = &script->steady.layers[i];
        kg_pose pose = kg_pose_between(&steady->previous, &steady->pose,
                                       (float)tick - KG_TRAINING_CLIP_FRAMES / 2.0f);
        kg_wander_step(&script->layers[i], random);
        pose = kg_wander_apply(&script->layers[i], pose, pose.x, pose.y);
        scene->layers[i].previous = scene->layers[i].pose;
        scene->layers[i].pose = kg_wander_apply(&script->camera, pose, (float)clips->width / 2,
                                                (float)clips->height / 2);
    }
    scene->gain = 1 + script->fading * ((float)tick - KG_TRAINING_CLIP_FRAMES / 2.0f) +
                  (tick > script->jump_tick ? script->jump : 0);
}

static bool render_clip(kg_training_clips *clips, const kg_scene_recipe *recipe,
                        kg_training_clip *clip) {
    kg_random *random = &clips->random;
    animation script = compose(clips, recipe, 4, random);
    kg_scene scene = script.steady;
    float skipped = kg_random_chance(random, 0.1f) ? 0.25f : 0;
    move(clips, &script, -1, &scene, random);
    for (int tick = 0; clip->length < KG_TRAINING_CLIP_FRAMES; tick++) {
        move(clips, &script, tick, &scene, random);
        if (kg_random_chance(random, skipped))
            continue;
        kg_plane picture = kg_observed_picture(&clip->frames[clip->length]);
        if (!kg_scene_render(&scene, random, &picture))
            return false;
        clip->times[clip->length++] = tick / TICKS_A_SECOND;
    }
    return true;
}

// As through glass, or during a dissolve, or as a shadow that darkens what it lies on.
static void superimpose(const kg_plane *picture, const kg_plane *other, float share, bool shadow) {
    for (int y = 0; y < picture->height; y++) {
        uint8_t *row = kg_plane_row(picture, y);
        const uint8_t *over = kg_plane_row(other, y);
        for (int x = 0; x < picture->width; x++) {
            float mixed = shadow ? (float)(row[x] * over[x]) / 255 : over[x];
            row[x] = (uint8_t)(row[x] + share * (mixed - row[x]) + 0.5f);
        }
    }
}

static bool render_transparent_clip(kg_training_clips *clips, kg_scene_recipe recipe,
                                    kg_training_clip *clip) {
    kg_random *random = &clips->random;
    kg_arena arena = {0};
    kg_plane other = kg_plane_alloc(&arena, clips->width, clips->height, 0);
    recipe.objects = 0;
    recipe.speed = kg_random_between(random, 2, 6);
    recipe.clean = kg_random_chance(random, 0.7f);
    animation scripts[] = {compose(clips, &recipe, 0.3f, random),
                           compose(clips, &recipe, 0.3f, random)};
    kg_scene scenes[] = {scripts[0].steady, scripts[1].steady};
    bool shadow = kg_random_chance(random, 0.2f), done = !arena.failed;
    float share = kg_random_between(random, 0.2f, shadow ? 0.7f : 0.6f);
    float dissolving =
        kg_random_chance(random, 0.3f) ? kg_random_between(random, -0.025f, 0.025f) : 0;
    for (int tick = -1; tick < KG_TRAINING_CLIP_FRAMES && done; tick++) {
        for (int i = 0; i < KG_COUNT(scenes); i++)
            move(clips, &scripts[i], tick, &scenes[i], random);
        if (tick < 0)
            continue;
        kg_plane picture = kg_observed_picture(&clip->frames[tick]);
        done = kg_scene_render(&scenes[0], random, &picture) &&
               kg_scene_render(&scenes[1], random, &other);
        superimpose(&picture, &other,
                    share + dissolving * ((float)tick - KG_TRAINING_CLIP_FRAMES / 2.0f), shadow);
        clip->times[clip->length++] = tick / TICKS_A_SECOND;
    }
    kg_arena_free(&arena);
    return done;
}

kg_status kg_training_clips_render(kg_training_clips *clips, const kg_plane *textures,
                                   int texture_count, int count, bool transparent) {
    for (int i = 0; i < count && clips->count < clips->capacity; i++) {
        kg_status status = kg_training_clips_progress(clips);
        if (status || kg_training_time_used(clips->training) > KG_GATHERING_SHARE)
            return status;
        kg_scene_recipe recipe = {.width = clips->width,
                                  .height = clips->height,
                                  .objects = 1 + kg_random_below(&clips->random, 5),
                                  .speed = kg_random_scale(&clips->random, 1, 18),
                                  .supple = kg_random_chance(&clips->random, 0.4f),
                                  .textures = textures,
                                  .texture_count = texture_count};
        kg_training_clip *clip = &clips->clips[clips->count++];
        clip->source = "rendered scenes";
        clip->held_back = i % KG_HELD_BACK_EVERY == KG_HELD_BACK_EVERY - 1;
        if (!(transparent ? render_transparent_clip(clips, recipe, clip)
                          : render_clip(clips, &recipe, clip)))
            return kg_out_of_memory(clips->training->log);
    }
    return KG_OK;
}
