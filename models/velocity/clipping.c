#include "models/velocity/clipping.h"

#include "common/numbers.h"

#include <math.h>

enum { TONES = 256, SAMPLE_STEP = 3 };

// Motion alone seldom changes the mean tone by this much, or this share of clipped pixels.
static const double LEAST_JUMP = 8, LEAST_SHARE = 0.005;

typedef struct {
    int counts[TONES], total;
} histogram;

static double mean_tone(const kg_pyramid *pyramid) {
    const kg_plane *plane = &pyramid->levels[pyramid->count - 1];
    double sum = 0;
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++)
            sum += kg_plane_row(plane, y)[x];
    return sum / plane->width / plane->height;
}

static histogram histogram_of(const kg_plane *plane) {
    histogram tones = {0};
    for (int y = 0; y < plane->height; y += SAMPLE_STEP)
        for (int x = 0; x < plane->width; x += SAMPLE_STEP, tones.total++)
            tones.counts[kg_plane_row(plane, y)[x]]++;
    return tones;
}

// Going inwards from one end, the tone at which `own` has as many pixels as `other` has piled up
// at its extreme.
static int matching_limit(const histogram *own, const histogram *other, int end, int inwards) {
    int extreme = end, limit = end;
    while (!other->counts[extreme])
        extreme += inwards;
    int piled = other->counts[extreme], passed = own->counts[end];
    if (piled < LEAST_SHARE * other->total || piled == other->total)
        return end;
    while (passed < piled)
        passed += own->counts[limit += inwards];
    return passed > own->counts[limit] ? limit : end;
}

const kg_pyramid *kg_clip_alike(const kg_pyramid *frame, const kg_pyramid *other,
                                const kg_pyramid *spare, const kg_compute *compute) {
    if (fabs(mean_tone(frame) - mean_tone(other)) < LEAST_JUMP)
        return frame;
    histogram own = histogram_of(frame->levels), others = histogram_of(other->levels);
    uint8_t low = (uint8_t)matching_limit(&own, &others, 0, 1);
    uint8_t high = (uint8_t)matching_limit(&own, &others, TONES - 1, -1);
    if (low == 0 && high == TONES - 1)
        return frame;
    int width = frame->levels->width;
    for (int y = 0; y < frame->levels->height; y++) {
        const uint8_t *source = kg_plane_row(frame->levels, y);
        uint8_t *target = kg_plane_row(spare->levels, y);
        for (int x = 0; x < width; x++)
            target[x] = (uint8_t)kg_clamp(source[x], low, high);
    }
    kg_pyramid_build(spare, spare->levels, compute);
    return spare;
}
