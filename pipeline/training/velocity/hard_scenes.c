#include "pipeline/training/velocity/hard_scenes.h"

#include "pipeline/training/scenes/scene_geometry.h"

static float spread(kg_random *random, float limit) {
    return kg_random_between(random, -limit, limit);
}

// Makes a layer move as one behind it does at the layer's centre.
static void follow(kg_layer *layer, const kg_layer *leader) {
    kg_scene alone = {.layer_count = 1, .layers = {*leader}};
    float u = 0, v = 0;
    kg_scene_motion(&alone, layer->pose.x, layer->pose.y, &u, &v);
    layer->previous = layer->pose;
    layer->previous.x -= u;
    layer->previous.y -= v;
    layer->previous.angle += leader->previous.angle - leader->pose.angle;
    layer->previous.zoom *= leader->previous.zoom / leader->pose.zoom;
}

static void dress_alike(kg_layer *layer, const kg_layer *model) {
    layer->texture = model->texture;
    layer->texels = model->texels;
    layer->contrast = model->contrast;
    layer->brightness = model->brightness;
}

// Layers that look alike and differ by a little parallax, so that only motion shows their edges.
static void grow_foliage(kg_scene *scene, kg_random *random) {
    for (kg_layer *layer = scene->layers + 1; layer < scene->layers + scene->layer_count; layer++) {
        dress_alike(layer, scene->layers);
        layer->hole_size = kg_random_scale(random, 15, 80);
        layer->solidity = kg_random_between(random, 0.3f, 1);
        follow(layer, scene->layers);
        layer->previous.x += 2 * kg_random_normal(random);
        layer->previous.y += 2 * kg_random_normal(random);
    }
}

static void slide(kg_pose *pose, float distance) {
    pose->x += distance * cosf(pose->angle);
    pose->y += distance * sinf(pose->angle);
}

// Hangs a limb on the rim of a body, and swings it about that joint.
static void attach(kg_layer *limb, const kg_layer *body, float speed, kg_random *random) {
    float around = spread(random, (float)M_PI), c = cosf(body->pose.angle),
          s = sinf(body->pose.angle);
    float x = 0.8f * body->half_width * cosf(around), y = 0.8f * body->half_height * sinf(around);
    if (kg_random_chance(random, 0.6f)) {
        dress_alike(limb, body);
        limb->texture_x = body->texture_x + body->texels * x;
        limb->texture_y = body->texture_y + body->texels * y;
    }
    float length = limb->half_width = body->half_width * kg_random_scale(random, 0.4f, 1.1f);
    limb->half_height = kg_larger(length * kg_random_scale(random, 0.1f, 0.6f), 1.5f);
    limb->pose = (kg_pose){.x = body->pose.x + c * x - s * y,
                           .y = body->pose.y + s * x + c * y,
                           .angle = body->pose.angle + around + spread(random, 1),
                           .zoom = 1};
    follow(limb, body);
    limb->previous.angle += spread(random, kg_smaller(0.3f * speed / length, 0.5f));
    slide(&limb->pose, 0.8f * length);
    slide(&limb->previous, 0.8f * length);
}

// Adds a turn, zoom and shear that move a point at `radius` by up to about `speed`.
static void strain(kg_layer *layer, float speed, float radius, kg_random *random) {
    float most = kg_smaller(speed / radius, 0.3f);
    layer->previous.angle += spread(random, 0.5f * most);
    layer->previous.zoom *= expf(spread(random, most));
    layer->previous.shear += spread(random, 0.6f * most);
}

// Long waves stand in for perspective, and a huge slab for the ground or a wall.
static void add_depth(kg_scene *scene, const kg_scene_recipe *recipe, kg_random *random) {
    kg_layer *background = scene->layers, *ground = scene->layers + 1;
    float width = (float)recipe->width;
    if (kg_random_chance(random, 0.4f))
        strain(background, 0.5f * recipe->speed, width / 2, random);
    if (kg_random_chance(random, 0.4f)) {
        background->waves = 1 / (width * kg_random_between(random, 1, 3));
        background->pose.ripple =
            spread(random, kg_smaller(0.4f * recipe->speed, 0.04f / background->waves));
    }
    if (scene->layer_count < 2 || kg_random_chance(random, 0.5f))
        return;
    ground->shape = KG_SHAPE_BOX;
    ground->half_width = width;
    ground->half_height = recipe->height * kg_random_between(random, 0.25f, 0.5f);
    ground->pose.y = (float)recipe->height;
    ground->waves = 1 / (width * kg_random_between(random, 1.5f, 4));
    ground->pose.ripple = spread(random, kg_smaller(0.5f * recipe->speed, 0.02f / ground->waves));
    ground->pose.angle = spread(random, 0.4f);
    follow(ground, background);
    ground->previous.x += spread(random, 0.3f * recipe->speed);
    ground->previous.y += spread(random, 0.2f * recipe->speed);
    strain(ground, 0.7f * recipe->speed, width / 2, random);
    // A camera that travels sideways shears the ground about its horizon.
    float shear = spread(random, kg_smaller(0.5f * recipe->speed / ground->half_height, 0.4f));
    ground->previous.shear += shear;
    ground->previous.x += shear * ground->half_height;
}

static void add_figures(kg_scene *scene, const kg_scene_recipe *recipe, kg_random *random) {
    for (int i = 2, body = 0; i < scene->layer_count; i++) {
        kg_layer *layer = &scene->layers[i];
        if (body && kg_random_chance(random, 0.7f)) {
            attach(layer, &scene->layers[body + kg_random_below(random, i - body)], recipe->speed,
                   random);
        } else {
            float growth =
                kg_random_scale(random, 0.08f, 0.4f) * recipe->height / layer->half_width;
            layer->half_width *= kg_larger(growth, 1);
            layer->half_height *= kg_larger(growth, 1);
            strain(layer, 0.3f * recipe->speed, layer->half_width + 20, random);
            body = i;
        }
    }
}

// Haze takes most from what is furthest. Darkness is a black haze that takes from all alike.
static void add_haze(kg_scene *scene, kg_random *random) {
    bool dark = kg_random_chance(random, 0.4f);
    float tone = dark ? -125 : kg_random_between(random, -30, 100);
    float thickest = kg_random_between(random, 0.4f, 0.85f);
    for (int i = 0; i < scene->layer_count; i++) {
        kg_layer *layer = &scene->layers[i];
        float share = dark ? thickest : thickest * (1 - 0.7f * i / scene->layer_count);
        layer->contrast *= 1 - share;
        layer->brightness += share * (tone - layer->brightness);
    }
    scene->noise = kg_smaller(scene->noise, 1.5f);
}

// Smoke or a shadow passes over everything, and has no part in the true motion.
static void add_veil(kg_scene *scene, const kg_scene_recipe *recipe, kg_random *random) {
    kg_layer *veil = &scene->layers[scene->layer_count - 1];
    bool shadow = kg_random_chance(random, 0.5f);
    veil->hole_size = shadow ? kg_random_scale(random, 60, 300) : 0;
    veil->solidity = kg_random_between(random, 0.5f, 2);
    veil->transparency = kg_random_between(random, 0.55f, 0.9f);
    veil->half_width = veil->half_height =
        recipe->width * kg_random_scale(random, 0.1f, shadow ? 0.3f : 1.5f);
    veil->texels = kg_random_scale(random, 0.05f, 0.3f);
    veil->contrast = shadow ? 0 : kg_random_scale(random, 0.1f, 0.6f);
    veil->brightness = shadow ? -128 : spread(random, 80);
}

// Branches, railings and chairs: outlines far longer than a box has.
static void perforate(kg_scene *scene, kg_random *random) {
    for (kg_layer *layer = scene->layers + 1; layer < scene->layers + scene->layer_count; layer++) {
        if (kg_random_chance(random, 0.6f))
            continue;
        layer->hole_size = kg_random_scale(random, 20, 200);
        layer->solidity = kg_random_scale(random, 0.25f, 1.8f);
    }
}

static void harden(kg_scene *scene, const kg_scene_recipe *recipe, kg_random *random) {
    for (kg_layer *layer = scene->layers; layer < scene->layers + scene->layer_count; layer++) {
        if (layer->waves > 0) { // Relief, which bends the motion of any real surface.
            float size = layer == scene->layers ? recipe->width / 5.0f : layer->half_width + 20;
            layer->waves = 1 / (size * kg_random_scale(random, 1, 10));
            layer->pose.ripple =
                spread(random, kg_smaller(0.3f * recipe->speed, 0.03f / layer->waves));
        }
        if (kg_random_chance(random, 0.12f))
            layer->texels = kg_random_scale(random, 0.15f, 0.8f);
        if (kg_random_chance(random, 0.12f)) { // Sky, skin and paint.
            layer->contrast = kg_random_scale(random, 0.06f, 0.35f);
            layer->brightness = spread(random, 105);
        }
    }
    add_depth(scene, recipe, random);
    if (kg_random_chance(random, 0.2f))
        grow_foliage(scene, random);
    else if (kg_random_chance(random, 0.75f))
        add_figures(scene, recipe, random);
    if (kg_random_chance(random, 0.45f))
        perforate(scene, random);
    if (kg_random_chance(random, 0.6f)) {
        scene->noise = kg_random_scale(random, 0.2f, 1);
        scene->defocus = scene->quantiser = 0;
    }
    if (kg_random_chance(random, 0.2f))
        add_haze(scene, random);
    if (scene->layer_count > 2 && kg_random_chance(random, 0.3f))
        add_veil(scene, recipe, random);
    if (kg_random_chance(random, 0.15f))
        scene->shutter = kg_random_between(random, 0.2f, 0.5f);
}

// Walkers, animals and balls: small, quick, often plain, and never quite the same shape twice.
static void make_mover(kg_layer *layer, const kg_layer *background, kg_random *random) {
    float size = layer->half_width = kg_random_scale(random, 5, 30);
    layer->half_height = size * kg_random_scale(random, 0.6f, 2.5f);
    layer->waves = 1 / (size * kg_random_scale(random, 2, 5));
    layer->pose.ripple = spread(random, 0.08f / layer->waves);
    if (kg_random_chance(random, 0.5f)) {
        layer->contrast = kg_random_scale(random, 0.1f, 0.5f);
        layer->brightness = spread(random, 105);
    }
    follow(layer, background);
    float speed = size * kg_random_scale(random, 0.1f, 2.5f), heading = spread(random, (float)M_PI);
    layer->previous.ripple = 0;
    layer->previous.x += speed * cosf(heading);
    layer->previous.y += speed * sinf(heading);
    layer->previous.angle += spread(random, 0.1f);
}

static void fix_camera(kg_scene *scene, kg_random *random) {
    kg_layer *background = scene->layers;
    float pan = kg_random_chance(random, 0.5f) ? kg_random_scale(random, 0.3f, 6) : 0;
    background->pose.ripple = 0;
    background->previous = background->pose;
    background->previous.x += spread(random, pan);
    background->previous.y += spread(random, pan);
    for (int i = 1, body = 0; i < scene->layer_count; i++)
        if (body && kg_random_chance(random, 0.4f))
            attach(&scene->layers[i], &scene->layers[body], scene->layers[body].half_width, random);
        else
            make_mover(&scene->layers[body = i], background, random);
}

static void dim(kg_scene *scene, kg_random *random) {
    float pace = kg_random_scale(random, 0.01f, 0.2f);
    scene->layer_count = 1 + kg_random_below(random, kg_min(scene->layer_count, 3));
    for (kg_layer *layer = scene->layers; layer < scene->layers + scene->layer_count; layer++) {
        layer->texels = kg_random_scale(random, 0.3f, 2);
        layer->previous = kg_pose_between(&layer->pose, &layer->previous, pace);
    }
    scene->shutter = scene->quantiser = 0;
    scene->noise = kg_random_scale(random, 2, 16);
}

static void paint_speck(const kg_plane *texture, float x, float y, float deviation, float peak) {
    int reach = (int)(3 * deviation) + 1;
    for (int row = kg_max((int)y - reach, 0); row < kg_min((int)y + reach + 1, texture->height);
         row++) {
        uint8_t *pixels = kg_plane_row(texture, row);
        for (int i = kg_max((int)x - reach, 0); i < kg_min((int)x + reach + 1, texture->width);
             i++) {
            float squared = (i - x) * (i - x) + (row - y) * (row - y);
            float light = peak * expf(-squared / (2 * deviation * deviation));
            pixels[i] = (uint8_t)kg_smaller(pixels[i] + light + 0.5f, 255);
        }
    }
}

// Both textures have two texels to a pixel. A speck that is lost is in one, and another in the
// other.
static void paint_specks(const kg_plane textures[2], kg_random *random) {
    float width = (float)textures->width, height = (float)textures->height;
    int count = (int)(width * height / 4 * kg_random_scale(random, 0.015f, 0.12f));
    float deviation = kg_random_scale(random, 0.7f, 2), peak = kg_random_between(random, 120, 255);
    float lost = kg_random_chance(random, 0.4f) ? kg_random_between(random, 0, 0.45f) : 0;
    for (int n = 0; n < count; n++) {
        float x = 0, y = 0, size = deviation * kg_random_between(random, 0.85f, 1.15f);
        float light = peak * kg_random_between(random, 0.3f, 1);
        for (int i = 0; i < 2; i++) {
            if (i == 0 || kg_random_chance(random, lost)) {
                x = kg_random_between(random, 0, width);
                y = kg_random_between(random, 0, height);
            }
            paint_speck(&textures[i], x, y, size, light);
        }
    }
}

// Gives the texture that the earlier frame has.
static kg_plane seed_fluid(kg_scene *scene, const kg_scene_recipe *recipe, kg_random *random,
                           kg_arena *arena) {
    kg_plane textures[] = {kg_plane_alloc(arena, 2 * recipe->width, 2 * recipe->height, 0),
                           kg_plane_alloc(arena, 2 * recipe->width, 2 * recipe->height, 0)};
    if (!arena->failed)
        paint_specks(textures, random);
    kg_pose pose = {.x = recipe->width / 2.0f, .y = recipe->height / 2.0f, .zoom = 1};
    kg_layer fluid = {textures[0],
                      (float)recipe->width,
                      (float)recipe->height,
                      .texels = 2,
                      .contrast = 1,
                      .brightness = kg_random_between(random, 0, 15),
                      .waves = 1 / kg_random_scale(random, 16, 250),
                      .pose = pose,
                      .previous = pose};
    float speed = kg_smaller(recipe->speed, 8);
    fluid.pose.ripple = kg_smaller(speed, 0.1f / fluid.waves) * kg_random_between(random, 0.05f, 1);
    fluid.previous.x += spread(random, speed);
    fluid.previous.y += spread(random, speed);
    strain(&fluid, speed, recipe->width / 2.0f, random);
    *scene = (kg_scene){1, {fluid}, .gain = 1, .noise = kg_random_scale(random, 0.3f, 6)};
    return textures[1];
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

kg_scene_kind kg_scene_kind_draw(kg_random *random) {
    float draw = kg_random_between(random, 0, 1);
    return draw < 0.2f    ? KG_SCENE_FIXED
           : draw < 0.25f ? KG_SCENE_DIM
           : draw < 0.34f ? KG_SCENE_PARTICLES
                          : KG_SCENE_MOVING;
}

kg_scene_recipe kg_hard_recipe(int width, int height, const kg_plane *photos, int photo_count,
                               kg_random *random) {
    kg_scene_recipe recipe = {width, height, .textures = photos, .texture_count = photo_count};
    recipe.objects = (int)kg_random_scale(random, 3, KG_SCENE_LAYERS);
    recipe.speed =
        kg_random_scale(random, kg_random_chance(random, 0.75f) ? 2 : width / 10.0f, width / 3.0f);
    recipe.supple = kg_random_chance(random, 0.9f);
    return recipe;
}

kg_scene_recipe kg_gentle_recipe(int width, int height, const kg_plane *photos, int photo_count,
                                 kg_random *random) {
    kg_scene_recipe recipe = kg_hard_recipe(width, height, photos, photo_count, random);
    recipe.clean = true;
    recipe.speed = kg_random_scale(random, 2, 20);
    return recipe;
}

// The scene one frame earlier, with time running backwards.
static kg_scene rewound(const kg_scene *scene) {
    kg_scene earlier = *scene;
    for (int i = 0; i < scene->layer_count; i++) {
        const kg_layer *layer = &scene->layers[i];
        earlier.layers[i].pose = layer->previous;
        earlier.layers[i].previous = layer->pose;
    }
    return earlier;
}

bool kg_scene_film(kg_filmed_scene *filmed, kg_scene_kind kind, const kg_scene_recipe *recipe,
                   kg_random *random, kg_arena *arena) {
    kg_arena scratch = {0};
    kg_scene_recipe look = *recipe;
    if (kind == KG_SCENE_FIXED)
        look.objects = KG_SCENE_LAYERS;
    kg_scene now = kg_scene_compose(&look, random);
    kg_plane earlier_texture = now.layers->texture;
    if (kind == KG_SCENE_MOVING)
        harden(&now, recipe, random);
    else if (kind == KG_SCENE_FIXED)
        fix_camera(&now, random);
    else if (kind == KG_SCENE_DIM)
        dim(&now, random);
    else
        earlier_texture = seed_fluid(&now, recipe, random, &scratch);
    filmed->motions[0] = now;
    // The shutter opens evenly about each frame's time, so reversing time blurs it no differently.
    kg_scene before = filmed->motions[1] = rewound(&now);
    before.layers->texture = earlier_texture;
    if (kind == KG_SCENE_MOVING)
        change_light(&before, random);
    for (int i = 0; i < 2; i++)
        filmed->frames[i] = kg_plane_alloc(arena, recipe->width, recipe->height, 0);
    bool done = !arena->failed && !scratch.failed &&
                kg_scene_render(&now, random, &filmed->frames[0]) &&
                kg_scene_render(&before, random, &filmed->frames[1]);
    kg_arena_free(&scratch);
    return done;
}
