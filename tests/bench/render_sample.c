// Renders the grey frames of samples/rendered.mp4 to standard output. samples/README.md has the
// whole command, and the motion that is set here.
#include "common/numbers.h"
#include "pipeline/training/scenes/scene.h"

#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 360, FRAMES = 100, TEXTURE_SIDE = 1024 };

static const struct {
    kg_outline shape;
    float half_width, half_height, brightness, x, y, u, v, turn;
} LAYERS[] = {
    {KG_SHAPE_EVERYWHERE, 0, 0, -35, 320, 180, -1, 0, 0},
    {KG_SHAPE_BOX, 55, 35, 50, 70, 105, 4.5f, 0, 0},
    {KG_SHAPE_ELLIPSE, 40, 40, 60, 570, 310, -3, -1.25f, 0},
    {KG_SHAPE_ELLIPSE, 60, 60, 40, 130, 250, 0, 0, 0.04f},
};

int main(void) {
    kg_arena arena = {0};
    kg_random random = {1};
    kg_plane texture = kg_plane_alloc(&arena, TEXTURE_SIDE, TEXTURE_SIDE, 0);
    kg_plane frame = {kg_arena_alloc(&arena, HEIGHT, WIDTH), WIDTH, WIDTH, HEIGHT};
    bool done = !arena.failed;
    if (done)
        kg_scene_paint_texture(&texture, &random);
    for (int n = 0; done && n < FRAMES; n++) {
        kg_scene scene = {.layer_count = KG_COUNT(LAYERS), .gain = 1, .noise = 0.5f};
        for (int i = 0; i < KG_COUNT(LAYERS); i++) {
            kg_pose pose = {LAYERS[i].x + n * LAYERS[i].u, LAYERS[i].y + n * LAYERS[i].v,
                            n * LAYERS[i].turn, .zoom = 1};
            scene.layers[i] = (kg_layer){.texture = texture,
                                         .texture_x = 400 + 150.0f * i,
                                         .texture_y = 500,
                                         .texels = i ? 1.5f : 1,
                                         .contrast = 0.6f,
                                         .brightness = LAYERS[i].brightness,
                                         .shape = LAYERS[i].shape,
                                         .half_width = LAYERS[i].half_width,
                                         .half_height = LAYERS[i].half_height,
                                         .pose = pose,
                                         .previous = pose};
        }
        done = kg_scene_render(&scene, &random, &frame) &&
               fwrite(frame.pixels, WIDTH, HEIGHT, stdout) == HEIGHT;
    }
    kg_arena_free(&arena);
    return !done;
}
