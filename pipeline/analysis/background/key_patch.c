#include "pipeline/analysis/background/key_patch.h"

enum { SIDE = KG_KEY_PATCH, AREA = KG_KEY_PATCH_AREA, TAPS = 4 };

// The spline spreads each pixel's noise over about so many.
static const float NOISE_SPREAD = 2.5f;
// No patch is trusted to better than this many pixels, so that a few bold ones cannot rule.
static const float FINEST_ERROR = 0.02f;
// Noise alone gives about this likeness.
static const float CHANCE = 0.15f;

// A cubic B-spline, or its slope. It blurs alike at every fraction, so none is favoured.
static void spline_taps(float taps[TAPS], float t, bool slope) {
    float s = 1 - t;
    taps[0] = slope ? -s * s / 2 : s * s * s / 6;
    taps[1] = slope ? t * (1.5f * t - 2) : 2.0f / 3 + t * t * (t / 2 - 1);
    taps[2] = slope ? s * (2 - 1.5f * s) : 2.0f / 3 + s * s * (s / 2 - 1);
    taps[3] = slope ? t * t / 2 : t * t * t / 6;
}

// False if the patch is not all within the plane.
static bool sample(float values[AREA], const kg_plane *plane, kg_point centre, bool slope_x,
                   bool slope_y) {
    float left = centre.x - (SIDE - 1) / 2.0f, top = centre.y - (SIDE - 1) / 2.0f;
    if (!(left >= 1 && top >= 1 && left + SIDE + TAPS - 1 <= (float)plane->width &&
          top + SIDE + TAPS - 2 <= (float)plane->height))
        return false;
    float across[TAPS], down[TAPS], pixels[SIDE + TAPS][SIDE + TAPS], rows[SIDE + TAPS][SIDE];
    spline_taps(across, left - floorf(left), slope_x);
    spline_taps(down, top - floorf(top), slope_y);
    for (int y = 0; y < SIDE + TAPS - 1; y++) {
        const uint8_t *source = kg_plane_row(plane, (int)top - 1 + y) + (int)left - 1;
        for (int x = 0; x < SIDE + TAPS; x++)
            pixels[y][x] = (float)(source[x] - 128);
    }
    for (int y = 0; y < SIDE + TAPS - 1; y++)
        for (int x = 0; x < SIDE; x++)
            rows[y][x] = across[0] * pixels[y][x] + across[1] * pixels[y][x + 1] +
                         across[2] * pixels[y][x + 2] + across[3] * pixels[y][x + 3];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            values[y * SIDE + x] = down[0] * rows[y][x] + down[1] * rows[y + 1][x] +
                                   down[2] * rows[y + 2][x] + down[3] * rows[y + 3][x];
    return true;
}

static float dot(const float *a, const float *b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < AREA; i++)
        sum += a[i] * b[i];
    return sum;
}

static void remove_mean(float *values) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < AREA; i++)
        sum += values[i];
    for (int i = 0; i < AREA; i++)
        values[i] -= sum / AREA;
}

// The sum of the products of their differences between neighbours, down and across.
static float shared_detail(const float *a, const float *b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
    for (int i = 0; i < AREA - SIDE; i++) {
        float across = (a[i + 1] - a[i]) * (b[i + 1] - b[i]);
        sum += (a[i + SIDE] - a[i]) * (b[i + SIDE] - b[i]) +
               ((i & (SIDE - 1)) < SIDE - 1 ? across : 0);
    }
    return sum;
}

static void remove_light(float *gradient, const kg_key_patch *from) {
    remove_mean(gradient);
    float share = dot(gradient, from->values) / from->energy;
    for (int i = 0; i < AREA; i++)
        gradient[i] -= share * from->values[i];
}

bool kg_key_patch_take(kg_key_patch *patch, const kg_plane *plane, kg_point centre) {
    // On whole pixels, because between them noise and its gradient are correlated.
    centre = patch->centre = (kg_point){floorf(centre.x) + 0.5f, floorf(centre.y) + 0.5f};
    if (!sample(patch->values, plane, centre, false, false))
        return false;
    sample(patch->along_x, plane, centre, true, false);
    sample(patch->along_y, plane, centre, false, true);
    remove_mean(patch->values);
    patch->energy = dot(patch->values, patch->values) + 1e-3f;
    patch->roughness = shared_detail(patch->values, patch->values);
    remove_light(patch->along_x, patch);
    remove_light(patch->along_y, patch);
    patch->xx = dot(patch->along_x, patch->along_x);
    patch->xy = dot(patch->along_x, patch->along_y);
    patch->yy = dot(patch->along_y, patch->along_y);
    float trace = patch->xx + patch->yy;
    // So that a straight edge has an inverse too.
    patch->xx += 1e-3f * trace;
    patch->yy += 1e-3f * trace;
    return trace > 2;
}

// One step of Lucas and Kanade's method. Its gradients are the key frame's alone, so the new
// frame's noise cannot pull it. Their own noise would shorten the step, by about the likeness.
bool kg_key_patch_find(const kg_key_patch *patch, const kg_plane *plane, kg_point at,
                       kg_patch_match *match) {
    float values[AREA];
    if (!sample(values, plane, at, false, false))
        return false;
    remove_mean(values);
    float scale = sqrtf(patch->energy / (dot(values, values) + 1e-3f));
    float x = dot(values, patch->along_x) * scale, y = dot(values, patch->along_y) * scale;
    float determinant = patch->xx * patch->yy - patch->xy * patch->xy;
    kg_point off = {(patch->xy * y - patch->yy * x) / determinant,
                    (patch->xy * x - patch->xx * y) / determinant};
    float left_over =
        2 * (patch->energy - dot(values, patch->values) * scale) + off.x * x + off.y * y;
    float variance = NOISE_SPREAD * kg_larger(left_over, 0) / AREA +
                     FINEST_ERROR * FINEST_ERROR * (patch->xx + patch->yy) / 2;
    float correlation = shared_detail(values, patch->values) /
                        sqrtf(patch->roughness * shared_detail(values, values) + 1e-3f);
    float likeness = kg_larger(correlation - CHANCE, 0) / (1 - CHANCE),
          signal = kg_larger(correlation, 0.4f);
    *match =
        (kg_patch_match){kg_point_scaled(off, 1 / signal), likeness, likeness * signal / variance};
    return true;
}
