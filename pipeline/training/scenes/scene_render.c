// Draws a scene at twice the size, then does to it what a camera and a codec do.
#include "pipeline/training/scenes/scene_geometry.h"

#include <string.h>

enum { MARGIN = 6, TAPS = 4 * MARGIN + 2, MOST_EXPOSURES = 10, BLOCK = 8 };

// Two samples a pixel each way, with MARGIN pixels more on every side.
typedef struct {
    float *values;
    int width, height;
} canvas;

static float mirror(float position, int size) {
    float last = (float)(size - 1), period = 2 * last + 1e-3f, distance = fabsf(position);
    float folded = distance - period * (float)(int)(distance / period);
    return kg_clampf(last - fabsf(folded - last), 0, last);
}

static float texel(const kg_plane *texture, float x, float y) {
    x = mirror(x, texture->width);
    y = mirror(y, texture->height);
    int left = (int)x, top = (int)y, right = kg_min(left + 1, texture->width - 1);
    const uint8_t *upper = kg_plane_row(texture, top);
    const uint8_t *lower = kg_plane_row(texture, kg_min(top + 1, texture->height - 1));
    float above = upper[left] + (x - left) * (upper[right] - upper[left]);
    float below = lower[left] + (x - left) * (lower[right] - lower[left]);
    return above + (y - top) * (below - above);
}

static float sample_position(int sample) {
    return sample * 0.5f - MARGIN - 0.25f;
}

static int nearest_sample(float position, int limit) {
    return (int)kg_clampf(2 * (position + MARGIN) + 1, 0, (float)limit);
}

static void draw_layer(const canvas *target, const kg_layer *layer, const kg_pose *pose) {
    kg_affine to_layer = kg_pose_to_layer(pose);
    float reach = kg_layer_reach(layer, pose);
    int left = nearest_sample(pose->x - reach, target->width);
    int right = nearest_sample(pose->x + reach, target->width);
    int bottom = nearest_sample(pose->y + reach, target->height);
    for (int y = nearest_sample(pose->y - reach, target->height); y < bottom; y++) {
        float *row = target->values + (size_t)y * target->width;
        for (int x = left; x < right; x++) {
            kg_scene_point own = kg_affine_apply(&to_layer, sample_position(x), sample_position(y));
            float cover = kg_layer_cover(layer, own) * (1 - layer->transparency);
            if (cover == 0)
                continue;
            kg_scene_point bend = kg_layer_bend(layer, pose, own);
            float value =
                texel(&layer->texture, layer->texture_x + layer->texels * (own.x + bend.x),
                      layer->texture_y + layer->texels * (own.y + bend.y));
            row[x] += cover * (128 + layer->contrast * (value - 128) + layer->brightness - row[x]);
        }
    }
}

static int count_exposures(const kg_scene *scene) {
    float longest = 0;
    for (const kg_layer *layer = scene->layers; layer < scene->layers + scene->layer_count; layer++)
        longest = fmaxf(
            longest, hypotf(layer->pose.x - layer->previous.x, layer->pose.y - layer->previous.y));
    return (int)kg_clampf(ceilf(longest * scene->shutter), 1, MOST_EXPOSURES);
}

static void expose(const kg_scene *scene, const canvas *sum, const canvas *instant) {
    int exposures = count_exposures(scene);
    for (int i = 0; i < exposures; i++) {
        float time = 1 + scene->shutter * ((i + 0.5f) / exposures - 0.5f);
        for (int index = 0; index < scene->layer_count; index++) {
            const kg_layer *layer = &scene->layers[index];
            kg_pose pose =
                exposures > 1 ? kg_pose_between(&layer->previous, &layer->pose, time) : layer->pose;
            draw_layer(instant, layer, &pose);
        }
        for (size_t at = 0; at < (size_t)sum->width * sum->height; at++)
            sum->values[at] += instant->values[at] / exposures;
    }
}

// Blurs by the lens, and keeps one sample a pixel. `column` holds one row of the canvas.
static void reduce(const canvas *fine, float defocus, float *column, const canvas *image) {
    float taps[TAPS], total = 0, variance = 0.36f * 0.36f + defocus * defocus;
    for (int i = 0; i < TAPS; i++)
        total += taps[i] = expf(fmaxf(-powf(sample_position(i), 2) / (2 * variance), -20));
    for (int y = 0; y < image->height; y++) {
        memset(column, 0, fine->width * sizeof(float));
        for (int i = 0; i < TAPS; i++)
            for (int x = 0; x < fine->width; x++)
                column[x] += taps[i] / total * fine->values[(size_t)(2 * y + i) * fine->width + x];
        for (int i = 0; i < TAPS; i++)
            for (int x = 0; x < image->width; x++)
                image->values[(size_t)y * image->width + x] += taps[i] / total * column[2 * x + i];
    }
}

// Multiplies every row by `basis`, and transposes: twice makes a two-dimensional transform.
static void transform_rows(float block[BLOCK][BLOCK], float basis[BLOCK][BLOCK]) {
    float result[BLOCK][BLOCK] = {0};
    for (int k = 0; k < BLOCK; k++)
        for (int y = 0; y < BLOCK; y++)
            for (int x = 0; x < BLOCK; x++)
                result[k][y] += basis[k][x] * block[y][x];
    memcpy(block, result, sizeof result);
}

static void compress(const canvas *image, float step) {
    float forward[BLOCK][BLOCK], backward[BLOCK][BLOCK], block[BLOCK][BLOCK];
    for (int k = 0; k < BLOCK; k++)
        for (int x = 0; x < BLOCK; x++)
            forward[k][x] = backward[x][k] =
                sqrtf((k ? 2.0f : 1.0f) / BLOCK) * cosf((float)M_PI * k * (x + 0.5f) / BLOCK);
    for (int top = 0; top + BLOCK <= image->height; top += BLOCK)
        for (int left = 0; left + BLOCK <= image->width; left += BLOCK) {
            float *corner = image->values + (size_t)top * image->width + left;
            for (int y = 0; y < BLOCK; y++)
                memcpy(block[y], corner + y * image->width, sizeof block[y]);
            transform_rows(block, forward);
            transform_rows(block, forward);
            for (int y = 0; y < BLOCK; y++)
                for (int x = 0; x < BLOCK; x++)
                    block[y][x] = step * rintf(block[y][x] / step);
            transform_rows(block, backward);
            transform_rows(block, backward);
            for (int y = 0; y < BLOCK; y++)
                memcpy(corner + y * image->width, block[y], sizeof block[y]);
        }
}

static canvas canvas_alloc(kg_arena *arena, int width, int height) {
    return (canvas){kg_arena_floats(arena, (size_t)width * height), width, height};
}

bool kg_scene_render(const kg_scene *scene, kg_random *random, const kg_plane *frame) {
    kg_arena arena = {0};
    int width = frame->width, height = frame->height;
    canvas sum = canvas_alloc(&arena, 2 * width + 4 * MARGIN, 2 * height + 4 * MARGIN);
    canvas instant = canvas_alloc(&arena, sum.width, sum.height);
    canvas image = canvas_alloc(&arena, width, height);
    bool done = !arena.failed;
    if (done) {
        expose(scene, &sum, &instant);
        reduce(&sum, scene->defocus, instant.values, &image);
        for (size_t at = 0; at < (size_t)width * height; at++)
            image.values[at] = scene->gain * image.values[at] + scene->offset +
                               scene->noise * kg_random_normal(random);
        if (scene->quantiser > 0)
            compress(&image, scene->quantiser);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                kg_plane_row(frame, y)[x] =
                    (uint8_t)(kg_clampf(image.values[(size_t)y * width + x], 0, 255) + 0.5f);
    }
    kg_arena_free(&arena);
    return done;
}
