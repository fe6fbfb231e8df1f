#include "pipeline/training/predictor/training_clips.h"

#include "models/velocity/pacing.h"
#include "pipeline/api/image_flow.h"

kg_status kg_training_clips_reserve(kg_training_clips *clips) {
    kg_arena *arena = &clips->training->arena;
    clips->clips = kg_arena_alloc(arena, clips->capacity, sizeof(kg_training_clip));
    for (int i = 0; i < clips->capacity && !arena->failed; i++)
        for (int frame = 0; frame < KG_TRAINING_CLIP_FRAMES; frame++)
            clips->clips[i].frames[frame] =
                kg_observation_alloc(arena, clips->width, clips->height, clips->lags);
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
    kg_observer *observer;
} analysis;

static void find_motion(analysis *self, const kg_plane *picture, int frame) {
    kg_pyramid_build(&self->pyramids[frame % 2], picture, &self->compute);
    kg_motion_measure(&self->motion, self->velocity, &self->history, &self->pyramids[frame % 2],
                      frame ? &self->pyramids[(frame + 1) % 2] : NULL);
}

static void observe_clip(analysis *self, kg_training_clip *clip) {
    int kept = 0;
    self->history = (kg_motion_history){0};
    kg_pacing pacing = {.nominal = clip->length > 1 ? clip->times[1] - clip->times[0] : 1};
    for (int frame = 0; frame < clip->length; frame++) {
        kg_observation spare = clip->frames[kept];
        kg_plane picture = kg_observed_picture(&clip->frames[frame]);
        kg_plane_extend(&picture, KG_OBSERVED_MARGIN);
        find_motion(self, &picture, frame);
        kg_pacing_add(&pacing, &self->motion, &self->history, frame, clip->times[frame]);
        if (self->motion.transition == KG_TRANSITION_DUPLICATE)
            continue;
        clip->frames[kept] = clip->frames[frame];
        clip->frames[frame] = spare;

        kg_observation *now = &clip->frames[kept];
        if (self->motion.transition == KG_TRANSITION_MEASURED)
            kg_observe(self->observer, now - 1, &self->motion.field, self->motion.interval,
                       self->compute, now);
        else
            kg_observe_start(self->observer, now);
        if (kept && now[-1].has_motion && now->has_motion)
            kg_observation_set_time_scale(now - 1, kg_time_scale(now - 1, now->interval));
        kept++;
    }
    clip->length = kept;
}

static kg_status observe_all(kg_training_clips *clips, kg_velocity_setup *setup) {
    kg_training *training = clips->training;
    kg_arena *arena = &training->arena;
    int width = clips->width, height = clips->height;
    analysis self = {.compute = {training->request->compute.cpu, NULL},
                     .pyramids = {kg_pyramid_alloc(arena, width, height),
                                  kg_pyramid_alloc(arena, width, height)},
                     .motion.field = kg_field_alloc(arena, width, height),
                     .observer = kg_observer_alloc(arena, width, height, clips->lags)};
    self.velocity =
        kg_velocity_alloc(arena, &setup->weights, &setup->settings, width, height, self.compute);
    kg_status status = arena->failed ? kg_out_of_memory(training->log) : KG_OK;
    for (int i = 0; i < clips->count && !status; i++) {
        observe_clip(&self, &clips->clips[i]);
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
        example->time_scales[example->horizon++] = kg_time_scale(latest, latest[step].interval);
    }
    return example->horizon > 0;
}
