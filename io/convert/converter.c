#include "io/convert/converter.h"

#include "common/numbers.h"
#include "io/convert/combing.h"

#include <stdlib.h>

// Puts `converted` in the place of `*frame`, with what must survive the conversion.
static void replace(AVFrame **frame, AVFrame *converted) {
    FFSWAP(AVBufferRef *, converted->opaque_ref, (*frame)->opaque_ref);
    av_frame_free(frame);
    *frame = converted;
}

static int conform(kg_scaler *scaler, AVFrame **frame, const kg_layout *target) {
    kg_layout layout = kg_layout_of(*frame);
    if (kg_layouts_equal(&layout, target) && (*frame)->linesize[0] > 0)
        return 0;
    AVFrame *scaled;
    int error = kg_scale(scaler, *frame, target, &scaled);
    if (error < 0)
        return error;
    scaled->color_primaries = (*frame)->color_primaries;
    scaled->color_trc = (*frame)->color_trc;
    replace(frame, scaled);
    return 0;
}

static int map_tones(kg_converter *converter, AVFrame **frame) {
    if (!converter->tone_map && !(converter->tone_map = kg_tone_map_new(*frame)))
        return AVERROR(ENOMEM);
    kg_layout deep = {(*frame)->width, (*frame)->height, AV_PIX_FMT_YUV420P10, false,
                      AVCOL_SPC_BT2020_NCL};
    int error = conform(&converter->hdr_scaler, frame, &deep);
    if (error < 0)
        return error;
    AVFrame *mapped = kg_tone_map_apply(converter->tone_map, *frame);
    if (!mapped)
        return AVERROR(ENOMEM);
    replace(frame, mapped);
    return 0;
}

static kg_layout choose_target(const kg_converter *converter, const AVFrame *frame) {
    kg_layout target = kg_layout_of(frame);
    target.format = AV_PIX_FMT_YUV420P;
    if (converter->for_stills || kg_is_rgb(frame)) {
        target.full_range = converter->for_stills;
        target.matrix = AVCOL_SPC_SMPTE170M;
    } else if (target.matrix == AVCOL_SPC_RGB) { // As some decoders tag grey.
        target.matrix = AVCOL_SPC_UNSPECIFIED;
    }
    return target;
}

static int remove_combs(kg_converter *converter, AVFrame **frame) {
    if (!converter->before && !(converter->before = av_frame_alloc()))
        return AVERROR(ENOMEM);
    const AVFrame *before = converter->before->buf[0] ? converter->before : NULL;
    AVFrame *smooth = NULL;
    if (kg_is_combed(*frame, before) && !(smooth = kg_remove_combs(*frame, before)))
        return AVERROR(ENOMEM);
    av_frame_unref(converter->before);
    int error = av_frame_ref(converter->before, *frame);
    if (smooth)
        replace(frame, smooth);
    return error;
}

// Takes the frame's contents.
static int finish(kg_converter *converter, AVFrame *upright) {
    AVFrame *frame = av_frame_alloc();
    if (!frame || converter->ready_count == KG_COUNT(converter->ready)) {
        av_frame_free(&frame);
        return AVERROR(ENOMEM);
    }
    av_frame_move_ref(frame, upright);
    int error = kg_is_hdr(frame) ? map_tones(converter, &frame) : 0;
    if (error >= 0 && converter->target.width == 0)
        converter->target = choose_target(converter, frame);
    if (error >= 0)
        error = conform(&converter->scaler, &frame, &converter->target);
    if (error >= 0 && !converter->from_images && !converter->plan.deinterlace)
        error = remove_combs(converter, &frame);
    if (error < 0) {
        av_frame_free(&frame);
        return error;
    }
    frame->colorspace = converter->target.matrix;
    converter->ready[converter->ready_count++] = frame;
    return 0;
}

static int filter(kg_converter *converter, AVFrame *frame) {
    AVFrame *upright = av_frame_alloc();
    int error = upright ? kg_filters_send(&converter->filters, frame) : AVERROR(ENOMEM);
    while (error >= 0 && (error = kg_filters_receive(&converter->filters, upright)) >= 0)
        error = finish(converter, upright);
    av_frame_free(&upright);
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? 0 : error;
}

static int close_filters(kg_converter *converter) {
    int error = converter->filters.graph ? filter(converter, NULL) : 0;
    kg_filters_close(&converter->filters);
    return error;
}

static int scale_levels(kg_converter *converter, AVFrame *frame) {
    if (!converter->has_begun)
        kg_levels_measure(&converter->levels, frame);
    bool is_yuv = av_pix_fmt_desc_get(frame->format)->nb_components >= 3 && !kg_is_rgb(frame);
    if (is_yuv && kg_levels_are_full(&converter->levels, frame))
        return 0; // Ordinary video, which keeps its colour.
    AVFrame *scaled = kg_av_frame_new(kg_levels_format(frame), frame->width, frame->height);
    int error = scaled ? av_frame_copy_props(scaled, frame) : AVERROR(ENOMEM);
    if (error >= 0) {
        kg_levels_apply(&converter->levels, frame, scaled);
        av_frame_unref(frame);
        av_frame_move_ref(frame, scaled);
    }
    av_frame_free(&scaled);
    return error;
}

static int make_upright(kg_converter *converter, AVFrame *frame) {
    kg_filter_plan *plan = &converter->plan;
    kg_filters *filters = &converter->filters;
    if (converter->has_own_turns)
        *plan = (kg_filter_plan){.deinterlace = plan->deinterlace};
    kg_filter_plan_update(plan, frame);
    kg_layout layout = kg_layout_of(frame);
    bool fits = memcmp(plan, &filters->plan, sizeof *plan) == 0 &&
                memcmp(&layout, &filters->layout, sizeof layout) == 0;
    int error = fits ? 0 : close_filters(converter);
    if (error < 0)
        return error;
    if (!plan->deinterlace && !plan->transpose && !plan->flip_x && !plan->flip_y)
        return finish(converter, frame);
    if (!fits && (error = kg_filters_open(filters, frame, plan)) < 0)
        return error;
    frame->pts = converter->count++;
    return filter(converter, frame);
}

int kg_converter_push(kg_converter *converter, AVFrame *frame) {
    if (!frame) {
        int error = close_filters(converter);
        av_frame_free(&converter->before);
        return error;
    }
    int error = kg_levels_applies(frame) ? scale_levels(converter, frame) : 0;
    converter->has_begun = true;
    return error < 0 ? error : make_upright(converter, frame);
}

AVFrame *kg_converter_pop(kg_converter *converter) {
    if (converter->ready_count == 0)
        return NULL;
    AVFrame *frame = converter->ready[0];
    converter->ready_count--;
    for (int i = 0; i < converter->ready_count; i++)
        converter->ready[i] = converter->ready[i + 1];
    return frame;
}

void kg_converter_close(kg_converter *converter) {
    for (int i = 0; i < converter->ready_count; i++)
        av_frame_free(&converter->ready[i]);
    kg_filters_close(&converter->filters);
    kg_scaler_close(&converter->scaler);
    kg_scaler_close(&converter->hdr_scaler);
    av_frame_free(&converter->before);
    free(converter->tone_map);
    *converter = (kg_converter){0};
}
