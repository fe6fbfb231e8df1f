// Blending into a YUV 4:2:0 picture, in its own range and matrix. Everything is clipped to it.
#pragma once

#include "common/plane.h"

// Gamma-encoded RGB, and opacity. All from 0 to 255.
typedef struct {
    uint8_t r, g, b, alpha;
} kg_colour;

// A colour as one picture stores it.
typedef struct {
    uint8_t yuv[3], alpha;
} kg_ink;

typedef struct {
    int x, y, width, height;
} kg_rect;

// A small picture with an opacity for each sample. Its sizes are even.
typedef struct {
    kg_picture picture;
    kg_plane opacity[2]; // For luma, and for chroma.
} kg_sprite;

kg_ink kg_ink_for(const kg_picture *picture, kg_colour colour);
// `amount` is 0 for `from` and 1 for `to`.
kg_colour kg_colour_mix(kg_colour from, kg_colour to, float amount);
// Multiplies the opacity by 0 to 1.
kg_colour kg_colour_fade(kg_colour colour, float opacity);

// Part of a picture, sharing its pixels. `area` lies inside it and starts at even coordinates.
kg_picture kg_picture_part(const kg_picture *picture, kg_rect area);

void kg_draw_clear(const kg_picture *picture, kg_colour colour);
// Covers all of it, by the colour's opacity.
void kg_draw_veil(const kg_picture *picture, kg_colour colour);
// Takes the colour out, and keeps `brightness` (0 to 1) of the light.
void kg_draw_grey(const kg_picture *picture, float brightness);
// Copies as much of `source` as fits, repeating its last row and column over any remainder.
void kg_draw_copy(const kg_picture *picture, const kg_picture *source);

// Given the same drawing on black and on white, turns the first into that drawing alone: its own
// colours, and its opacity.
void kg_lift_drawing(const kg_picture *on_black, const kg_picture *on_white);

// Paints through `mask`, whose top left corner goes at (x, y).
void kg_draw_mask(const kg_picture *picture, const kg_plane *mask, int x, int y, kg_ink ink);

// Transparent, and in the range and matrix of `like`. Check `arena->failed`.
kg_sprite kg_sprite_alloc(kg_arena *arena, const kg_picture *like, int width, int height);
// `x` and `y` are even, and `opacity` is 0 to 255.
void kg_draw_sprite(const kg_picture *picture, const kg_sprite *sprite, int x, int y, int opacity);

// All in 16 bits, so that loops over it vectorise well.
static inline uint8_t kg_blended(uint8_t under, uint8_t over, uint8_t coverage, uint16_t opacity) {
    uint16_t weight = (uint16_t)(coverage * (uint16_t)(opacity + 1)) >> 8;
    weight += weight >> 7;
    return (uint16_t)(under * (uint16_t)(256 - weight) + over * weight + 128) >> 8;
}

// Moves each of `count` samples towards `colours` by `opacities` times `opacity`.
void kg_blend_row(uint8_t *restrict samples, const uint8_t *restrict colours,
                  const uint8_t *restrict opacities, int opacity, int count);
