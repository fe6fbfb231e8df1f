// Composes scenes at random, moves them, and knows their true motion.
#include "pipeline/training/scenes/scene.h"

#include "pipeline/training/scenes/scene_geometry.h"

enum { UNBENDING_STEPS = 5 };

static float spread(kg_random *random, float limit) {
    return kg_random_between(random, -limit, limit);
}

static void paint_disc(const kg_plane *texture, kg_random *random, float radius) {
    float cx = kg_random_between(random, 0, texture->width);
    float cy = kg_random_between(random, 0, texture->height);
    float tone = kg_random_between(random, 40, 215);
    float slope_x = spread(random, 20 / radius), slope_y = spread(random, 20 / radius);
    int right = kg_min((int)(cx + radius) + 2, texture->width);
    int bottom = kg_min((int)(cy + radius) + 2, texture->height);
    for (int y = kg_max((int)(cy - radius) - 1, 0); y < bottom; y++) {
        uint8_t *row = kg_plane_row(texture, y);
        for (int x = kg_max((int)(cx - radius) - 1, 0); x < right; x++) {
            float dx = x - cx, dy = y - cy;
            float cover = kg_clampf((radius - sqrtf(dx * dx + dy * dy)) / 2 + 0.5f, 0, 1);
            float value = kg_clampf(tone + slope_x * dx + slope_y * dy, 0, 255);
            row[x] = (uint8_t)(row[x] + cover * (value - row[x]) + 0.5f);
        }
    }
}

void kg_scene_paint_texture(const kg_plane *texture, kg_random *random) {
    const float smallest = 2.5f, largest = 60;
    for (int y = 0; y < texture->height; y++)
        for (int x = 0; x < texture->width; x++)
            kg_plane_row(texture, y)[x] = 128;
    // A density of 1 / radius^3 looks the same at every scale.
    for (int i = 0; i < texture->width * texture->height / 40; i++) {
        float share = kg_random_between(random, smallest * smallest / (largest * largest), 1);
        paint_disc(texture, random, smallest / sqrtf(share));
    }
}

static kg_affine pose_to_frame(const kg_pose *pose) {
    float c = pose->zoom * cosf(pose->angle), s = pose->zoom * sinf(pose->angle);
    return (kg_affine){c, c * pose->shear - s, pose->x, s, s * pose->shear + c, pose->y};
}

kg_affine kg_pose_to_layer(const kg_pose *pose) {
    kg_affine m = pose_to_frame(pose);
    float scale = 1 / (m.xx * m.yy - m.xy * m.yx);
    kg_affine inverse = {m.yy * scale, -m.xy * scale, 0, -m.yx * scale, m.xx * scale, 0};
    inverse.x = -inverse.xx * m.x - inverse.xy * m.y;
    inverse.y = -inverse.yx * m.x - inverse.yy * m.y;
    return inverse;
}

kg_pose kg_pose_between(const kg_pose *from, const kg_pose *to, float share) {
    return (kg_pose){from->x + share * (to->x - from->x),
                     from->y + share * (to->y - from->y),
                     from->angle + share * (to->angle - from->angle),
                     from->zoom * powf(to->zoom / from->zoom, share),
                     from->shear + share * (to->shear - from->shear),
                     from->ripple + share * (to->ripple - from->ripple)};
}

static kg_layer dress_layer(const kg_scene_recipe *recipe, kg_random *random) {
    kg_layer layer = {.texture = recipe->textures[kg_random_below(random, recipe->texture_count)]};
    layer.texture_x = kg_random_between(random, 0, layer.texture.width);
    layer.texture_y = kg_random_between(random, 0, layer.texture.height);
    layer.texels = kg_random_chance(random, 0.5f) ? 2 : kg_random_between(random, 0.8f, 2);
    layer.contrast = kg_random_chance(random, 0.7f) ? 1 : kg_random_between(random, 0.3f, 1);
    layer.brightness = (1 - layer.contrast) * spread(random, 100);
    layer.pose.angle = spread(random, kg_random_chance(random, 0.5f) ? 0.05f : (float)M_PI);
    layer.pose.zoom = 1;
    return layer;
}

// Adds a shift of up to `speed`, and a turn, zoom and shear that add about as much at `radius`.
static void add_motion(kg_layer *layer, kg_random *random, float speed, float radius) {
    float heading = spread(random, (float)M_PI), distance = kg_random_between(random, 0, speed);
    float strain = fminf(speed / radius, 0.15f) * kg_random_between(random, 0, 0.7f);
    layer->previous.x -= distance * cosf(heading);
    layer->previous.y -= distance * sinf(heading);
    layer->previous.angle += spread(random, strain * 0.6f);
    layer->previous.zoom *= expf(spread(random, strain));
    layer->previous.shear += spread(random, strain * 0.8f);
}

static kg_layer compose_object(const kg_scene_recipe *recipe, const kg_scene *scene,
                               kg_random *random) {
    float side = (float)kg_min(recipe->width, recipe->height);
    kg_layer layer = dress_layer(recipe, random);
    layer.shape = kg_random_chance(random, 0.5f) ? KG_SHAPE_BOX : KG_SHAPE_ELLIPSE;
    layer.half_width = kg_random_scale(random, 0.03f * side, 0.5f * side);
    layer.half_height = layer.half_width * kg_random_scale(random, 0.4f, 1.5f);
    if (kg_random_chance(random, 0.2f))
        layer.half_height = kg_random_between(random, 1.5f, 6);
    layer.pose.x = kg_random_between(random, 0, recipe->width);
    layer.pose.y = kg_random_between(random, 0, recipe->height);
    // Half of the objects move much as what lies behind them does, like parts of one scene.
    float u = 0, v = 0, speed = recipe->speed;
    if (kg_random_chance(random, 0.5f)) {
        kg_scene_motion(scene, layer.pose.x, layer.pose.y, &u, &v);
        speed *= 0.3f;
    }
    layer.previous = layer.pose;
    layer.previous.x -= u;
    layer.previous.y -= v;
    add_motion(&layer, random, speed, fmaxf(layer.half_width, 0.2f * side));
    return layer;
}

kg_scene kg_scene_compose(const kg_scene_recipe *recipe, kg_random *random) {
    kg_scene scene = {.layer_count = 1, .layers = {dress_layer(recipe, random)}, .gain = 1};
    kg_layer *background = &scene.layers[0];
    background->pose.x = recipe->width / 2.0f;
    background->pose.y = recipe->height / 2.0f;
    background->previous = background->pose;
    add_motion(background, random, recipe->speed * 0.7f, recipe->width / 2.0f);
    int objects = recipe->objects - kg_random_below(random, recipe->objects / 2 + 1);
    while (scene.layer_count < kg_min(1 + objects, KG_SCENE_LAYERS)) {
        scene.layers[scene.layer_count] = compose_object(recipe, &scene, random);
        scene.layer_count++;
    }
    for (int i = 0; recipe->supple && i < scene.layer_count; i++) {
        kg_layer *layer = &scene.layers[i];
        layer->waves = 1 / kg_random_scale(random, 40, 400);
        if (kg_random_chance(random, 0.7f))
            layer->pose.ripple =
                spread(random, fminf(0.25f * recipe->speed, 0.025f / layer->waves));
    }
    if (!recipe->clean) {
        scene.shutter = kg_random_chance(random, 0.3f) ? kg_random_between(random, 0, 0.5f) : 0;
        scene.defocus = kg_random_chance(random, 0.3f) ? kg_random_between(random, 0.3f, 1.2f) : 0;
        scene.noise = kg_random_scale(random, 0.3f, 4);
        scene.quantiser = kg_random_chance(random, 0.3f) ? kg_random_scale(random, 3, 16) : 0;
    }
    return scene;
}

void kg_scene_advance(kg_scene *scene) {
    for (kg_layer *layer = scene->layers; layer < scene->layers + scene->layer_count; layer++) {
        kg_pose next = kg_pose_between(&layer->previous, &layer->pose, 2);
        layer->previous = layer->pose;
        layer->pose = next;
    }
}

static kg_scene_point previous_place(const kg_layer *layer, kg_scene_point own) {
    kg_scene_point now = kg_layer_bend(layer, &layer->pose, own), was = own;
    for (int i = 0; i < UNBENDING_STEPS; i++) {
        kg_scene_point then = kg_layer_bend(layer, &layer->previous, was);
        was = (kg_scene_point){own.x + now.x - then.x, own.y + now.y - then.y};
    }
    kg_affine to_previous = pose_to_frame(&layer->previous);
    return kg_affine_apply(&to_previous, was.x, was.y);
}

int kg_scene_motion(const kg_scene *scene, float x, float y, float *u, float *v) {
    for (int index = scene->layer_count - 1;; index--) {
        const kg_layer *layer = &scene->layers[index];
        float reach = kg_layer_reach(layer, &layer->pose);
        if (index && (fabsf(x - layer->pose.x) > reach || fabsf(y - layer->pose.y) > reach))
            continue;
        kg_affine to_layer = kg_pose_to_layer(&layer->pose);
        kg_scene_point own = kg_affine_apply(&to_layer, x, y);
        if (index && kg_layer_cover(layer, own) * (1 - layer->transparency) < 0.5f)
            continue;
        kg_scene_point was = previous_place(layer, own);
        *u = x - was.x;
        *v = y - was.y;
        return index;
    }
}
