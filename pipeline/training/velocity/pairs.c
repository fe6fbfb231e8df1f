#include "pipeline/training/velocity/pairs.h"

#include "common/numbers.h"
#include "models/velocity/model.h"

// Several pairs come from one scene while it is in the cache.
enum { PAIRS_A_VISIT = 4, LEVELS_USED = 3 };

static bool render(const kg_scene *scene, kg_random *random, kg_cpu cpu,
                   const kg_pyramid *pyramid) {
    kg_arena scratch = {0};
    kg_plane frame = kg_plane_alloc(&scratch, pyramid->levels->width, pyramid->levels->height, 0);
    bool done = !scratch.failed && kg_scene_render(scene, random, &frame);
    if (done)
        kg_pyramid_build(pyramid, &frame, &(kg_compute){cpu, NULL});
    kg_arena_free(&scratch);
    return done;
}

// The exposure drifts, and surfaces catch the light differently as they move.
static void change_light(kg_scene *scene, kg_random *random) {
    if (kg_random_chance(random, 0.3f)) {
        scene->gain = kg_random_between(random, 0.85f, 1.15f);
        scene->offset = kg_random_between(random, -10, 10);
    }
    float shading = kg_random_chance(random, 0.5f) ? kg_random_between(random, 0, 5) : 0;
    for (int i = 0; i < scene->layer_count; i++)
        scene->layers[i].brightness += shading * kg_random_normal(random);
}

// Two frames can bend more than a sequence. Some scenes become foliage: layers that look alike and
// differ only by a little parallax, so that nothing but the motion shows their edges.
static void roughen(kg_scene *scene, kg_random *random) {
    bool foliage = kg_random_chance(random, 0.35f);
    const kg_scene behind = {.layer_count = 1, .layers = {scene->layers[0]}};
    for (int i = 0; i < scene->layer_count; i++) {
        kg_layer *layer = &scene->layers[i];
        layer->waves *= kg_random_scale(random, 1, 3);
        if (!foliage || i == 0)
            continue;
        float u = 0, v = 0;
        kg_scene_motion(&behind, layer->pose.x, layer->pose.y, &u, &v);
        layer->texture = behind.layers->texture;
        layer->contrast = behind.layers->contrast;
        layer->brightness = behind.layers->brightness;
        layer->half_width /= 2;
        layer->half_height /= 2;
        layer->previous = layer->pose;
        layer->previous.x -= u + 2 * kg_random_normal(random);
        layer->previous.y -= v + 2 * kg_random_normal(random);
    }
}

bool kg_rendered_pair_make(kg_rendered_pair *pair, const kg_scene_recipe *recipe, kg_cpu cpu,
                           kg_random *random, kg_arena *arena) {
    pair->cpu = cpu;
    pair->now = kg_pyramid_alloc(arena, recipe->width, recipe->height);
    pair->before = kg_pyramid_alloc(arena, recipe->width, recipe->height);
    pair->scene = kg_scene_compose(recipe, random);
    roughen(&pair->scene, random);
    if (arena->failed || !render(&pair->scene, random, cpu, &pair->before))
        return false;
    kg_scene_advance(&pair->scene);
    if (!recipe->clean)
        change_light(&pair->scene, random);
    return render(&pair->scene, random, cpu, &pair->now);
}

// Most evaluations refine a start that is nearly right, and the rest must reach the outer labels.
static float draw_error(kg_random *random, int kind) {
    const float furthest = KG_LARGEST_SHIFT + 0.25f;
    if (kind < 2)
        return kg_random_between(random, -furthest, furthest);
    return kg_clampf(kg_random_normal(random) * (kind == 2 ? 0.7f : 0.25f), -furthest, furthest);
}

// Gives false if the second patch would be mostly outside the frame.
static bool draw_pair(const kg_rendered_pair *pair, int level, bool related, kg_random *random,
                      float *first, float *second, kg_shift *truth) {
    const kg_plane *now = &pair->now.levels[level], *before = &pair->before.levels[level];
    int x = kg_random_below(random, now->width - KG_PATCH + 1);
    int y = kg_random_below(random, now->height - KG_PATCH + 1), kind = kg_random_below(random, 5);
    float scale = (float)(1 << level), u = 0, v = 0;
    kg_scene_motion(&pair->scene, (x + KG_PATCH / 2.0f) * scale - 0.5f,
                    (y + KG_PATCH / 2.0f) * scale - 0.5f, &u, &v);
    float du = draw_error(random, kind), dv = draw_error(random, kind);
    if (!related) {
        float heading = kg_random_between(random, 0, 2 * (float)M_PI);
        float distance = kg_random_between(random, 4, 16);
        du = distance * cosf(heading);
        dv = distance * sinf(heading);
    }
    float true_x = x - u / scale, true_y = y - v / scale;
    int at_x = (int)lrintf((true_x - du) * KG_SUBPIXELS);
    int at_y = (int)lrintf((true_y - dv) * KG_SUBPIXELS);
    if (kg_min(at_x, at_y) < -KG_SUBPIXELS || at_x > (now->width - KG_PATCH + 1) * KG_SUBPIXELS ||
        at_y > (now->height - KG_PATCH + 1) * KG_SUBPIXELS)
        return false;
    kg_pyramid_patch(now, x * KG_SUBPIXELS, y * KG_SUBPIXELS, pair->cpu, first);
    kg_pyramid_patch(before, at_x, at_y, pair->cpu, second);
    *truth = (kg_shift){true_x - (float)at_x / KG_SUBPIXELS, true_y - (float)at_y / KG_SUBPIXELS,
                        related};
    return true;
}

void kg_pairs_draw(const kg_pair_source *source, kg_random *random, int count, float *first,
                   float *second, kg_shift *truth) {
    for (int n = 0; n < count;) {
        const kg_rendered_pair *pair = &source->scenes[kg_random_below(random, source->count)];
        int level = kg_random_below(random, 2) ? 0 : kg_random_below(random, LEVELS_USED);
        for (int i = 0; i < PAIRS_A_VISIT && n < count; i++) {
            bool related = kg_random_between(random, 0, 1) >= source->unrelated;
            n += draw_pair(pair, level, related, random, first + n * KG_PATCH_AREA,
                           second + n * KG_PATCH_AREA, &truth[n]);
        }
    }
}
