#include "pipeline/draw/contrast.h"

#include "common/numbers.h"

// A picture whose levels span less is dim. One that spans far less shows only noise.
enum { DIM_SPAN = 128, LEAST_SPAN = 16 };

// It leaves out the darkest and the brightest 0.2%, much as ImageJ does.
void kg_shown_levels_follow(kg_shown_levels *contrast, const kg_plane *luma) {
    enum { MOST_ROWS = 128, OUTLIERS = 500 };
    int counts[256] = {0}, total = 0, low = 0, high = 255;
    for (int y = 0; y < luma->height; y += kg_divide_up(luma->height, MOST_ROWS))
        for (int x = y % 2; x < luma->width; x += 2, total++)
            counts[kg_plane_row(luma, y)[x]]++;
    for (int below = counts[low]; below <= total / OUTLIERS && low < 255;)
        below += counts[++low];
    for (int above = counts[high]; above <= total / OUTLIERS && high > 0;)
        above += counts[--high];
    if (contrast->is_measured)
        *contrast =
            (kg_shown_levels){true, kg_min(low, contrast->low), kg_max(high, contrast->high)};
    else
        *contrast = (kg_shown_levels){true, low, high};
}

void kg_draw_contrast(const kg_picture *picture, const kg_shown_levels *contrast) {
    int span = contrast->high - contrast->low;
    if (span <= 0 || span >= DIM_SPAN)
        return;
    int black = picture->full_range ? 0 : 16, white = picture->full_range ? 255 : 235;
    uint8_t shown[256];
    for (int level = 0; level < 256; level++)
        shown[level] = (uint8_t)kg_clamp(black + (level - contrast->low) * (white - black) /
                                                     kg_max(span, LEAST_SPAN),
                                         black, white);
    const kg_plane *luma = picture->planes;
    for (int y = 0; y < luma->height; y++) {
        uint8_t *row = kg_plane_row(luma, y);
        for (int x = 0; x < luma->width; x++)
            row[x] = shown[row[x]];
    }
}
