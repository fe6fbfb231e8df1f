// Every instruction set against the portable kernels, and those against the plain model.
#include "tests/support/support.h"

#include "models/velocity/kernels.h"
#include "models/velocity/velocity.h"
#include "pipeline/training/scenes/scene.h"

#include <stdio.h>
#include <string.h>

// Neither is a multiple of any vector's length.
enum { WIDTH = 203, HEIGHT = 117, PAIRS = 333 };

static kg_velocity_model model;
static kg_pyramid frames[2];

static bool is_available(kg_cpu cpu) {
    return kg_cpu_choose(cpu) == cpu;
}

static void film(int seed) {
    kg_random random = {seed};
    kg_plane texture = kg_plane_alloc(&model.arena, 256, 256, 0);
    kg_plane frame = kg_plane_alloc(&model.arena, WIDTH, HEIGHT, 0);
    kg_scene_paint_texture(&texture, &random);
    kg_scene scene = kg_scene_compose(
        &(kg_scene_recipe){WIDTH, HEIGHT, 4, 8, .textures = &texture, .texture_count = 1}, &random);
    for (int i = 0; i < 2; i++, kg_scene_advance(&scene)) {
        frames[i] = kg_pyramid_alloc(&model.arena, WIDTH, HEIGHT);
        kg_scene_render(&scene, &random, &frame);
        kg_pyramid_build(&frames[i], &frame, &(kg_compute){KG_CPU_C, NULL});
    }
}

static int set_up(void **state) {
    (void)state;
    film(1);
    for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++)
        if (is_available(cpu))
            printf("checking %s\n", kg_cpu_names[cpu]);
    return kg_velocity_model_load(&model, "builtin", NULL);
}

static int tear_down(void **state) {
    (void)state;
    kg_velocity_model_free(&model);
    return 0;
}

static void pyramids_and_samples_are_the_same_to_the_bit(void **state) {
    (void)state;
    kg_arena arena = {0};
    kg_random random = {2};
    kg_plane harsh = kg_plane_alloc(&arena, WIDTH, HEIGHT, 0);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        kg_plane_row(&harsh, i / WIDTH)[i % WIDTH] =
            (uint8_t)(i % WIDTH < 100 ? 255 * kg_random_below(&random, 2)
                                      : kg_random_below(&random, 256));
    kg_pyramid portable = kg_pyramid_alloc(&arena, WIDTH, HEIGHT);
    kg_pyramid tuned = kg_pyramid_alloc(&arena, WIDTH, HEIGHT);
    kg_pyramid_build(&portable, &harsh, &(kg_compute){KG_CPU_C, NULL});
    for (kg_cpu cpu = 1; cpu < KG_CPU_BEST; cpu++)
        for (int trial = 0; is_available(cpu) && trial < 3000; trial++) {
            if (trial == 0)
                kg_pyramid_build(&tuned, &harsh, &(kg_compute){cpu, NULL});
            int level = trial % 2 ? 0 : kg_random_below(&random, tuned.count);
            const kg_plane *plane = &tuned.levels[level];
            int x = kg_random_below(&random, (plane->width + 8) * KG_SUBPIXELS) - 8 * KG_SUBPIXELS;
            int y = kg_random_below(&random, (plane->height + 8) * KG_SUBPIXELS) - 8 * KG_SUBPIXELS;
            float expected[KG_PATCH_AREA], found[KG_PATCH_AREA];
            kg_pyramid_patch(&portable.levels[level], x, y, KG_CPU_C, expected);
            kg_pyramid_patch(plane, x, y, cpu, found);
            assert_memory_equal(found, expected, sizeof found);
        }
    kg_arena_free(&arena);
}

static void sampling_at_whole_pixels_copies_them(void **state) {
    (void)state;
    float values[KG_PATCH_AREA];
    kg_pyramid_patch(frames[0].levels, 5 * KG_SUBPIXELS, 9 * KG_SUBPIXELS, KG_CPU_C, values);
    for (int y = 0; y < KG_PATCH; y++)
        for (int x = 0; x < KG_PATCH; x++)
            assert_near(values[y * KG_PATCH + x], kg_plane_row(frames[0].levels, 9 + y)[5 + x], 0);
}

static kg_shift_moments plain_moments(const float *posterior) {
    kg_shift_moments m = {0};
    for (int l = 0; l < KG_LABELS; l++) {
        int u = l % KG_SHIFTS - KG_LARGEST_SHIFT, v = l / KG_SHIFTS - KG_LARGEST_SHIFT;
        m.u += posterior[l] * u;
        m.v += posterior[l] * v;
        m.uu += posterior[l] * u * u;
        m.uv += posterior[l] * u * v;
        m.vv += posterior[l] * v * v;
    }
    return (kg_shift_moments){m.u, m.v, m.uu - m.u * m.u, m.uv - m.u * m.v, m.vv - m.v * m.v};
}

// The fused kernels against whitening, then the general model, one step at a time.
static void check_against_plain_model(uint8_t pixels[2][PAIRS][KG_PATCH_AREA], double mean_limit,
                                      double worst_limit) {
    static float values[2 * PAIRS * KG_PATCH_AREA], whitened[2 * PAIRS * KG_PATCH_AREA];
    for (int i = 0; i < KG_COUNT(values); i++)
        values[i] = ((const uint8_t *)pixels)[i];
    kg_cfgrbm_batch batch = kg_cfgrbm_batch_alloc(&model.arena, model.rbm.sizes, PAIRS);
    kg_whiten(&model.whitening, values, 2 * PAIRS, whitened);
    kg_cfgrbm_infer(&model.rbm, whitened, whitened + PAIRS * model.rbm.sizes.inputs, &batch);
    for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++) {
        if (!is_available(cpu))
            continue;
        kg_shift_moments fused[PAIRS];
        kg_classify_kernels_for(cpu)->classify_pairs(&model.folded, (const uint8_t *)pixels,
                                                     (const uint8_t *)(pixels + 1), PAIRS, fused);
        double total = 0, limit = cpu == KG_CPU_C ? 0.005 : worst_limit;
        for (int n = 0; n < PAIRS; n++) {
            kg_shift_moments plain = plain_moments(batch.posterior + n * KG_LABELS);
            assert_near(fused[n].u, plain.u, limit);
            assert_near(fused[n].v, plain.v, limit);
            assert_near(fused[n].uu, plain.uu, 2 * limit);
            assert_near(fused[n].uv, plain.uv, 2 * limit);
            assert_near(fused[n].vv, plain.vv, 2 * limit);
            total += hypotf(fused[n].u - plain.u, fused[n].v - plain.v);
        }
        assert_near(total / PAIRS, 0, mean_limit);
    }
}

static void fused_model_matches_the_plain_one_on_pictures(void **state) {
    (void)state;
    static uint8_t pixels[2][PAIRS][KG_PATCH_AREA];
    kg_random random = {3};
    for (int n = 0; n < PAIRS; n++)
        for (int side = 0; side < 2; side++) {
            float values[KG_PATCH_AREA];
            kg_pyramid_patch(frames[0].levels, n % 37 * 160 + kg_random_below(&random, 64),
                             n / 37 * 320 + kg_random_below(&random, 64), KG_CPU_C, values);
            for (int i = 0; i < KG_PATCH_AREA; i++)
                pixels[side][n][i] = (uint8_t)values[i];
        }
    check_against_plain_model(pixels, 0.02, 0.25);
}

// Patches that follow a filter's signs drive its sums as far as they can go.
static void fused_model_survives_extreme_patches(void **state) {
    (void)state;
    static uint8_t pixels[2][PAIRS][KG_PATCH_AREA];
    const kg_filter_bank *bank = &model.folded.filters;
    kg_random random = {4};
    for (int n = 0; n < 2 * PAIRS; n++) {
        const float *filter = bank->weights + kg_random_below(&random, bank->count) * KG_PATCH_AREA;
        int kind = kg_random_below(&random, 6);
        for (int i = 0; i < KG_PATCH_AREA; i++) {
            bool white[] = {filter[i] > 0, filter[i] < 0,   true,
                            false,         (i + i / 8) % 2, kg_random_chance(&random, 0.5f)};
            pixels[n % 2][n / 2][i] = white[kind] ? 255 : 0;
        }
    }
    check_against_plain_model(pixels, 0.02, 0.25);
    for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++) {
        kg_shift_moments same[PAIRS];
        kg_classify_kernels_for(kg_cpu_choose(cpu))
            ->classify_pairs(&model.folded, (uint8_t *)pixels, (uint8_t *)pixels, PAIRS, same);
        for (int n = 0; n < PAIRS; n++)
            assert_true(same[n].u == 0 && same[n].v == 0);
    }
}

typedef struct {
    kg_field field;
    float *flow;
} estimate;

static estimate estimate_with(const kg_velocity_settings *settings, kg_compute compute) {
    kg_arena *arena = &model.arena;
    kg_velocity *velocity = kg_velocity_alloc(arena, &model, settings, WIDTH, HEIGHT, compute);
    estimate result = {kg_field_alloc(arena, WIDTH, HEIGHT),
                       kg_arena_floats(arena, 2 * WIDTH * HEIGHT)};
    kg_velocity_estimate(velocity, &frames[1], &frames[0]);
    kg_velocity_report(velocity, &result.field);
    kg_velocity_dense(velocity, result.flow);
    return result;
}

static double share_apart(const float *a, const float *b, int count, float limit) {
    int apart = 0;
    for (int i = 0; i < count; i++)
        apart += !(fabsf(a[i] - b[i]) <= limit);
    return (double)apart / count;
}

static void whole_fields_agree_across_instruction_sets_and_threads(void **state) {
    (void)state;
    // Not the presets themselves, so that tests/neon.sh needs to build only the models.
    const kg_velocity_settings usual = {.finest_step = 8,
                                        .passes = 1,
                                        .coarse_passes = 1,
                                        .reach = 8,
                                        .probes = 16,
                                        .sweeps = 8,
                                        .smoothness = 0.55f,
                                        .choices = 3,
                                        .two_way_level = 2,
                                        .far_cells = 1000,
                                        .fill_level = 2};
    kg_velocity_settings settings[] = {usual, usual, usual, usual};
    settings[0].finest_level = settings[0].dense_level = 1;
    settings[2].finest_step = settings[3].finest_step = 4;
    settings[2].coarse_passes = 3;
    settings[3].finest_level = 2;
    kg_pool *pool = kg_pool_open(3);
    enum { SCENES = 8, MEASURES = 3 };
    double apart[KG_COUNT(settings)][KG_CPU_BEST][MEASURES] = {0};
    for (int trial = 0; trial < SCENES * KG_COUNT(settings); trial++) {
        int i = trial % KG_COUNT(settings);
        if (i == 0)
            film(1 + trial / KG_COUNT(settings));
        estimate portable = estimate_with(&settings[i], (kg_compute){KG_CPU_C, NULL});
        int cells = portable.field.columns * portable.field.rows, values = 2 * WIDTH * HEIGHT;
        for (kg_cpu cpu = 0; cpu < KG_CPU_BEST; cpu++) {
            if (!is_available(cpu))
                continue;
            estimate alone = estimate_with(&settings[i], (kg_compute){cpu, NULL});
            estimate shared = estimate_with(&settings[i], (kg_compute){cpu, pool});
            assert_memory_equal(shared.flow, alone.flow, values * sizeof(float));
            assert_memory_equal(shared.field.confidence, alone.field.confidence,
                                cells * sizeof(float));
            assert_near(share_apart(alone.field.contrast, portable.field.contrast, cells, 0.05f), 0,
                        0);
            // Where two starts match about equally, rounding can tip the choice. That varies much
            // from scene to scene, so the limit is on the mean.
            double *sums = apart[i][cpu];
            sums[0] += share_apart(alone.flow, portable.flow, values, 0.15f);
            sums[1] += share_apart(alone.field.u, portable.field.u, cells, 0.15f);
            sums[2] += share_apart(alone.field.confidence, portable.field.confidence, cells, 0.1f);
            for (int k = 0; k < MEASURES; k++)
                assert_near(sums[k] / SCENES, 0, 0.05);
        }
    }
    kg_pool_close(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pyramids_and_samples_are_the_same_to_the_bit),
        cmocka_unit_test(sampling_at_whole_pixels_copies_them),
        cmocka_unit_test(fused_model_matches_the_plain_one_on_pictures),
        cmocka_unit_test(fused_model_survives_extreme_patches),
        cmocka_unit_test(whole_fields_agree_across_instruction_sets_and_threads),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
