#include "models/core/whitened_patches.h"

#include "common/numbers.h"
#include "models/core/matrix.h"

#include <math.h>
#include <string.h>

enum { PATCHES_AT_ONCE = 32 };

// Grey levels to a standard deviation, and the whitened variance below which a patch fades.
static const float SHOWN_CONTRAST = 48, FAINT = 0.05f;

kg_filter_bank kg_patch_filters(kg_arena *arena, const kg_whitening *whitening,
                                const float *filters, int count) {
    float *on_pixels = kg_arena_floats(arena, (size_t)count * KG_PATCH_AREA);
    if (on_pixels)
        kg_multiply_small(on_pixels, filters, whitening->basis, count, whitening->components,
                          KG_PATCH_AREA);
    return kg_filter_bank_make(arena, on_pixels, count, KG_PATCH_AREA);
}

static void take_patch(const kg_plane *luma, int left, int top, float *values) {
    for (int y = 0; y < KG_PATCH; y++)
        for (int x = 0; x < KG_PATCH; x++)
            values[y * KG_PATCH + x] = kg_plane_row(luma, top + y)[left + x];
}

static void draw_patch(const float *values, const kg_plane *shown, int left, int top) {
    float variance = cblas_sdot(KG_PATCH_AREA, values, 1, values, 1) / KG_PATCH_AREA;
    float scale = SHOWN_CONTRAST / sqrtf(variance + FAINT);
    uint8_t greys[KG_PATCH_AREA];
    for (int i = 0; i < KG_PATCH_AREA; i++)
        greys[i] = (uint8_t)kg_clampf(128.5f + scale * values[i], 16, 235);
    // A plane's rows are padded to whole patches.
    for (int y = 0; y < kg_min(KG_PATCH, shown->height - top); y++)
        memcpy(kg_plane_row(shown, top + y) + left, greys + y * KG_PATCH, KG_PATCH);
}

void kg_draw_whitened(const kg_whitening *whitening, const kg_plane *luma, const kg_plane *shown) {
    float in_place[KG_PATCH_AREA * KG_PATCH_AREA];
    float plain[PATCHES_AT_ONCE][KG_PATCH_AREA], whitened[PATCHES_AT_ONCE][KG_PATCH_AREA];
    kg_whitening_in_place(whitening, in_place);
    for (int top = 0; top < shown->height; top += KG_PATCH)
        for (int left = 0; left < shown->width; left += PATCHES_AT_ONCE * KG_PATCH) {
            int count = kg_min(PATCHES_AT_ONCE, kg_divide_up(shown->width - left, KG_PATCH));
            for (int i = 0; i < count; i++)
                take_patch(luma, left + i * KG_PATCH, top, plain[i]);
            kg_multiply(whitened[0], 0, plain[0], in_place, count, KG_PATCH_AREA, KG_PATCH_AREA);
            for (int i = 0; i < count; i++)
                draw_patch(whitened[i], shown, left + i * KG_PATCH, top);
        }
}
