#include "pipeline/training/velocity/calibration.h"

#include "config/presets.h"
#include "models/core/logistic.h"
#include "pipeline/api/image_flow.h"
#include "pipeline/training/velocity/pairs.h"

enum { WIDTH = 384, HEIGHT = 256, CELLS = WIDTH / KG_CELL * HEIGHT / KG_CELL };

static const float LEAST_CONTRAST = 6;

typedef struct {
    float *features; // [count][KG_CONFIDENCE_FEATURES]
    uint8_t *right;
    int count, capacity;
} examples;

// Against the cell's mean motion, so one that holds two motions is seldom right.
static bool is_right(const kg_scene *scene, const kg_field *field, int cell) {
    const float places[] = {0.83f, 3.5f, 6.17f};
    int left = cell % field->columns * KG_CELL, top = cell / field->columns * KG_CELL;
    float u = 0, v = 0;
    for (int i = 0; i < 9; i++) {
        float du = 0, dv = 0;
        kg_scene_motion(scene, left + places[i % 3], top + places[i / 3], &du, &dv);
        u += du / 9;
        v += dv / 9;
    }
    return hypotf(field->u[cell] + u, field->v[cell] + v) <= 1;
}

static void collect(examples *all, kg_velocity *velocity, const kg_rendered_pair *pair,
                    const kg_field *field) {
    if (all->count + CELLS > all->capacity)
        return;
    kg_velocity_estimate(velocity, &pair->now, &pair->before);
    int count = 0;
    for (int sign = 0; sign < KG_CONFIDENCE_FEATURES; sign++) {
        kg_velocity_confidence_feature(velocity, sign, field);
        count = all->count;
        for (int cell = 0; cell < CELLS; cell++) {
            if (field->contrast[cell] < LEAST_CONTRAST)
                continue;
            if (sign == 0)
                all->right[count] = is_right(&pair->scene, field, cell);
            all->features[(size_t)count++ * KG_CONFIDENCE_FEATURES + sign] =
                field->confidence[cell];
        }
    }
    all->count = count;
}

static bool add_scene(examples all[KG_FINENESSES], const kg_velocity_model *model,
                      const kg_scene_recipe *look, kg_compute compute, kg_random *random) {
    kg_arena arena = {0};
    kg_field field = kg_field_alloc(&arena, WIDTH, HEIGHT);
    kg_rendered_pair pair;
    bool done = kg_rendered_pair_make(&pair, look, compute.cpu, random, &arena);
    for (const char *const *preset = kg_preset_names; done && *preset; preset++) {
        kg_velocity_setup setup = {0};
        done = !kg_velocity_preset(&setup, *preset, &arena, NULL);
        kg_velocity *velocity =
            done ? kg_velocity_alloc(&arena, model, &setup.settings, WIDTH, HEIGHT, compute) : NULL;
        done = done && !arena.failed;
        if (done)
            collect(&all[kg_fineness_of(&setup.settings)], velocity, &pair, &field);
    }
    kg_arena_free(&arena);
    return done;
}

kg_status kg_calibrate(kg_training *training, kg_velocity_model *model, const kg_plane *photos,
                       int photo_count, int scenes, kg_random *random) {
    examples all[KG_FINENESSES];
    size_t most = (size_t)scenes * CELLS;
    for (int i = 0; i < KG_FINENESSES; i++)
        all[i] = (examples){kg_arena_floats(&training->arena, most * KG_CONFIDENCE_FEATURES),
                            kg_arena_alloc(&training->arena, most, 1), 0, (int)most};
    if (training->arena.failed || model->arena.failed)
        return kg_out_of_memory(training->log);
    double from = training->done;
    for (int i = 0; i < scenes && (i < 3 || kg_training_time_used(training) < 0.98); i++) {
        kg_scene_recipe look = {.width = WIDTH,
                                .height = HEIGHT,
                                .objects = 4 + kg_random_below(random, KG_SCENE_LAYERS),
                                .speed = kg_random_scale(random, 3, 100),
                                .supple = kg_random_chance(random, 0.7f),
                                .textures = photos,
                                .texture_count = photo_count};
        if (!add_scene(all, model, &look, training->request->compute, random))
            return kg_out_of_memory(training->log);
        if (kg_training_progress(training, from + (1 - from) * i / scenes, NAN))
            return KG_INTERRUPTED;
    }
    for (int i = 0; i < KG_FINENESSES; i++) {
        kg_logistic fit = kg_logistic_fit(&training->arena, all[i].features, all[i].right,
                                          all[i].count, KG_CONFIDENCE_FEATURES, 2);
        if (training->arena.failed)
            return kg_out_of_memory(training->log);
        kg_logistic_log_odds(&fit, KG_CONFIDENCE_CONSTANT, model->confidence[i]);
    }
    return KG_OK;
}
