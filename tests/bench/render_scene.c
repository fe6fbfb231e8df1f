// Renders a seeded scene for answers.py: grey frames to a file, and a JSON line of truth for each.
//
//     bench_render_scene camera|passages|walkers SEED FRAMES WIDTH HEIGHT OUTPUT.gray
#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXTURE_SIDE = 768, RATE = 25, MOVERS = 4, WALKERS = 4 };

// The nuisances of a passage scene are the low bits of its seed.
enum { SHAKE = 1, FLICKER = 2, SWITCHES = 4, HEAVY_NOISE = 8 };

typedef struct {
    int id, rests; // The frame at which it stops for a second.
    float complex place, velocity;
    float size, stride;
} walker;

typedef struct {
    kg_scene scene;
    kg_random random;
    kg_plane texture;
    int seed, frame;
    float width, height;
    float complex velocities[MOVERS + 1];
    float complex place; // Of the passer, on the background.
    int passage;
    int enters,
        switches; // The frames at which the passer next comes or goes, and the light changes.
    float light;
    walker walkers[WALKERS];
} world;

static float between(world *now, float low, float high) {
    return kg_random_between(&now->random, low, high);
}

static kg_layer dressed(world *now, kg_outline shape, float half_width, float half_height) {
    return (kg_layer){
        .texture = now->texture,
        .texture_x = between(now, 0, TEXTURE_SIDE),
        .texture_y = between(now, 0, TEXTURE_SIDE),
        .texels = between(now, 1, 2),
        .contrast = between(now, 0.4f, 1),
        .shape = shape,
        .half_width = half_width,
        .half_height = half_height,
        .pose = {(now->width - 1) / 2, (now->height - 1) / 2, between(now, -3, 3), 1}};
}

// Four boxes of 7.5% each. With an odd seed they all go one way, like one large mover.
static void add_movers(world *now) {
    float side = sqrtf(0.3f / MOVERS) / 2;
    for (int i = 1; i <= MOVERS; i++) {
        kg_layer *mover = &now->scene.layers[now->scene.layer_count++];
        *mover = dressed(now, KG_SHAPE_BOX, side * now->width, side * now->height);
        mover->pose = (kg_pose){now->width * (i % 2 ? 0.3f : 0.7f),
                                now->height * (i > 2 ? 0.28f : 0.72f), .zoom = 1};
        now->velocities[i] = now->seed % 2 && i > 1
                                 ? now->velocities[1]
                                 : between(now, 0.5f, 4) * cexpf(I * between(now, 0, 7));
    }
}

static void move_camera(world *now) {
    if (!now->frame) {
        add_movers(now);
        now->velocities[0] = between(now, 0, 8) * cexpf(I * between(now, 0, 7));
    }
    for (int i = 0; i <= MOVERS; i++) {
        kg_layer *layer = &now->scene.layers[i];
        layer->previous = layer->pose;
        layer->pose.x += crealf(now->velocities[i]) + (i ? 0 : between(now, -1, 1));
        layer->pose.y += cimagf(now->velocities[i]) + (i ? 0 : between(now, -1, 1));
    }
    kg_pose *pose = &now->scene.layers[0].pose, *before = &now->scene.layers[0].previous;
    float turn = between(now, -0.008f, 0.008f), zoom = between(now, 0.995f, 1.005f);
    pose->angle += turn;
    pose->zoom *= zoom;
    float complex centre = (now->width - 1) / 2 + I * (now->height - 1) / 2;
    float complex shift = pose->x + I * pose->y - centre +
                          zoom * cexpf(I * turn) * (centre - before->x - I * before->y);
    printf("{\"dx\": %f, \"dy\": %f, \"rotation\": %f, \"zoom\": %.8f}\n", crealf(shift),
           cimagf(shift), turn * 180 / M_PI, zoom);
}

// From 10 to 70 pixels across, faint or plain, at 1.5 to 8 pixels a frame, through the middle.
static void start_passage(world *now) {
    float half = 5 * powf(7, between(now, 0, 1));
    kg_layer *passer = &now->scene.layers[1];
    *passer = dressed(now, now->passage++ % 2 ? KG_SHAPE_BOX : KG_SHAPE_ELLIPSE, half,
                      half * between(now, 0.6f, 1));
    passer->contrast = between(now, 0.15f, 1);
    passer->brightness = between(now, -50, 50);
    float complex heading = cexpf(I * between(now, 0, 7));
    now->velocities[1] = 1.5f * powf(8 / 1.5f, between(now, 0, 1)) * heading;
    float to_edge = fminf((now->width / 2 + half) / fabsf(crealf(heading)),
                          (now->height / 2 + half) / fabsf(cimagf(heading)));
    now->place = -heading * to_edge;
    now->enters = now->frame + (int)(2 * to_edge / cabsf(now->velocities[1]));
    now->scene.layer_count = 2;
}

static void change_light(world *now) {
    if (now->seed & SWITCHES && now->frame == now->switches) {
        now->light = now->light < 1 ? 1 : between(now, 0.45f, 0.75f);
        now->switches += (int)between(now, 3 * RATE, 7 * RATE);
    }
    now->scene.gain =
        now->light * (now->seed & FLICKER ? 1 + 0.06f * sinf(1.9f * (float)now->frame) : 1);
}

// Passages take turns with 3 to 4 quiet seconds.
static void move_passer(world *now) {
    kg_layer *layers = now->scene.layers;
    if (now->frame == now->enters && now->scene.layer_count == 1) {
        start_passage(now);
    } else if (now->frame == now->enters) {
        now->scene.layer_count = 1;
        now->enters += (int)between(now, 3 * RATE, 4 * RATE);
    }
    change_light(now);
    float shake = now->seed & SHAKE ? 2.5f : 0, phase = (float)now->frame;
    float complex centre = now->width / 2 + shake * sinf(0.83f * phase) +
                           I * (now->height / 2 + shake * sinf(1.21f * phase));
    now->place += now->velocities[1];
    for (int i = 0; i < 2; i++) {
        layers[i].previous = layers[i].pose;
        layers[i].pose.x = crealf(centre + i * now->place);
        layers[i].pose.y = cimagf(centre + i * now->place);
    }
    layers[0].pose.angle = 0.001f * shake * sinf(0.57f * phase);
    printf("{\"passage\": %d, \"x\": %f, \"y\": %f, \"radius\": %f}\n",
           now->scene.layer_count == 2 ? now->passage : 0, layers[1].pose.x, layers[1].pose.y,
           layers[1].half_width);
}

// A body and two legs. It starts out of sight, and half of them stop on the way.
static void start_walker(world *now, walker *person, kg_layer *parts) {
    float way = between(now, -1, 1) < 0 ? -1 : 1, size = between(now, 9, 16),
          speed = between(now, 1.5f, 4);
    *person = (walker){++now->passage,
                       now->frame + (int)between(now, 40, 300),
                       now->width / 2 - way * (now->width / 2 + between(now, 30, 250)) +
                           I * now->height * between(now, 0.2f, 0.7f),
                       speed * (way + I * between(now, -0.12f, 0.12f)),
                       size,
                       0};
    for (int i = 0; i < 3; i++) {
        parts[i] = dressed(now, KG_SHAPE_ELLIPSE, i < 2 ? 0.4f * size : size,
                           (i < 2 ? 1.3f : 1.8f) * size);
        parts[i].brightness = between(now, -60, 40);
        parts[i].pose.angle = 0;
    }
}

static void walk(world *now, walker *person, kg_layer *parts) {
    float pace = kg_clampf(fabsf((float)(now->frame - person->rests)) / 6 - 2, 0, 1);
    person->place += pace * person->velocity;
    person->stride += pace * cabsf(person->velocity) / (1.3f * person->size);
    for (int i = 0; i < 3; i++) {
        float swing = i < 2 ? (i ? 0.5f : -0.5f) * sinf(person->stride) : 0;
        float complex centre =
            person->place + (i < 2 ? I * person->size * (1.4f + 1.2f * cexpf(I * swing)) : 0);
        parts[i].previous = parts[i].pose;
        parts[i].pose = (kg_pose){crealf(centre), cimagf(centre), swing, .zoom = 1};
    }
}

// People walk both ways past each other, and behind a pillar a quarter of the way across.
static void move_walkers(world *now) {
    kg_layer *layers = now->scene.layers;
    if (!now->frame) {
        now->scene.layer_count = 2 + 3 * WALKERS;
        layers[1 + 3 * WALKERS] = dressed(now, KG_SHAPE_BOX, 22, now->height);
        layers[1 + 3 * WALKERS].pose = (kg_pose){now->width / 4, now->height / 2, .zoom = 1};
    }
    printf("{\"walkers\": [");
    for (int i = 0; i < WALKERS; i++) {
        walker *person = &now->walkers[i];
        float beyond =
            (crealf(person->place) - now->width / 2) * copysignf(1, crealf(person->velocity));
        if (!person->id || beyond > now->width / 2 + 30)
            start_walker(now, person, &layers[1 + 3 * i]);
        walk(now, person, &layers[1 + 3 * i]);
        printf("%s[%d, %f, %f, %f]", i ? ", " : "", person->id, crealf(person->place),
               cimagf(person->place), person->size);
    }
    printf("]}\n");
}

typedef void director(world *now);

static director *director_named(const char *name) {
    return !strcmp(name, "camera")    ? move_camera
           : !strcmp(name, "walkers") ? move_walkers
                                      : move_passer;
}

static bool render(world *now, director *move, int frames, const kg_plane *frame, FILE *file) {
    kg_scene_paint_texture(&now->texture, &now->random);
    now->scene = (kg_scene){.layer_count = 1,
                            .layers = {dressed(now, KG_SHAPE_EVERYWHERE, 0, 0)},
                            .gain = 1,
                            .noise = move == move_passer && now->seed & HEAVY_NOISE ? 7 : 2};
    for (; now->frame < frames; now->frame++) {
        move(now);
        if (!kg_scene_render(&now->scene, &now->random, frame))
            return false;
        for (int y = 0; y < frame->height; y++)
            if (fwrite(kg_plane_row(frame, y), frame->width, 1, file) != 1)
                return false;
    }
    return true;
}

int main(int count, char **arguments) {
    if (count != 7) {
        fprintf(stderr, "usage: %s camera|passages|walkers SEED FRAMES WIDTH HEIGHT OUTPUT.gray\n",
                arguments[0]);
        return 2;
    }
    int numbers[4];
    for (int i = 0; i < 4; i++)
        numbers[i] = (int)strtol(arguments[i + 2], NULL, 10);
    kg_arena arena = {0};
    kg_plane frame = kg_plane_alloc(&arena, numbers[2], numbers[3], 0);
    world now = {.random = {(uint64_t)numbers[0]},
                 .texture = kg_plane_alloc(&arena, TEXTURE_SIDE, TEXTURE_SIDE, 0),
                 .seed = numbers[0],
                 .width = (float)frame.width,
                 .height = (float)frame.height,
                 .enters = 3 * RATE,
                 .switches = 2 * RATE,
                 .light = 1};
    FILE *file = fopen(arguments[6], "wb");
    bool done = file && !arena.failed &&
                render(&now, director_named(arguments[1]), numbers[1], &frame, file);
    kg_arena_free(&arena);
    return (file && fclose(file)) || !done;
}
