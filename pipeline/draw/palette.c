#include "pipeline/draw/palette.h"

#include "common/numbers.h"

#include <math.h>

// `position` is from 0 to count - 1.
static kg_colour between_stops(const kg_colour *stops, int count, float position) {
    position = kg_clampf(position, 0, (float)(count - 1));
    int below = kg_min((int)position, count - 2);
    return kg_colour_mix(stops[below], stops[below + 1], position - (float)below);
}

static kg_colour wheel_colour(float turns) {
    static const kg_colour stops[] = {
        {255, 72, 88, 255},   {255, 148, 40, 255}, {252, 222, 40, 255},
        {84, 226, 88, 255},   {24, 218, 232, 255}, {64, 142, 255, 255},
        {158, 104, 255, 255}, {250, 88, 216, 255}, {255, 72, 88, 255}};
    return between_stops(stops, KG_COUNT(stops), (turns - floorf(turns)) * (KG_COUNT(stops) - 1));
}

kg_colour kg_direction_colour(float u, float v) {
    return wheel_colour(atan2f(v, u) * (float)(0.5 / M_PI));
}

kg_colour kg_level_colour(float level) {
    static const kg_colour stops[] = {{14, 10, 40, 255},   {78, 26, 134, 255},
                                      {186, 52, 124, 255}, {248, 124, 62, 255},
                                      {254, 206, 84, 255}, {254, 252, 200, 255}};
    return between_stops(stops, KG_COUNT(stops), level * (KG_COUNT(stops) - 1));
}

kg_colour kg_identity_colour(int identity) {
    const float golden_turn = 0.381966f;
    return kg_colour_mix(wheel_colour((float)(identity % 1024) * golden_turn), KG_WHITE, 0.12f);
}

float kg_speed_level(float speed, float full_speed) {
    return sqrtf(kg_clampf(speed / full_speed, 0, 1));
}

static bool is_known(float u, float v) {
    return fabsf(u) <= 1e9f && fabsf(v) <= 1e9f;
}

static float fastest_speed(const float *u, const float *v, size_t count) {
    float fastest = 1; // A still scene stays white, rather than showing its noise at full colour.
    for (size_t i = 0; i < count; i++)
        if (is_known(u[i], v[i]))
            fastest = fmaxf(fastest, u[i] * u[i] + v[i] * v[i]);
    return sqrtf(fastest);
}

static kg_colour flow_colour(float u, float v, float full_speed) {
    if (!is_known(u, v))
        return KG_BLACK;
    return kg_colour_mix(KG_WHITE, kg_direction_colour(u, v),
                         kg_speed_level(sqrtf(u * u + v * v), full_speed));
}

float kg_draw_dense_flow(const kg_picture *picture, const float *u, const float *v,
                         float full_speed) {
    const kg_plane *luma = &picture->planes[0];
    if (!(full_speed > 0))
        full_speed = fastest_speed(u, v, (size_t)luma->width * luma->height);
    for (int y = 0; y < luma->height; y += 2)
        for (int x = 0; x < luma->width; x += 2) {
            int chroma[2] = {2, 2};
            for (int corner = 0; corner < 4; corner++) {
                int column = kg_min(x + corner % 2, luma->width - 1);
                int row = kg_min(y + corner / 2, luma->height - 1);
                size_t i = (size_t)row * luma->width + column;
                kg_ink ink = kg_ink_for(picture, flow_colour(u[i], v[i], full_speed));
                kg_plane_row(luma, row)[column] = ink.yuv[0];
                chroma[0] += ink.yuv[1];
                chroma[1] += ink.yuv[2];
            }
            for (int p = 1; p < 3; p++)
                kg_plane_row(&picture->planes[p], y / 2)[x / 2] = (uint8_t)(chroma[p - 1] / 4);
        }
    return full_speed;
}
