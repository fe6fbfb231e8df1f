// Velocity against the known motion of rendered scenes, under every preset.
#include "tests/support/support.h"

#include "config/presets.h"
#include "models/velocity/motion.h"
#include "pipeline/api/image_flow.h"
#include "pipeline/training/velocity/hard_scenes.h"

enum { WIDTH = 240, HEIGHT = 160, BORDER = 32 };

static kg_velocity_model model;
static kg_plane texture;
static kg_random noise = {1};

static int set_up(void **state) {
    (void)state;
    texture = kg_plane_alloc(&model.arena, 640, 480, 0);
    kg_scene_paint_texture(&texture, &noise);
    return kg_velocity_model_load(&model, "builtin", NULL);
}

static int tear_down(void **state) {
    (void)state;
    kg_velocity_model_free(&model);
    return 0;
}

// A camera on a scene, and the latest motion that it saw.
typedef struct {
    kg_scene scene;
    kg_plane frame;
    kg_pyramid pyramids[2];
    kg_velocity *velocity;
    kg_motion_history history;
    kg_motion motion;
    int frames;
} watch;

static kg_layer textured(kg_outline shape, float size, float x, float y) {
    kg_pose pose = {.x = x, .y = y, .zoom = 1};
    return (kg_layer){.texture = texture,
                      .texture_x = 320 + size,
                      .texture_y = 240,
                      .texels = 2,
                      .contrast = 1,
                      .shape = shape,
                      .half_width = size / 2,
                      .half_height = size / 2,
                      .pose = pose,
                      .previous = pose};
}

static watch watch_with(const char *preset, int width, int height) {
    kg_arena *arena = &model.arena;
    kg_velocity_setup setup = {0};
    assert_int_equal(kg_velocity_preset(&setup, preset, arena, NULL), KG_OK);
    return (watch){
        .scene = {1, {textured(KG_SHAPE_EVERYWHERE, 0, WIDTH / 2.0f, HEIGHT / 2.0f)}, .gain = 1},
        .frame = kg_plane_alloc(arena, width, height, 0),
        .pyramids = {kg_pyramid_alloc(arena, width, height),
                     kg_pyramid_alloc(arena, width, height)},
        .velocity = kg_velocity_alloc(arena, &model, &setup.settings, width, height,
                                      (kg_compute){kg_cpu_choose(KG_CPU_BEST), NULL}),
        .motion.field = kg_field_alloc(arena, width, height)};
}

static kg_transition look(watch *w) {
    const kg_pyramid *now = &w->pyramids[w->frames % 2], *before = &w->pyramids[!(w->frames % 2)];
    assert_true(kg_scene_render(&w->scene, &noise, &w->frame));
    kg_pyramid_build(now, &w->frame, &(kg_compute){KG_CPU_C, NULL});
    kg_motion_measure(&w->motion, w->velocity, &w->history, now, w->frames++ ? before : NULL);
    return w->motion.transition;
}

static kg_transition move(watch *w, int layer, float u, float v) {
    w->scene.layers[layer].pose.x += u;
    w->scene.layers[layer].pose.y += v;
    return look(w);
}

static double inner_error(const kg_field *field, float u, float v) {
    double sum = 0, count = 0;
    for (int row = BORDER / KG_CELL; row < field->rows - BORDER / KG_CELL; row++)
        for (int column = BORDER / KG_CELL; column < field->columns - BORDER / KG_CELL; column++) {
            int at = row * field->columns + column;
            sum += hypotf(field->u[at] - u, field->v[at] - v);
            count++;
        }
    return sum / count;
}

static double mean_confidence(const kg_field *field) {
    double sum = 0;
    for (int i = 0; i < field->columns * field->rows; i++)
        sum += field->confidence[i];
    return sum / (field->columns * field->rows);
}

static void pans_up_to_a_tenth_of_the_width_are_measured(void **state) {
    (void)state;
    const float pans[][2] = {{0.1f, 0}, {-0.5f, 0.3f}, {2.7f, -1.2f}, {-24, 0}, {15, 18}};
    for (const char *const *preset = kg_preset_names; *preset; preset++) {
        watch w = watch_with(*preset, WIDTH, HEIGHT);
        assert_int_equal(look(&w), KG_TRANSITION_START);
        assert_near(mean_confidence(&w.motion.field), 0, 0);
        for (int i = 0; i < KG_COUNT(pans); i++) {
            assert_int_equal(move(&w, 0, pans[i][0], pans[i][1]), KG_TRANSITION_MEASURED);
            assert_near(inner_error(&w.motion.field, pans[i][0], pans[i][1]), 0, 0.06);
            assert_near(mean_confidence(&w.motion.field), 1, 0.3);
        }
    }
}

static void a_pan_of_a_quarter_of_the_width_is_followed_out_of_the_frame(void **state) {
    (void)state;
    for (const char *const *preset = kg_preset_names; *preset; preset++) {
        watch w = watch_with(*preset, WIDTH, HEIGHT);
        look(&w);
        assert_int_equal(move(&w, 0, 60, -20), KG_TRANSITION_MEASURED);
        assert_near(inner_error(&w.motion.field, 60, -20), 0,
                    strcmp(*preset, "fast") == 0 ? 4 : 0.2);
    }
}

static void swirling_particles_are_measured_and_are_no_cut(void **state) {
    (void)state;
    kg_random random = {3};
    float *flow = kg_arena_floats(&model.arena, 2 * WIDTH * HEIGHT);
    double error = 0;
    enum { SCENES = 12 };
    for (int scene = 0; scene < SCENES; scene++) {
        kg_filmed_scene fluid;
        kg_scene_recipe recipe = {WIDTH, HEIGHT, .speed = 4, .textures = &texture,
                                  .texture_count = 1};
        assert_true(kg_scene_film(&fluid, KG_SCENE_PARTICLES, &recipe, &random, &model.arena));
        watch w = watch_with("accurate", WIDTH, HEIGHT);
        for (int i = 0; i < 2; i++) {
            kg_pyramid_build(&w.pyramids[i], &fluid.frames[!i], &(kg_compute){KG_CPU_C, NULL});
            kg_motion_measure(&w.motion, w.velocity, &w.history, &w.pyramids[i],
                              i ? w.pyramids : NULL);
        }
        assert_int_equal(w.motion.transition, KG_TRANSITION_MEASURED);
        kg_velocity_dense(w.velocity, flow);
        for (int i = 0; i < WIDTH * HEIGHT; i += 7) {
            int x = i % WIDTH, y = i / WIDTH;
            float u = 0, v = 0;
            kg_scene_motion(fluid.motions, (float)x, (float)y, &u, &v);
            error += hypotf(flow[2 * i] + u, flow[2 * i + 1] + v) * 7 / (WIDTH * HEIGHT * SCENES);
        }
    }
    assert_near(error, 0, 0.3);
}

static void dense_flow_follows_the_edges_of_objects(void **state) {
    (void)state;
    float *flow = kg_arena_floats(&model.arena, 2 * WIDTH * HEIGHT);
    for (const char *const *preset = kg_preset_names; *preset; preset++) {
        watch w = watch_with(*preset, WIDTH, HEIGHT);
        w.scene.layers[w.scene.layer_count++] = textured(KG_SHAPE_ELLIPSE, 80, 110, 80);
        look(&w);
        w.scene.layers[0].pose.angle = 0.01f;
        move(&w, 1, 4, -3);
        kg_velocity_dense(w.velocity, flow);
        int wrong = 0;
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int x = i % WIDTH, y = i / WIDTH;
            float u = 0, v = 0;
            kg_scene_motion(&w.scene, (float)x, (float)y, &u, &v);
            wrong += !(hypotf(flow[2 * i] + u, flow[2 * i + 1] + v) < 0.5f);
        }
        assert_near((double)wrong / (WIDTH * HEIGHT), 0,
                    strcmp(*preset, "fast") == 0 ? 0.07 : 0.04);
    }
}

// The frames are taken from now to before, so what is hidden is what the box has just uncovered.
static void pixels_that_are_hidden_or_leave_get_little_confidence(void **state) {
    (void)state;
    float *flow = kg_arena_floats(&model.arena, 2 * WIDTH * HEIGHT);
    float *confidence = kg_arena_floats(&model.arena, WIDTH * HEIGHT);
    const struct {
        int left, right;
        double mean, within;
    } strips[] = {{0, 5, 0, 0.01}, {20, 50, 1, 0.15}, {78, 88, 0, 0.2}, {105, 150, 1, 0.15}};
    for (const char *const *preset = kg_preset_names; *preset; preset++) {
        watch w = watch_with(*preset, WIDTH, HEIGHT);
        w.scene.layers[w.scene.layer_count++] = textured(KG_SHAPE_BOX, 80, 110, 80);
        look(&w);
        w.scene.layers[0].pose.x += 6;
        move(&w, 1, 20, 0);
        kg_velocity_dense(w.velocity, flow);
        kg_velocity_dense_confidence(w.velocity, flow, confidence);
        for (int i = 0; i < KG_COUNT(strips); i++) {
            double sum = 0;
            for (int y = 55; y < 105; y++)
                for (int x = strips[i].left; x < strips[i].right; x++)
                    sum += confidence[y * WIDTH + x];
            assert_near(sum / 50 / (strips[i].right - strips[i].left), strips[i].mean,
                        strips[i].within);
        }
    }
}

static void a_start_lets_content_be_followed_far(void **state) {
    (void)state;
    watch w = watch_with("balanced", WIDTH, HEIGHT);
    look(&w);
    move(&w, 0, 150, 0);
    const kg_field *field = &w.motion.field;
    for (int i = 0; i < field->columns * field->rows; i++) {
        field->u[i] = 146;
        field->v[i] = 3;
    }
    kg_velocity_estimate_from(w.velocity, &w.pyramids[0], &w.pyramids[1], field);
    kg_velocity_report(w.velocity, field);
    for (int column = 1; column < 10; column++)
        assert_near(field->u[10 * field->columns + column], 150, 0.1);
}

// Calm and turbulent pairs take different paths, and must leave nothing behind for each other.
static void a_result_depends_only_on_its_two_frames(void **state) {
    (void)state;
    kg_random random = {5};
    watch used[] = {watch_with("fast", WIDTH, HEIGHT), watch_with("balanced", WIDTH, HEIGHT),
                    watch_with("accurate", WIDTH, HEIGHT)};
    for (int trial = 0; trial < 18; trial++) {
        kg_filmed_scene filmed;
        kg_scene_recipe recipe = kg_hard_recipe(WIDTH, HEIGHT, &texture, 1, &random);
        assert_true(
            kg_scene_film(&filmed, kg_scene_kind_draw(&random), &recipe, &random, &model.arena));
        watch fresh = watch_with(kg_preset_names[trial % 3], WIDTH, HEIGHT),
              *both[] = {&fresh, &used[trial % 3]};
        for (int i = 0; i < 2; i++)
            kg_pyramid_build(&fresh.pyramids[i], &filmed.frames[i], &(kg_compute){KG_CPU_C, NULL});
        // A still pair goes other ways through the kernels, and leaves other things behind.
        kg_velocity_estimate(both[1]->velocity, &fresh.pyramids[1], &fresh.pyramids[1]);
        for (int i = 0; i < 2; i++) {
            kg_velocity_estimate(both[i]->velocity, &fresh.pyramids[0], &fresh.pyramids[1]);
            kg_velocity_report(both[i]->velocity, &both[i]->motion.field);
        }
        const kg_field *a = &fresh.motion.field, *b = &both[1]->motion.field;
        assert_memory_equal(a->u, b->u, sizeof(float) * a->columns * a->rows);
        assert_memory_equal(a->confidence, b->confidence, sizeof(float) * a->columns * a->rows);
    }
}

static void identical_frames_give_exactly_zero_with_confidence(void **state) {
    (void)state;
    watch w = watch_with("balanced", WIDTH, HEIGHT);
    look(&w);
    assert_int_equal(look(&w), KG_TRANSITION_MEASURED);
    assert_near(inner_error(&w.motion.field, 0, 0), 0, 0);
    assert_near(mean_confidence(&w.motion.field), 1, 0.1);
}

static void a_change_of_light_is_neither_motion_nor_a_cut(void **state) {
    (void)state;
    watch w = watch_with("balanced", WIDTH, HEIGHT);
    look(&w);
    w.scene.gain = 0.6f;
    w.scene.offset = 40;
    assert_int_equal(move(&w, 0, 3.5f, 0), KG_TRANSITION_MEASURED);
    assert_near(inner_error(&w.motion.field, 3.5f, 0), 0, 0.06);
}

static void flat_and_noisy_walls_get_little_confidence(void **state) {
    (void)state;
    for (int level = 0; level <= 12; level += 3) {
        watch w = watch_with("balanced", WIDTH, HEIGHT);
        w.scene.layers[0].contrast = 0;
        w.scene.noise = (float)level;
        look(&w);
        assert_int_equal(look(&w), KG_TRANSITION_MEASURED);
        assert_near(mean_confidence(&w.motion.field), 0, 0.15);
    }
}

static void small_slow_and_faint_movers_show_on_a_still_camera(void **state) {
    (void)state;
    const struct {
        float size, speed, contrast;
    } movers[] = {{12, 2, 1}, {40, 0.2f, 1}, {40, 1, 0.08f}};
    for (int i = 0; i < KG_COUNT(movers); i++) {
        watch w = watch_with("balanced", WIDTH, HEIGHT);
        w.scene.layers[w.scene.layer_count++] = textured(KG_SHAPE_BOX, movers[i].size, 98, 83.5f);
        w.scene.layers[1].contrast = movers[i].contrast;
        look(&w);
        move(&w, 1, movers[i].speed, 0);
        const kg_field *field = &w.motion.field;
        assert_near(field->u[10 * field->columns + 12] / movers[i].speed, 1, 0.25);
        assert_near(field->u[10 * field->columns + 22], 0, 0.005);
    }
}

static void small_fast_things_keep_their_vectors(void **state) {
    (void)state;
    const struct {
        float size, speed, pan;
    } movers[] = {{24, 10, 0}, {24, -11, 0}, {16, 7, 0}, {24, 12, -1.5f}, {32, 24, 1}};
    enum { TRIALS = 70 }; // Each mover under both presets, on several textures.
    int missed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int i = trial % (2 * KG_COUNT(movers)), place = trial / (2 * KG_COUNT(movers));
        watch w = watch_with(i % 2 ? "accurate" : "balanced", WIDTH, HEIGHT);
        float speed = movers[i / 2].speed;
        w.scene.layers[w.scene.layer_count++] =
            textured(KG_SHAPE_BOX, movers[i / 2].size, 99.5f - speed, 83.5f);
        w.scene.layers[0].texture_x += 31.0f * place;
        w.scene.layers[1].texture_y += 23.0f * place;
        w.scene.layers[1].brightness = 80;
        w.scene.layers[1].contrast = 0.5f;
        w.scene.noise = 1;
        look(&w);
        w.scene.layers[0].pose.x += movers[i / 2].pan;
        move(&w, 1, speed, 0);
        const kg_field *field = &w.motion.field;
        missed += fabsf(field->u[10 * field->columns + 12] - speed) > 0.5f;
        assert_near(field->u[10 * field->columns + 22], movers[i / 2].pan, 0.1);
    }
    assert_in_range(missed, 0, TRIALS / 10);
}

static void a_very_slow_drift_is_not_pulled_towards_zero(void **state) {
    (void)state;
    enum { STEPS = 40 };
    const float speed = 0.03f, noises[] = {0, 1, 4};
    for (int i = 0; i < KG_COUNT(noises); i++) {
        watch w = watch_with("balanced", WIDTH, HEIGHT);
        w.scene.layers[0].contrast = 0.3f;
        w.scene.noise = noises[i];
        look(&w);
        const kg_field *field = &w.motion.field;
        double sum = 0;
        for (int step = 0; step < STEPS; step++) {
            move(&w, 0, speed, 0);
            for (int cell = 0; cell < field->columns * field->rows; cell++)
                sum += field->u[cell];
        }
        assert_near(sum / (field->columns * field->rows) / (STEPS * speed), 1, 0.05);
    }
}

static void a_drift_in_deep_noise_keeps_its_speed(void **state) {
    (void)state;
    enum { STEPS = 40 };
    const float speed = 0.2f;
    watch w = watch_with("balanced", WIDTH, HEIGHT);
    w.scene.layers[0].texels = 0.5f;
    w.scene.layers[0].contrast = 0.5f;
    w.scene.noise = 8;
    look(&w);
    const kg_field *field = &w.motion.field;
    const int cells = field->columns * field->rows;
    double sum = 0, weight = 0, squares = 0;
    for (int step = 0; step < STEPS; step++) {
        assert_int_equal(move(&w, 0, speed, 0), KG_TRANSITION_MEASURED);
        for (int cell = 0; cell < cells; cell++) {
            sum += field->confidence[cell] * field->u[cell];
            weight += field->confidence[cell];
            squares += field->v[cell] * field->v[cell];
        }
    }
    assert_near(sum / weight / speed, 1, 0.05);
    assert_near(sqrt(squares / (STEPS * cells)), 0, 0.1);
}

static void cuts_and_duplicates_are_told_from_motion(void **state) {
    (void)state;
    watch w = watch_with("balanced", WIDTH, HEIGHT);
    look(&w);
    assert_int_equal(move(&w, 0, 2, 0), KG_TRANSITION_MEASURED);
    assert_int_equal(look(&w), KG_TRANSITION_DUPLICATE);
    assert_int_equal(look(&w), KG_TRANSITION_MEASURED);
    assert_int_equal(move(&w, 0, 2, 0), KG_TRANSITION_MEASURED);
    w.scene.layers[0].pose.angle = 2;
    assert_int_equal(look(&w), KG_TRANSITION_CUT);
    assert_near(mean_confidence(&w.motion.field), 0, 0);
    assert_int_equal(move(&w, 0, 2, 0), KG_TRANSITION_MEASURED);
}

static void frames_of_any_size_give_finite_fields(void **state) {
    (void)state;
    kg_random random = {2};
    for (int trial = 0; trial < 60; trial++) {
        int width = 1 + kg_random_below(&random, trial % 2 ? 12 : 140);
        int height = 1 + kg_random_below(&random, trial % 5 < 2 ? 12 : 90);
        watch w = watch_with(kg_preset_names[trial % 3], width, height);
        w.scene.noise = trial % 4 ? 2 : 300;
        look(&w);
        move(&w, 0, 1, -1);
        float *flow = test_malloc(sizeof(float) * 2 * width * height);
        kg_velocity_dense(w.velocity, flow);
        for (int i = 0; i < 2 * width * height; i++)
            assert_near(flow[i], 0, 200);
        for (int i = 0; i < w.motion.field.columns * w.motion.field.rows; i++) {
            assert_near(w.motion.field.u[i] + w.motion.field.v[i], 0, 400);
            assert_near(w.motion.field.confidence[i], 0.5, 0.5);
        }
        test_free(flow);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pans_up_to_a_tenth_of_the_width_are_measured),
        cmocka_unit_test(a_pan_of_a_quarter_of_the_width_is_followed_out_of_the_frame),
        cmocka_unit_test(swirling_particles_are_measured_and_are_no_cut),
        cmocka_unit_test(dense_flow_follows_the_edges_of_objects),
        cmocka_unit_test(pixels_that_are_hidden_or_leave_get_little_confidence),
        cmocka_unit_test(a_start_lets_content_be_followed_far),
        cmocka_unit_test(a_result_depends_only_on_its_two_frames),
        cmocka_unit_test(identical_frames_give_exactly_zero_with_confidence),
        cmocka_unit_test(a_change_of_light_is_neither_motion_nor_a_cut),
        cmocka_unit_test(flat_and_noisy_walls_get_little_confidence),
        cmocka_unit_test(small_slow_and_faint_movers_show_on_a_still_camera),
        cmocka_unit_test(small_fast_things_keep_their_vectors),
        cmocka_unit_test(a_very_slow_drift_is_not_pulled_towards_zero),
        cmocka_unit_test(a_drift_in_deep_noise_keeps_its_speed),
        cmocka_unit_test(cuts_and_duplicates_are_told_from_motion),
        cmocka_unit_test(frames_of_any_size_give_finite_fields),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
