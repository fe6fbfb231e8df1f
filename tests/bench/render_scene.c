// Renders a seeded scene for answers.py: grey frames to a file, and a JSON line of truth for each.
//
//     bench_render_scene camera|passages SEED FRAMES WIDTH HEIGHT OUTPUT.gray
#include "common/numbers.h"
#include "pipeline/training/scene.h"

#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXTURE_SIDE = 768, RATE = 25, MOVERS = 4 };

// The nuisances of a passage scene are the low bits of its seed.
enum { SHAKE = 1, FLICKER = 2, SWITCHES = 4, HEAVY_NOISE = 8 };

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

static bool render(world *now, bool camera, int frames, const kg_plane *frame, FILE *file) {
    kg_scene_paint_texture(&now->texture, &now->random);
    now->scene = (kg_scene){.layer_count = 1,
                            .layers = {dressed(now, KG_SHAPE_EVERYWHERE, 0, 0)},
                            .gain = 1,
                            .noise = !camera && now->seed & HEAVY_NOISE ? 7 : 2};
    for (; now->frame < frames; now->frame++) {
        (camera ? move_camera : move_passer)(now);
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
        fprintf(stderr, "usage: %s camera|passages SEED FRAMES WIDTH HEIGHT OUTPUT.gray\n",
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
                render(&now, !strcmp(arguments[1], "camera"), numbers[1], &frame, file);
    kg_arena_free(&arena);
    return (file && fclose(file)) || !done;
}
