// A road with a lane each way and a verge, on which one vehicle may break the custom.
#pragma once

#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

#include <stdio.h>

enum { TRAFFIC_WIDTH = 256, TRAFFIC_HEIGHT = 176, LANES = 2, CARS_A_LANE = 3 };

typedef enum { NO_INTRUDER, WRONG_WAY, WRONG_PLACE, TOO_FAST } intruder;

static const float LANE_Y[LANES] = {40, 84}, VERGE_Y = 136, CAR_SPEED = 4, OFF_STAGE = 24;

// `age` frames after it came into view.
static inline kg_pose intruder_pose(intruder kind, int age) {
    float x = (float)age * CAR_SPEED * (kind == TOO_FAST ? 2.5f : 1) - OFF_STAGE / 2;
    return (kg_pose){
        .x = x, .y = kind == WRONG_PLACE ? VERGE_Y : LANE_Y[kind == WRONG_WAY], .zoom = 1};
}

// The first lane goes right and the second left. A car that leaves comes round again.
static inline kg_pose car_pose(int lane, float start, float speed, int frame) {
    float along = fmodf(start + speed * (float)frame, TRAFFIC_WIDTH + 2 * OFF_STAGE) - OFF_STAGE;
    return (kg_pose){.x = lane ? TRAFFIC_WIDTH - along : along, .y = LANE_Y[lane], .zoom = 1};
}

static inline kg_layer traffic_layer(const kg_plane *texture, bool is_car, kg_random *random) {
    return (kg_layer){.texture = *texture,
                      .texture_x = kg_random_between(random, 0, (float)texture->width),
                      .texture_y = kg_random_between(random, 0, (float)texture->height),
                      .texels = 1.5f,
                      .contrast = is_car ? 0.9f : 0.4f,
                      .shape = is_car ? KG_SHAPE_BOX : KG_SHAPE_EVERYWHERE,
                      .half_width = kg_random_between(random, 14, 20),
                      .half_height = kg_random_between(random, 10, 13),
                      .pose = {.zoom = 1}};
}

// Writes grey Y4M. The intruder comes into view at frame `moment`. False if that fails.
static inline bool render_traffic(FILE *file, intruder kind, uint64_t seed, int moment,
                                  int frames) {
    enum { TEXTURE = 256, CARS = LANES * CARS_A_LANE };
    static uint8_t texels[TEXTURE * TEXTURE], pixels[TRAFFIC_WIDTH * TRAFFIC_HEIGHT];
    kg_plane texture = {texels, TEXTURE, TEXTURE, TEXTURE};
    kg_plane picture = {pixels, TRAFFIC_WIDTH, TRAFFIC_WIDTH, TRAFFIC_HEIGHT};
    kg_random random = {seed};
    kg_scene_paint_texture(&texture, &random);
    kg_scene scene = {.layer_count = 1 + CARS + (kind != NO_INTRUDER), .gain = 1, .noise = 1};
    float speeds[CARS];
    for (int i = 0; i < CARS + 2; i++)
        scene.layers[i] = traffic_layer(&texture, i > 0, &random);
    for (int i = 0; i < CARS; i++)
        speeds[i] = CAR_SPEED * kg_random_between(&random, 0.93f, 1.07f);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n", TRAFFIC_WIDTH,
            TRAFFIC_HEIGHT);
    for (int frame = 0; frame < frames; frame++) {
        for (int i = 0; i < CARS; i++)
            scene.layers[1 + i].pose = car_pose(i % LANES, 50 * (float)i, speeds[i], frame);
        scene.layers[1 + CARS].pose = intruder_pose(kind, frame - moment);
        if (!kg_scene_render(&scene, &random, &picture))
            return false;
        fputs("FRAME\n", file);
        fwrite(pixels, 1, sizeof pixels, file);
    }
    return fflush(file) == 0;
}
