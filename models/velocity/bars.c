#include "models/velocity/bars.h"

#include "common/numbers.h"

#include <stdlib.h>

// Black is 0 or 16, as the corners show. Compression and a sensor add some noise.
enum { BRIGHTEST_BLACK = 20, NOISE = 10, SAMPLES = 64, MOST_STRAYS = 1 };
static const float LEAST_PICTURE = 0.08f; // Of the frame's area.

static bool is_black(const uint8_t *line, ptrdiff_t step, int length, int black) {
    int strays = 0, gap = kg_divide_up(length, SAMPLES);
    for (int i = gap / 2; i < length && strays <= MOST_STRAYS; i += gap)
        strays += line[i * step] > black + NOISE;
    return strays <= MOST_STRAYS;
}

kg_bounds kg_within_bars(const kg_plane *luma) {
    const kg_bounds whole = {0, 0, luma->width, luma->height};
    int black = kg_min(luma->pixels[0], kg_plane_row(luma, luma->height - 1)[luma->width - 1]);
    if (black > BRIGHTEST_BLACK)
        return whole;
    kg_bounds lit = whole;
    while (lit.top < lit.bottom && is_black(kg_plane_row(luma, lit.top), 1, luma->width, black))
        lit.top++;
    while (lit.top < lit.bottom &&
           is_black(kg_plane_row(luma, lit.bottom - 1), 1, luma->width, black))
        lit.bottom--;
    int height = lit.bottom - lit.top;
    if (!height)
        return whole;
    const uint8_t *row = kg_plane_row(luma, lit.top);
    while (lit.left < lit.right && is_black(row + lit.left, luma->stride, height, black))
        lit.left++;
    while (lit.left < lit.right && is_black(row + lit.right - 1, luma->stride, height, black))
        lit.right--;
    int area = (lit.right - lit.left) * height;
    return area < LEAST_PICTURE * (float)(luma->width * luma->height) ? whole : lit;
}

static int pair_width(int first, int second) {
    enum { UNEVENNESS = 4 };
    return abs(first - second) <= UNEVENNESS ? kg_round_up(kg_max(first, second), 2) : 0;
}

// Boyer and Moore's vote.
void kg_bars_note(kg_bars *bars, const kg_plane *luma) {
    kg_bounds lit = kg_within_bars(luma);
    kg_bars seen = {pair_width(lit.left, luma->width - lit.right),
                    pair_width(lit.top, luma->height - lit.bottom), 1};
    if ((seen.across && seen.down) || 2 * seen.across >= luma->width ||
        2 * seen.down >= luma->height)
        seen.across = seen.down = 0;
    if (!bars->lead)
        *bars = seen;
    else
        bars->lead += seen.across == bars->across && seen.down == bars->down ? 1 : -1;
}
