// The colours of all views, so that one direction or one level looks the same in each.
#pragma once

#include "common/numbers.h"
#include "pipeline/draw/blend.h"

#include <math.h>

#define KG_WHITE ((kg_colour){255, 255, 255, 255})
#define KG_BLACK ((kg_colour){0, 0, 0, 255})
#define KG_PANEL ((kg_colour){14, 17, 23, 215}) // Behind text, so that it reads on any footage.
#define KG_SHADOW ((kg_colour){8, 10, 14, 170}) // Around lines, likewise.
#define KG_VEIL ((kg_colour){18, 18, 18, 112})  // Over the footage, under colours that must tell.
#define KG_PALE ((kg_colour){222, 227, 234, 255})
#define KG_MUTED ((kg_colour){170, 178, 190, 255})
#define KG_GOOD ((kg_colour){80, 230, 160, 255})
#define KG_ALERT ((kg_colour){255, 190, 60, 255})
#define KG_DANGER ((kg_colour){255, 64, 64, 255})

// Right is red, down yellow, left cyan and up violet.
kg_colour kg_direction_colour(float u, float v);
// The same from a table, for many vectors: `inks` has a colour for each of kg_direction_hues.
enum { KG_HUES = 256 };
void kg_direction_inks(kg_ink inks[KG_HUES], const kg_picture *like);
void kg_direction_hues(uint8_t *hues, const float *u, const float *v, int count);
// From 0 to 1 through indigo, magenta, orange and pale yellow, ever brighter.
kg_colour kg_level_colour(float level);
// Consecutive identities get hues far apart.
kg_colour kg_identity_colour(int identity);

// How strongly a speed is shown, 0 to 1. The square root keeps slow motion visible beside fast.
static inline float kg_speed_level(float speed, float full_speed) {
    return sqrtf(kg_clampf(speed / full_speed, 0, 1));
}

// Colours a dense field, which has u and v for each pixel and no padding: hue for direction, from
// white at rest to saturated at its fastest, and black where unknown (not finite, or above 1e9).
// Each row of `rgb` holds `width` pixels of three bytes.
void kg_draw_dense_flow(const kg_plane *rgb, const float *flow);
