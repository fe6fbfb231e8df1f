#include "pipeline/draw/palette.h"

#include <float.h>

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

// atan2 in turns from 0 to 1, within a ten-thousandth. Unlike the library's, it vectorises.
static inline float turns_of(float u, float v) {
    float across = fabsf(u), down = fabsf(v);
    bool steep = down > across;
    float slope = (steep ? across : down) / ((steep ? down : across) + FLT_MIN);
    float square = slope * slope;
    float turns =
        slope * (0.159030f + square * (-0.051116f + square * (0.023279f - square * 0.006193f)));
    turns = steep ? 0.25f - turns : turns;
    turns = u < 0 ? 0.5f - turns : turns;
    return v < 0 ? 1 - turns : turns;
}

kg_colour kg_direction_colour(float u, float v) {
    return wheel_colour(turns_of(u, v));
}

void kg_direction_inks(kg_ink inks[KG_HUES], const kg_picture *like) {
    for (int i = 0; i < KG_HUES; i++)
        inks[i] = kg_ink_for(like, wheel_colour((float)i / KG_HUES));
}

void kg_direction_hues(uint8_t *restrict hues, const float *u, const float *v, int count) {
    for (int i = 0; i < count; i++)
        hues[i] = (uint8_t)(int)(turns_of(u[i], v[i]) * KG_HUES + 0.5f);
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

static bool is_known(const float *vector) {
    return (fabsf(vector[0]) <= 1e9f) & (fabsf(vector[1]) <= 1e9f);
}

static float square_of(const float *vector) {
    return vector[0] * vector[0] + vector[1] * vector[1];
}

static float fastest_speed(const float *flow, size_t count) {
    float fastest = 1; // A still scene stays white, rather than showing its noise at full colour.
    for (const float *vector = flow; vector < flow + 2 * count; vector += 2)
        if (square_of(vector) > fastest && is_known(vector))
            fastest = square_of(vector);
    return sqrtf(fastest);
}

enum { HUES = 2048, FULL_LEVEL = 1024 };

static uint8_t from_white(uint8_t channel, unsigned level) {
    return (uint8_t)(255 - ((255U - channel) * level + FULL_LEVEL / 2) / FULL_LEVEL);
}

// `hues` goes all the way round to the first again, and then has black.
static void colour_row(uint8_t *rgb, const float *flow, int width, const kg_colour *hues,
                       float full_speed) {
    int hue[KG_LARGEST_SIDE], level[KG_LARGEST_SIDE];
    for (int x = 0; x < width; x++) {
        const float *vector = flow + 2 * x;
        float place = turns_of(vector[0], vector[1]) * HUES + 0.5f;
        float strength = kg_speed_level(sqrtf(square_of(vector)), full_speed);
        hue[x] = (int)(is_known(vector) ? place : HUES + 1);
        level[x] = (int)(is_known(vector) ? strength * FULL_LEVEL + 0.5f : FULL_LEVEL);
    }
    for (int x = 0; x < width; x++) {
        kg_colour colour = hues[hue[x]];
        rgb[3 * x] = from_white(colour.r, level[x]);
        rgb[3 * x + 1] = from_white(colour.g, level[x]);
        rgb[3 * x + 2] = from_white(colour.b, level[x]);
    }
}

void kg_draw_dense_flow(const kg_plane *rgb, const float *flow) {
    kg_colour hues[HUES + 2] = {[HUES + 1] = KG_BLACK};
    for (int i = 0; i <= HUES; i++)
        hues[i] = wheel_colour((float)i / HUES);
    float full_speed = fastest_speed(flow, (size_t)rgb->width * rgb->height);
    for (int y = 0; y < rgb->height; y++)
        colour_row(kg_plane_row(rgb, y), flow + (size_t)2 * y * rgb->width, rgb->width, hues,
                   full_speed);
}
