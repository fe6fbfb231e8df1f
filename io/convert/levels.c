#include "io/convert/levels.h"

#include "common/numbers.h"
#include "common/rank.h"
#include "io/convert/tone.h"

#include <libavutil/intreadwrite.h>

typedef struct {
    float low, high;
} band;

static bool has_floats(const AVPixFmtDescriptor *layout) {
    return layout->flags & AV_PIX_FMT_FLAG_FLOAT;
}

// Of YUV, only the luma is scaled.
static int count_colours(const AVPixFmtDescriptor *layout) {
    return layout->flags & AV_PIX_FMT_FLAG_RGB ? 3 : 1;
}

bool kg_levels_applies(const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int depth = layout->comp[0].depth;
    if (kg_is_hdr(frame) || layout->comp[0].shift)
        return false;
    return has_floats(layout)
               ? depth == 32
               : depth == 16 || (depth > 8 && depth < 16 && layout->nb_components < 3);
}

void kg_read_samples(const AVFrame *frame, int colour, int x, int y, int gap, int count,
                     float *restrict values) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor *part = &layout->comp[colour];
    const uint8_t *row = frame->data[part->plane] + (ptrdiff_t)y * frame->linesize[part->plane] +
                         part->offset + (ptrdiff_t)x * part->step;
    ptrdiff_t step = (ptrdiff_t)gap * part->step;
    bool is_big = layout->flags & AV_PIX_FMT_FLAG_BE;
    if (has_floats(layout))
        for (int i = 0; i < count; i++)
            values[i] = av_int2float(is_big ? AV_RB32(row + i * step) : AV_RL32(row + i * step));
    else if (part->depth == 8)
        for (int i = 0; i < count; i++)
            values[i] = row[i * step];
    else if (step == 2 && is_big == AV_HAVE_BIGENDIAN) // The usual case, which can be vectorised.
        for (int i = 0; i < count; i++)
            values[i] = ((const uint16_t *)row)[i];
    else
        for (int i = 0; i < count; i++)
            values[i] = (float)(is_big ? AV_RB16(row + i * step) : AV_RL16(row + i * step));
}

// The largest value of the format, which marks saturation. Floats have none.
static float top_of(const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    return has_floats(layout) ? INFINITY : (float)((1 << layout->comp[0].depth) - 1);
}

// Borders and captions are drawn in 0 or the top value, and say nothing of the scene's range.
static bool is_measurement(float value, float top) {
    return value != 0 && fabsf(value) < top;
}

enum { GRID = 48 };

// The band that holds all but a hundredth at each end, of a grid of blocks of 2x2. A value counts
// only if its whole block reaches it, which no faulty row or column does. A block of one value
// is a border or a mark, since a sensor has noise. False if there is none.
static bool find_bulk(const AVFrame *frame, band *bulk) {
    float lows[GRID * GRID], highs[GRID * GRID], corners[4][GRID], top = top_of(frame);
    int across = frame->width > 1, down = frame->height > 1, count = 0;
    int gap = kg_divide_up(frame->width, GRID), columns = kg_divide_up(frame->width - across, gap);
    int colours = count_colours(av_pix_fmt_desc_get(frame->format));
    for (int y = 0, row = 0; y < frame->height - down;
         y += kg_divide_up(frame->height, GRID), row++) {
        for (int i = 0; i < 4; i++)
            kg_read_samples(frame, row % colours, i % 2 * across, y + i / 2 * down, gap, columns,
                            corners[i]);
        for (int x = 0; x < columns; x++) {
            float a = corners[0][x], b = corners[1][x], c = corners[2][x], d = corners[3][x];
            lows[count] = kg_larger(kg_larger(a, b), kg_larger(c, d));
            highs[count] = kg_smaller(kg_smaller(a, b), kg_smaller(c, d));
            count += lows[count] != highs[count] && is_measurement(lows[count], top) &&
                     is_measurement(highs[count], top);
        }
    }
    if (!count)
        return false;
    float low = kg_select_rank(lows, count, count / 100);
    float high = kg_select_rank(highs, count, count - 1 - count / 100);
    *bulk = (band){kg_smaller(low, high), kg_larger(low, high)}; // In pure noise they can cross.
    return true;
}

// Tukey's fences: every value counts, but for those far outside the bulk.
void kg_levels_measure(kg_levels *levels, const AVFrame *frame) {
    const float reach = 6;
    if (!kg_levels_applies(frame))
        return;
    float row[KG_LARGEST_SIDE], top = top_of(frame);
    band bulk, fence = {-INFINITY, INFINITY}, seen = {INFINITY, -INFINITY};
    if (find_bulk(frame, &bulk) && bulk.high > bulk.low)
        fence = (band){bulk.low - reach * (bulk.high - bulk.low),
                       bulk.high + reach * (bulk.high - bulk.low)};
    if (levels->is_measured)
        seen = (band){levels->low, levels->high};
    for (int colour = 0; colour < count_colours(av_pix_fmt_desc_get(frame->format)); colour++)
        for (int y = 0; y < frame->height; y++) {
            kg_read_samples(frame, colour, 0, y, 1, frame->width, row);
            for (int x = 0; x < frame->width; x++)
                if ((row[x] < seen.low || row[x] > seen.high) && row[x] > fence.low &&
                    row[x] < fence.high && is_measurement(row[x], top))
                    seen = (band){kg_smaller(seen.low, row[x]), kg_larger(seen.high, row[x])};
        }
    if (seen.low <= seen.high)
        *levels = (kg_levels){true, seen.low, seen.high};
}

// The range of 8, 10, 12, 14 or 16 bits, or 0 to 1, if the values fill half of it. Otherwise a band
// around them, in which a step of an integer is at most one grey level, so that noise stays quiet.
static band choose_band(const kg_levels *levels, float top) {
    static const float usual_tops[] = {1, 255, 1023, 4095, 16383, 65535};
    bool is_integer = isfinite(top);
    float span = levels->high - levels->low;
    if (!levels->is_measured)
        return (band){0, is_integer ? 255 : 1};
    for (int i = is_integer; i < KG_COUNT(usual_tops) && levels->low >= 0; i++)
        if (levels->high <= usual_tops[i] &&
            (span >= usual_tops[i] / 2 || span == 0 || (is_integer && usual_tops[i] == 255)))
            return (band){0, usual_tops[i]};
    float width = kg_larger(span * 1.125f, is_integer ? 255 : span == 0);
    float low = levels->low - (width - span) / 2;
    low = is_integer ? roundf(kg_larger(low, 0)) : low;
    return (band){low, low + width};
}

bool kg_levels_are_full(const kg_levels *levels, const AVFrame *frame) {
    band chosen = choose_band(levels, top_of(frame));
    return chosen.low == 0 && chosen.high == top_of(frame);
}

// Slides the band as little as will hold the bulk, and widens it only if that is not enough.
static band give_way(band chosen, band bulk) {
    float width = kg_larger(chosen.high - chosen.low, bulk.high - bulk.low);
    float low = kg_smaller(kg_larger(chosen.low, bulk.high - width), bulk.low);
    return (band){low, low + width};
}

static void write_row(const float *restrict values, int count, band range, uint8_t *restrict row) {
    float gain = 255 / (range.high - range.low);
    for (int x = 0; x < count; x++)
        row[x] = (uint8_t)(int)kg_clampf((values[x] - range.low) * gain + 0.5f, 0, 255);
}

enum AVPixelFormat kg_levels_format(const AVFrame *frame) {
    return count_colours(av_pix_fmt_desc_get(frame->format)) == 1 ? AV_PIX_FMT_GRAY8
                                                                  : AV_PIX_FMT_GBRP;
}

void kg_levels_apply(const kg_levels *levels, const AVFrame *frame, const AVFrame *target) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(kg_levels_format(frame));
    float values[KG_LARGEST_SIDE];
    band range = choose_band(levels, top_of(frame)), bulk;
    if (find_bulk(frame, &bulk))
        range = give_way(range, bulk);
    for (int colour = 0; colour < layout->nb_components; colour++) {
        int plane = layout->comp[colour].plane;
        for (int y = 0; y < frame->height; y++) {
            kg_read_samples(frame, colour, 0, y, 1, frame->width, values);
            write_row(values, frame->width, range,
                      target->data[plane] + (ptrdiff_t)y * target->linesize[plane]);
        }
    }
}
