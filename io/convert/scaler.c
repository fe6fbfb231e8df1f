#include "io/convert/scaler.h"

#include <libswscale/swscale.h>

bool kg_is_rgb(const AVFrame *frame) {
    return av_pix_fmt_desc_get(frame->format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
}

kg_layout kg_layout_of(const AVFrame *frame) {
    bool is_plain = frame->format == AV_PIX_FMT_YUVJ420P;
    return (kg_layout){frame->width, frame->height, is_plain ? AV_PIX_FMT_YUV420P : frame->format,
                       kg_av_is_full_range(frame), frame->colorspace};
}

static bool same_matrix(int first, int second) {
    return first == AVCOL_SPC_UNSPECIFIED || second == AVCOL_SPC_UNSPECIFIED ||
           memcmp(sws_getCoefficients(first), sws_getCoefficients(second), 4 * sizeof(int)) == 0;
}

bool kg_layouts_equal(const kg_layout *first, const kg_layout *second) {
    return first->width == second->width && first->height == second->height &&
           first->format == second->format && first->full_range == second->full_range &&
           same_matrix(first->matrix, second->matrix);
}

static int configure(kg_scaler *scaler, const kg_layout *from, const kg_layout *to) {
    enum { UNITY = 1 << 16 };
    kg_scaler_close(scaler);
    struct SwsContext *context = sws_alloc_context();
    if (!context)
        return AVERROR(ENOMEM);
    // The ranges must be known before it is initialised, when it picks its routines.
    av_opt_set_int(context, "srcw", from->width, 0);
    av_opt_set_int(context, "srch", from->height, 0);
    av_opt_set_int(context, "src_format", from->format, 0);
    av_opt_set_int(context, "src_range", from->full_range, 0);
    av_opt_set_int(context, "dstw", to->width, 0);
    av_opt_set_int(context, "dsth", to->height, 0);
    av_opt_set_int(context, "dst_format", to->format, 0);
    av_opt_set_int(context, "dst_range", to->full_range, 0);
    av_opt_set(context, "sws_flags", "bicubic+accurate_rnd+full_chroma_int", 0);
    int error = sws_init_context(context, NULL, NULL);
    if (error < 0) {
        sws_freeContext(context);
        return error;
    }
    // An untagged side takes the other's matrix.
    int source = from->matrix == AVCOL_SPC_UNSPECIFIED ? to->matrix : from->matrix;
    int target = to->matrix == AVCOL_SPC_UNSPECIFIED ? source : to->matrix;
    sws_setColorspaceDetails(context, sws_getCoefficients(source), from->full_range,
                             sws_getCoefficients(target), to->full_range, 0, UNITY, UNITY);
    *scaler = (kg_scaler){context, *from, *to};
    return 0;
}

int kg_scaler_prepare(kg_scaler *scaler, const AVFrame *source, const kg_layout *to) {
    kg_layout from = kg_layout_of(source);
    bool is_ready = scaler->context && memcmp(&from, &scaler->from, sizeof from) == 0 &&
                    memcmp(to, &scaler->to, sizeof *to) == 0;
    return is_ready ? 0 : configure(scaler, &from, to);
}

int kg_scale_into(kg_scaler *scaler, const AVFrame *source, const AVFrame *target) {
    int rows = sws_scale(scaler->context, (const uint8_t *const *)source->data, source->linesize, 0,
                         source->height, target->data, target->linesize);
    return FFMIN(rows, 0);
}

int kg_scale(kg_scaler *scaler, const AVFrame *source, const kg_layout *to, AVFrame **target) {
    int error = kg_scaler_prepare(scaler, source, to);
    if (error < 0)
        return error;
    AVFrame *frame = *target = kg_av_frame_new(to->format, to->width, to->height);
    if (!frame)
        return AVERROR(ENOMEM);
    frame->color_range = to->full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    frame->colorspace = to->matrix;
    error = kg_scale_into(scaler, source, frame);
    if (error < 0)
        av_frame_free(target);
    return error;
}

void kg_scaler_close(kg_scaler *scaler) {
    sws_freeContext(scaler->context);
    *scaler = (kg_scaler){0};
}
