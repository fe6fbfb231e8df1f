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

int kg_depth_used(const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = count_colours(layout), step = layout->comp[0].step / 2;
    uint16_t seen = 0;
    for (int i = 0; i < colours; i++)
        for (int y = 0; y < frame->height; y++) {
            const uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = 0; x < frame->width; x++)
                seen |= row[x * step];
        }
    return colours ? FFMAX(FFALIGN(av_log2(ordered(layout, seen)) + 1, 2), 8) : 0;
}

int kg_depth_stretch(AVFrame *frame, int bits) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    int colours = bits < 16 ? count_colours(layout) : 0, step = layout->comp[0].step / 2;
    int error = colours ? av_frame_make_writable(frame) : 0;
    for (int i = 0; i < colours && error >= 0; i++)
        for (int y = 0; y < frame->height; y++) {
            uint16_t *row = row_of(frame, &layout->comp[i], y);
            for (int x = 0; x < frame->width; x++)
                row[x * step] = ordered(layout, ordered(layout, row[x * step]) << (16 - bits));
        }
    return error;
}
