#include "pipeline/training/takes.h"

#include "models/velocity/motion.h"
#include "pipeline/image_flow.h"

kg_status kg_takes_reserve(kg_takes *takes) {
    kg_arena *arena = &takes->training->arena;
    takes->takes = kg_arena_alloc(arena, takes->capacity, sizeof(kg_take));
    for (int i = 0; i < takes->capacity && !arena->failed; i++)
        for (int frame = 0; frame < KG_TAKE_FRAMES; frame++)
            takes->takes[i].frames[frame] =
                kg_observation_alloc(arena, takes->width, takes->height);
    return arena->failed ? kg_out_of_memory(takes->training->log) : KG_OK;
}

kg_status kg_takes_progress(const kg_takes *takes) {
    return kg_training_progress(
        takes->training, KG_GATHERING_SHARE * takes->count / kg_max(takes->capacity, 1), NAN);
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

static void observe_take(observer *eye, kg_take *take) {
    int kept = 0;
    eye->history = (kg_motion_history){0};
    double padding = 0; // The time that duplicates took up.
    for (int frame = 0; frame < take->length; frame++) {
        kg_observation spare = take->frames[kept];
        kg_plane picture = kg_observed_picture(&take->frames[frame]);
        kg_plane_extend(&picture, KG_OBSERVED_MARGIN);
        find_motion(eye, &picture, frame);
        if (eye->motion.step == KG_STEP_DUPLICATE) {
            padding = take->times[frame] - take->times[kept - 1];
            continue;
        }
        take->frames[kept] = take->frames[frame];
        take->frames[frame] = spare;
        take->times[kept] = take->times[frame] - padding;
        kg_observation *now = &take->frames[kept];
        if (eye->motion.step == KG_STEP_MEASURED)
            kg_observe(eye->tracker, now - 1, &eye->motion.field,
                       take->times[kept] - take->times[kept - 1], eye->compute, now);
        else
            kg_observe_start(eye->tracker, now);
        if (kept && now[-1].has_motion && now->has_motion)
            kg_observation_set_pace(now - 1, kg_pace(now - 1, now->interval));
        kept++;
    }
    take->length = kept;
}

static kg_status observe_all(kg_takes *takes, kg_velocity_setup *setup) {
    kg_training *training = takes->training;
    kg_arena *arena = &training->arena;
    int width = takes->width, height = takes->height;
    observer eye = {.compute = {training->request->compute.cpu, NULL},
                    .pyramids = {kg_pyramid_alloc(arena, width, height),
                                 kg_pyramid_alloc(arena, width, height)},
                    .motion.field = kg_field_alloc(arena, width, height),
                    .tracker = kg_tracker_alloc(arena, width, height)};
    eye.velocity =
        kg_velocity_alloc(arena, &setup->weights, &setup->settings, width, height, eye.compute);
    kg_status status = arena->failed ? kg_out_of_memory(training->log) : KG_OK;
    for (int i = 0; i < takes->count && !status; i++) {
        observe_take(&eye, &takes->takes[i]);
        status = kg_takes_progress(takes);
    }
    return status;
}

kg_status kg_takes_observe(kg_takes *takes, const char *velocity_model) {
    kg_training *training = takes->training;
    kg_velocity_setup setup = {0};
    kg_status status = kg_velocity_preset(&setup, "balanced", &training->arena, training->log);
    if (!status)
        status = kg_velocity_model_load(&setup.weights, velocity_model, training->log);
    if (!status)
        status = observe_all(takes, &setup);
    kg_velocity_model_free(&setup.weights);
    return status;
}

bool kg_take_lesson(const kg_take *take, int frame, int horizon, kg_lesson *lesson) {
    if (frame < 1 || frame >= take->length || !take->frames[frame].any_active)
        return false;
    const kg_observation *latest = &take->frames[frame];
    *lesson = (kg_lesson){.earlier = latest - 1, .latest = latest};
    for (int step = 1; step <= horizon && frame + step < take->length; step++) {
        if (!latest[step].has_motion)
            break;
        lesson->targets[lesson->horizon] = &latest[step].luma;
        lesson->paces[lesson->horizon++] = kg_pace(latest, latest[step].interval);
    }
    return lesson->horizon > 0;
}
