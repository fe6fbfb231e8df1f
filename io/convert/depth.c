#include "io/convert/depth.h"

#include <libavutil/bswap.h>

// How many components there are apart from alpha, or 0 if they are not 16-bit grey or RGB.
static int count_colours(const AVPixFmtDescriptor *layout) {
    if (layout->comp[0].depth != 16 || (layout->flags & AV_PIX_FMT_FLAG_FLOAT))
        return 0;
    return layout->nb_components < 3 ? 1 : layout->flags & AV_PIX_FMT_FLAG_RGB ? 3 : 0;
}

static uint16_t *row_of(const AVFrame *frame, const AVComponentDescriptor *component, int y) {
    return (uint16_t *)(frame->data[component->plane] + component->offset +
                        (ptrdiff_t)y * frame->linesize[component->plane]);
}

// Between the frame's byte order and ours, either way.
static uint16_t ordered(const AVPixFmtDescriptor *layout, uint16_t value) {
    return layout->flags & AV_PIX_FMT_FLAG_BE ? av_be2ne16(value) : av_le2ne16(value);
}

bool kg_depth_applies(const AVFrame *frame) {
    return count_colours(av_pix_fmt_desc_get(frame->format)) > 0;
}

// A value counts only if a whole block of 2x2 reaches it, which no faulty pixel, row or column
// does.
void kg_depth_measure(kg_depth *depth, const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = count_colours(layout), step = layout->comp[0].step / 2;
    int low = depth->is_measured ? depth->low : UINT16_MAX, high = depth->high;
    int across = frame->width > 1, down = frame->height > 1;
    for (int i = 0; i < colours; i++)
        for (int y = down; y < frame->height; y += 2) {
            const uint16_t *above = row_of(frame, &layout->comp[i], y - down);
            const uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = across; x < frame->width; x += 2) {
                int left = (x - across) * step, right = x * step;
                int a = ordered(layout, above[left]), b = ordered(layout, above[right]);
                int c = ordered(layout, row[left]), d = ordered(layout, row[right]);
                low = FFMIN(low, FFMAX(FFMAX(a, b), FFMAX(c, d)));
                high = FFMAX(high, FFMIN(FFMIN(a, b), FFMIN(c, d)));
            }
        }
    if (colours)
        *depth = (kg_depth){true, low, high};
}

// The values from `base` up that fit in `bits` fill the range.
typedef struct {
    int base, bits;
} scale;

// The fewest of 8, 10, 12, 14 and 16 bits that hold every value. If that leaves them too few grey
// levels, a band around them, with room for later images to drift.
static scale choose_scale(const kg_depth *depth) {
    enum { FEWEST_LEVELS = 32 };
    // In pure noise the blocks' extremes can cross.
    int low = FFMIN(depth->low, depth->high), span = abs(depth->high - depth->low);
    int bits = FFMAX(FFALIGN(av_log2(low + span) + 1, 2), 8);
    if (span == 0 || span >> (bits - 8) >= FEWEST_LEVELS || bits == 8)
        return (scale){0, bits};
    bits = FFMAX(av_log2(span) + 2, 8);
    return (scale){FFMAX(low + span / 2 - (1 << (bits - 1)), 0), bits};
}

int kg_depth_stretch(const kg_depth *depth, AVFrame *frame) {
    if (!kg_depth_applies(frame))
        return 0;
    scale fit = choose_scale(depth);
    kg_depth with_frame = *depth;
    kg_depth_measure(&with_frame, frame);
    if (with_frame.low < fit.base || with_frame.high - fit.base >= 1 << fit.bits)
        fit = choose_scale(&with_frame);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = fit.bits < 16 ? count_colours(layout) : 0, step = layout->comp[0].step / 2;
    int error = colours ? av_frame_make_writable(frame) : 0;
    for (int i = 0; i < colours && error >= 0; i++)
        for (int y = 0; y < frame->height; y++) {
            uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = 0; x < frame->width; x++) {
                int value = av_clip_uintp2(ordered(layout, row[x * step]) - fit.base, fit.bits);
                row[x * step] = ordered(layout, value << (16 - fit.bits));
            }
        }
    return error;
}
