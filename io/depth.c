#include "io/depth.h"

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

void kg_depth_measure(kg_depth *depth, const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = count_colours(layout), step = layout->comp[0].step / 2;
    int low = depth->is_measured ? depth->low : UINT16_MAX, high = depth->high;
    for (int i = 0; i < colours; i++)
        for (int y = 0; y < frame->height; y++) {
            const uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = 0; x < frame->width; x++) {
                int value = ordered(layout, row[x * step]);
                low = FFMIN(low, value);
                high = FFMAX(high, value);
            }
        }
    if (colours)
        *depth = (kg_depth){true, low, high, depth->base, depth->bits};
}

// The fewest of 8, 10, 12, 14 and 16 bits that hold every value. If that leaves them too few grey
// levels, a band around them, with room for later images to drift.
static void choose_scale(kg_depth *depth) {
    enum { FEWEST_LEVELS = 32 };
    int span = depth->high - depth->low;
    depth->base = 0;
    depth->bits = FFMAX(FFALIGN(av_log2(depth->high) + 1, 2), 8);
    if (span == 0 || span >> (depth->bits - 8) >= FEWEST_LEVELS || depth->bits == 8)
        return;
    depth->bits = FFMAX(av_log2(span) + 2, 8);
    depth->base = FFMAX(depth->low + span / 2 - (1 << (depth->bits - 1)), 0);
}

int kg_depth_stretch(kg_depth *depth, AVFrame *frame) {
    if (!kg_depth_applies(frame))
        return 0;
    kg_depth_measure(depth, frame);
    if (!depth->bits || depth->low < depth->base || (depth->high - depth->base) >> depth->bits)
        choose_scale(depth);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = depth->bits < 16 ? count_colours(layout) : 0, step = layout->comp[0].step / 2;
    int base = depth->base, shift = 16 - depth->bits;
    int error = colours ? av_frame_make_writable(frame) : 0;
    for (int i = 0; i < colours && error >= 0; i++)
        for (int y = 0; y < frame->height; y++) {
            uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = 0; x < frame->width; x++)
                row[x * step] = ordered(layout, (ordered(layout, row[x * step]) - base) << shift);
        }
    return error;
}
