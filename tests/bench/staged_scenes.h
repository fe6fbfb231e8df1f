// Rendered scenes with known accelerations and planted surprises, for tests and benchmarks.
// Their textures are painted, so the built-in models have seen none of them.
#pragma once

#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

typedef enum { STEADY, STOP, TURN, COLLISION, APPEARANCE, ACCELERATING } staging;

enum { MOVERS = 4, HERO = MOVERS, PARTNER = MOVERS - 1 };

typedef struct {
    float x, y, u, v, du, dv; // Place at frame `moment`, velocity, and acceleration.
} course;

typedef struct {
    staging kind;
    int moment; // The last frame before the surprise.
    kg_scene scene;
    course before[1 + MOVERS], after[1 + MOVERS]; // Layer 0 is the background.
    kg_random random;
} staged_scene;

static inline course heading_from(kg_random *random, float x, float y, float speed) {
    float heading = kg_random_between(random, 0, 2 * (float)M_PI);
    return (course){x, y, speed * cosf(heading), speed * sinf(heading), 0, 0};
}

static inline void cast_layer(staged_scene *play, int index, const kg_plane *texture, float size) {
    kg_random *random = &play->random;
    kg_layer *layer = &play->scene.layers[index];
    layer->texture = *texture;
    layer->texture_x = kg_random_between(random, 0, (float)texture->width);
    layer->texture_y = kg_random_between(random, 0, (float)texture->height);
    layer->texels = kg_random_between(random, 0.7f, 1.5f);
    layer->contrast = kg_random_between(random, 0.4f, 1);
    layer->brightness = index ? kg_random_between(random, -35, 35) : 0;
    layer->shape = !index ? KG_SHAPE_EVERYWHERE : index % 2 ? KG_SHAPE_BOX : KG_SHAPE_ELLIPSE;
    layer->half_width = size * kg_random_between(random, 0.06f, 0.14f);
    layer->half_height = size * kg_random_between(random, 0.06f, 0.14f);
}

static inline void plant(staged_scene *play) {
    course *hero = &play->after[HERO], was = *hero;
    if (play->kind == STOP) {
        hero->u = play->after[0].u;
        hero->v = play->after[0].v;
    } else if (play->kind == TURN) {
        float angle = kg_random_between(&play->random, 1, 2 * (float)M_PI - 1);
        hero->u = was.u * cosf(angle) - was.v * sinf(angle);
        hero->v = was.u * sinf(angle) + was.v * cosf(angle);
    } else if (play->kind == COLLISION) {
        const kg_layer *layers = play->scene.layers;
        float gap = (layers[HERO].half_width + layers[PARTNER].half_width) / hypotf(was.u, was.v);
        course partner = {was.x + gap * was.u, was.y + gap * was.v, -was.u, -was.v, 0, 0};
        play->before[PARTNER] = partner;
        play->after[PARTNER] = (course){partner.x, partner.y, was.u, was.v, 0, 0};
        *hero = (course){was.x, was.y, -was.u, -was.v, 0, 0};
    } else if (play->kind == APPEARANCE) {
        play->before[HERO] = (course){.x = -1e4f};
    }
}

// Movers cross each other and the frame's edges at up to 12 pixels a frame. The camera pans in half
// of the scenes. Accelerations are of 0.2 to 1 pixel a frame a frame.
static inline staged_scene stage_scene(staging kind, uint64_t seed, const kg_plane *texture,
                                       int width, int height, int moment) {
    staged_scene play = {.kind = kind,
                         .moment = moment,
                         .scene = {.layer_count = 1 + MOVERS, .gain = 1, .noise = 1},
                         .random = {seed}};
    kg_random *random = &play.random;
    bool panning = kg_random_below(random, 2);
    for (int i = 0; i <= MOVERS; i++) {
        cast_layer(&play, i, texture, (float)height);
        float speed = i ? kg_random_between(random, i == HERO ? 3 : 1, 12)
                        : (float)panning * kg_random_between(random, 0.5f, 3);
        float edge = i == HERO ? 0.25f : 0;
        float x = (float)width * kg_random_between(random, edge, 1 - edge);
        float y = (float)height * kg_random_between(random, edge, 1 - edge);
        play.before[i] = heading_from(random, x, y, kind == ACCELERATING ? speed / 2 : speed);
        if (kind == ACCELERATING && (i || panning)) {
            course push = heading_from(random, 0, 0, kg_random_between(random, 0.2f, 1));
            play.before[i].du = push.u;
            play.before[i].dv = push.v;
        }
        play.after[i] = play.before[i];
    }
    plant(&play);
    return play;
}

static inline kg_pose pose_at(const staged_scene *play, int layer, int frame) {
    course path = frame > play->moment ? play->after[layer] : play->before[layer];
    float t = (float)(frame - play->moment);
    return (kg_pose){.x = path.x + t * (path.u + t * path.du / 2),
                     .y = path.y + t * (path.v + t * path.dv / 2),
                     .zoom = 1};
}

static inline bool render_staged(staged_scene *play, int frame, const kg_plane *picture) {
    for (int i = 0; i < play->scene.layer_count; i++) {
        play->scene.layers[i].previous = pose_at(play, i, frame - 1);
        play->scene.layers[i].pose = pose_at(play, i, frame);
    }
    return kg_scene_render(&play->scene, &play->random, picture);
}
