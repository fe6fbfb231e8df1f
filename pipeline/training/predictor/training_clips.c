#include "pipeline/training/predictor/training_clips.h"

#include "models/velocity/motion.h"
#include "pipeline/api/image_flow.h"

kg_status kg_training_clips_reserve(kg_training_clips *clips) {
    kg_arena *arena = &clips->training->arena;
    clips->clips = kg_arena_alloc(arena, clips->capacity, sizeof(kg_training_clip));
    for (int i = 0; i < clips->capacity && !arena->failed; i++)
        for (int frame = 0; frame < KG_TRAINING_CLIP_FRAMES; frame++)
            clips->clips[i].frames[frame] =
                kg_observation_alloc(arena, clips->width, clips->height);
    return arena->failed ? kg_out_of_memory(clips->training->log) : KG_OK;
}

kg_status kg_training_clips_progress(const kg_training_clips *clips) {
    return kg_training_progress(
        clips->training, KG_GATHERING_SHARE * clips->count / kg_max(clips->capacity, 1), NAN);
}

typedef struct {
    kg_compute compute;
    kg_velocity *velocity;
    kg_pyramid pyramids[2];
    kg_motion motion;
    kg_motion_history history;
    kg_tracker *tracker;
} observer;

static void find_motion(observer *eye, const kg_plane *picture, int frame) {
    kg_pyramid_build(&eye->pyramids[frame % 2], picture, &eye->compute);
    kg_motion_measure(&eye->motion, eye->velocity, &eye->history, &eye->pyramids[frame % 2],
                      frame ? &eye->pyramids[(frame + 1) % 2] : NULL);
}

static void observe_clip(observer *eye, kg_training_clip *clip) {
    int kept = 0;
    eye->history = (kg_motion_history){0};
    double padding = 0; // The time that duplicates took up.
    for (int frame = 0; frame < clip->length; frame++) {
        kg_observation spare = clip->frames[kept];
        kg_plane picture = kg_observed_picture(&clip->frames[frame]);
        kg_plane_extend(&picture, KG_OBSERVED_MARGIN);
        find_motion(eye, &picture, frame);
        if (eye->motion.transition == KG_TRANSITION_DUPLICATE) {
            padding = clip->times[frame] - clip->times[kept - 1];
            continue;
        }
        clip->frames[kept] = clip->frames[frame];
        clip->frames[frame] = spare;
        clip->times[kept] = clip->times[frame] - padding;
        kg_observation *now = &clip->frames[kept];
        if (eye->motion.transition == KG_TRANSITION_MEASURED)
            kg_observe(eye->tracker, now - 1, &eye->motion.field,
                       clip->times[kept] - clip->times[kept - 1], eye->compute, now);
        else
            kg_observe_start(eye->tracker, now);
        if (kept && now[-1].has_motion && now->has_motion)
            kg_observation_set_pace(now - 1, kg_pace(now - 1, now->interval));
        kept++;
    }
    clip->length = kept;
}

static kg_status observe_all(kg_training_clips *clips, kg_velocity_setup *setup) {
    kg_training *training = clips->training;
    kg_arena *arena = &training->arena;
    int width = clips->width, height = clips->height;
    observer eye = {.compute = {training->request->compute.cpu, NULL},
                    .pyramids = {kg_pyramid_alloc(arena, width, height),
                                 kg_pyramid_alloc(arena, width, height)},
                    .motion.field = kg_field_alloc(arena, width, height),
                    .tracker = kg_tracker_alloc(arena, width, height)};
    eye.velocity =
        kg_velocity_alloc(arena, &setup->weights, &setup->settings, width, height, eye.compute);
    kg_status status = arena->failed ? kg_out_of_memory(training->log) : KG_OK;
    for (int i = 0; i < clips->count && !status; i++) {
        observe_clip(&eye, &clips->clips[i]);
        status = kg_training_clips_progress(clips);
    }
    return status;
}

kg_status kg_training_clips_observe(kg_training_clips *clips, const char *velocity_model) {
    kg_training *training = clips->training;
    kg_velocity_setup setup = {0};
    kg_status status = kg_velocity_preset(&setup, "balanced", &training->arena, training->log);
    if (!status)
        status = kg_velocity_model_load(&setup.weights, velocity_model, training->log);
    if (!status)
        status = observe_all(clips, &setup);
    kg_velocity_model_free(&setup.weights);
    return status;
}

bool kg_training_clip_example(const kg_training_clip *clip, int frame, int horizon,
                              kg_example *example) {
    if (frame < 1 || frame >= clip->length || !clip->frames[frame].any_active)
        return false;
    const kg_observation *latest = &clip->frames[frame];
    *example = (kg_example){.earlier = latest - 1, .latest = latest};
    for (int step = 1; step <= horizon && frame + step < clip->length; step++) {
        if (!latest[step].has_motion)
            break;
        example->targets[example->horizon] = &latest[step].luma;
        example->paces[example->horizon++] = kg_pace(latest, latest[step].interval);
    }
    return example->horizon > 0;
}
