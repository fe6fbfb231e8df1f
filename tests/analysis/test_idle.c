// A watch passes over frames that show only noise, and misses nothing by it.
#include "common/numbers.h"
#include "pipeline/analysis/idle.h"
#include "pipeline/training/scenes/scene.h"
#include "tests/support/media.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 256, HEIGHT = 160, FRAMES = 110, QUIET = 40 };

typedef struct {
    float noise;
    float speed;     // Of a box that is there from the start, and sets off after QUIET frames.
    float vibration; // Of the wall, in pixels.
    bool ticks;      // A clock in the corner, every 25 frames.
} script;

typedef void viewer(void *user, const kg_plane *picture, int frame);

static void play(script plan, viewer *see, void *user) {
    kg_arena arena = {0};
    kg_random random = {7};
    kg_plane texture = kg_plane_alloc(&arena, 400, 400, 0),
             picture = kg_plane_alloc(&arena, WIDTH, HEIGHT, 0);
    assert_false(arena.failed);
    kg_scene_paint_texture(&texture, &random);
    for (int frame = 0; frame < FRAMES; frame++) {
        float sway = plan.vibration * sinf((float)frame),
              travel = plan.speed * (float)kg_max(frame - QUIET, 0);
        kg_layer wall = {texture, 200, 200, 1.3f, 1, .pose = {127.5f + sway, 79.5f, 0, 1}};
        kg_layer box = {texture, 90,           310, 2,  1,
                        20,      KG_SHAPE_BOX, 16,  16, .pose = {60 + travel, 80, 0, 1}};
        kg_scene scene = {2, {wall, box}, .gain = 1, .noise = plan.noise};
        assert_true(kg_scene_render(&scene, &random, &picture));
        for (int y = 4; plan.ticks && y < 14; y++)
            memset(kg_plane_row(&picture, y) + 4, frame / 25 % 2 * 255, 6);
        see(user, &picture, frame);
    }
    kg_arena_free(&arena);
}

typedef struct {
    kg_idle *idle;
    kg_pyramid pyramids[2];
    int first, awake; // Counts from the frame `first`.
} counter;

static void count_frame(void *user, const kg_plane *picture, int frame) {
    counter *self = user;
    const kg_pyramid *now = &self->pyramids[frame % 2];
    kg_pyramid_build(now, picture, &(kg_compute){0});
    bool is_idle = kg_is_idle(self->idle, now, frame ? &self->pyramids[!(frame % 2)] : NULL, frame);
    self->awake += frame >= self->first && !is_idle;
}

static int frames_awake(script plan, int first) {
    kg_arena arena = {0};
    counter count = {
        kg_idle_alloc(&arena, WIDTH, HEIGHT),
        {kg_pyramid_alloc(&arena, WIDTH, HEIGHT), kg_pyramid_alloc(&arena, WIDTH, HEIGHT)},
        .first = first};
    assert_false(arena.failed);
    play(plan, count_frame, &count);
    kg_arena_free(&arena);
    return count.awake;
}

static void noise_is_idle_and_a_tick_is_one_frame(void **state) {
    (void)state;
    assert_int_equal(frames_awake((script){0}, 1), 0);
    assert_int_equal(frames_awake((script){.noise = 6}, 1), 0);
    assert_int_equal(frames_awake((script){.noise = 2, .ticks = true}, 1), FRAMES / 25);
}

static void no_frame_of_travel_is_idle(void **state) {
    (void)state;
    assert_int_equal(frames_awake((script){2, .speed = 2}, QUIET), FRAMES - QUIET - 1);
    assert_int_equal(frames_awake((script){2, .speed = 0.1f}, QUIET + 15), FRAMES - QUIET - 15);
}

static void write_frame(void *file, const kg_plane *picture, int frame) {
    if (!frame)
        fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Cmono XCOLORRANGE=FULL\n", WIDTH, HEIGHT);
    fputs("FRAME\n", file);
    for (int y = 0; y < HEIGHT; y++)
        fwrite(kg_plane_row(picture, y), WIDTH, 1, file);
}

static void film(const char *path, script plan) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    play(plan, write_frame, file);
    assert_int_equal(fclose(file), 0);
}

static void other_outputs_get_small_motion_and_change_no_event(void **state) {
    (void)state;
    const script plan = {2, .speed = 1.5f, .vibration = 0.06f};
    assert_int_equal(frames_awake(plan, 1), FRAMES - QUIET - 1);
    film("late.y4m", plan);
    const char *alone = kinegate("run", "late.y4m", "--line", "gate=120,0,120,159", "--events", "-",
                                 "--tracks", "alone.txt")
                            .out;
    assert_non_null(strstr(alone, "\"cross\""));
    assert_string_equal(alone,
                        kinegate("run", "late.y4m", "--line", "gate=120,0,120,159", "--events", "-",
                                 "--tracks", "beside.txt", "--frames", "frames.jsonl")
                            .out);
    assert_string_equal(read_file("alone.txt", NULL), read_file("beside.txt", NULL));
    const json_t *frames = read_jsonl("frames.jsonl");
    for (int i = 5; i < QUIET; i++)
        assert_near(number_at(json_array_get(frames, i), "camera.dx"),
                    plan.vibration * (sin(i) - sin(i - 1)), 0.015);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_idle_and_a_tick_is_one_frame),
        cmocka_unit_test(no_frame_of_travel_is_idle),
        cmocka_unit_test(other_outputs_get_small_motion_and_change_no_event),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
