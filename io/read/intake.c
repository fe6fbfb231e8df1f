#include "io/read/intake.h"

#include "common/clock.h"
#include "io/convert/levels.h"
#include "io/convert/scaler.h"
#include "io/read/frame_clock.h"

#include <libavutil/imgutils.h>
#include <stdlib.h>

struct kg_intake {
    const kg_logger *log;
    kg_video_info info;
    kg_frame_clock frame_clock;
    int plane_count, row_sizes[4], row_counts[4];
    AVFrame *deep; // Null unless the pixels need levels. It has their layout, and no buffers.
    kg_levels levels;
    // libswscale reads past the end of a row, so it gets a padded copy. Null if it is not needed.
    AVFrame *padded;
    kg_scaler scaler;
    kg_layout target;
};

// Of the others that libswscale takes, some make it print, or allocate for each frame.
static const char FORMATS[] =
    "gray,yuv420p,yuv422p,yuv444p,nv12,nv21,yuyv422,uyvy422,yuv420p10le,"
    "p010le,rgb24,bgr24,rgba,bgra,argb,abgr,gbrp,gray16le,grayf32le,rgb48le,gbrpf32le";

static kg_status check_settings(const kg_intake_settings *settings, const kg_logger *log) {
    if (FFMIN(settings->width, settings->height) < 1 ||
        FFMAX(settings->width, settings->height) > KG_LARGEST_SIDE)
        return kg_fail(log, KG_INVALID, "frames of %dx%d: each side must be from 1 to %d",
                       settings->width, settings->height, KG_LARGEST_SIDE);
    if (!av_match_name(settings->pixel_format, FORMATS) ||
        av_get_pix_fmt(settings->pixel_format) == AV_PIX_FMT_NONE)
        return kg_fail(log, KG_INVALID, "the pixel format '%s' is none of %s",
                       settings->pixel_format, FORMATS);
    if (!(settings->rate >= 1e-6 && settings->rate <= 1e6))
        return kg_fail(log, KG_INVALID, "the rate must be from 0.000001 to 1000000");
    if (!(settings->pixel_aspect >= 0.01 && settings->pixel_aspect <= 100))
        return kg_fail(log, KG_INVALID, "the pixel aspect must be from 0.01 to 100");
    if (settings->ticks_per_second < 1)
        return kg_fail(log, KG_INVALID, "ticks_per_second must be positive");
    return KG_OK;
}

static void measure_planes(kg_intake *self, const AVFrame *frame) {
    int chroma_shift = av_pix_fmt_desc_get(frame->format)->log2_chroma_h;
    self->plane_count = av_pix_fmt_count_planes(frame->format);
    av_image_fill_linesizes(self->row_sizes, frame->format, frame->width);
    for (int i = 0; i < self->plane_count; i++)
        self->row_counts[i] = AV_CEIL_RSHIFT(frame->height, i == 1 || i == 2 ? chroma_shift : 0);
}

static int prepare(kg_intake *self, const kg_intake_settings *settings) {
    AVFrame *frame = self->deep = av_frame_alloc();
    if (!frame)
        return AVERROR(ENOMEM);
    frame->format = av_get_pix_fmt(settings->pixel_format);
    frame->width = settings->width;
    frame->height = settings->height;
    measure_planes(self, frame);
    // Deep YUV is ordinary video, which uses its whole range.
    bool is_deep = kg_levels_applies(frame) && (kg_is_rgb(frame) || self->plane_count == 1);
    enum AVPixelFormat format = is_deep ? kg_levels_format(frame) : frame->format;
    if (!is_deep)
        av_frame_free(&self->deep);
    if (!(frame = self->padded = kg_av_frame_new(format, settings->width, settings->height)))
        return AVERROR(ENOMEM);
    bool is_rgb = kg_is_rgb(frame);
    frame->color_range = settings->full_range || is_rgb ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    frame->colorspace = settings->bt709 && !is_rgb ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
    kg_layout given = self->target = kg_layout_of(frame);
    self->target.format = settings->luma_only ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_YUV420P;
    self->target.full_range = settings->luma_only || (given.full_range && !is_rgb);
    if (!kg_layouts_equal(&given, &self->target))
        return kg_scaler_prepare(&self->scaler, frame, &self->target);
    av_frame_free(&self->padded);
    return 0;
}

kg_status kg_intake_open(kg_intake **intake, const kg_intake_settings *settings,
                         const kg_logger *log) {
    *intake = NULL;
    kg_status status = check_settings(settings, log);
    if (status)
        return status;
    kg_intake *self = *intake = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    int error = prepare(self, settings);
    if (error < 0) {
        kg_intake_close(intake);
        return kg_fail(log, KG_FAILED, "cannot convert %s: %s", settings->pixel_format,
                       kg_av_reason(error));
    }
    self->log = log;
    self->frame_clock.interval = FFMAX(llrint(settings->ticks_per_second / settings->rate), 1);
    self->info = (kg_video_info){.width = settings->width,
                                 .height = settings->height,
                                 .pixel_aspect = kg_ratio_of(av_d2q(settings->pixel_aspect, 65535)),
                                 .rate = kg_ratio_of(kg_av_rate(settings->rate)),
                                 .tick = {1, settings->ticks_per_second},
                                 .pushed = true,
                                 .full_range = self->target.full_range,
                                 .bt709 = self->target.matrix == AVCOL_SPC_BT709};
    return KG_OK;
}

void kg_intake_close(kg_intake **intake) {
    kg_intake *self = *intake;
    if (!self)
        return;
    av_frame_free(&self->deep);
    av_frame_free(&self->padded);
    kg_scaler_close(&self->scaler);
    free(self);
    *intake = NULL;
}

const kg_video_info *kg_intake_info(const kg_intake *intake) {
    return &intake->info;
}

kg_status kg_intake_check(const kg_intake *intake, const kg_pixels *pixels) {
    for (int i = 0; i < intake->plane_count; i++) {
        ptrdiff_t stride = pixels->strides[i];
        if (!pixels->planes[i])
            return kg_fail(intake->log, KG_INVALID, "planes[%d] is null, and this format has %d", i,
                           intake->plane_count);
        if (stride && stride < intake->row_sizes[i] && stride > -intake->row_sizes[i])
            return kg_fail(intake->log, KG_INVALID, "strides[%d] is %td, and a row takes %d bytes",
                           i, stride, intake->row_sizes[i]);
        if (intake->deep && (((uintptr_t)pixels->planes[i] | stride) & 1 || stride != (int)stride))
            return kg_fail(intake->log, KG_INVALID,
                           "planes[%d] and its stride must be even, and that below 2 GiB", i);
    }
    return KG_OK;
}

static void copy_planes(const kg_intake *self, const kg_pixels *pixels, const AVFrame *target) {
    for (int i = 0; i < self->plane_count; i++) {
        int size = self->row_sizes[i], rows = self->row_counts[i];
        ptrdiff_t stride = pixels->strides[i] ? pixels->strides[i] : size;
        kg_plane_copy(&(kg_plane){target->data[i], target->linesize[i], size, rows},
                      &(kg_plane){(uint8_t *)pixels->planes[i], stride, size, rows});
    }
}

static const AVFrame *view_deep(const kg_intake *self, const kg_pixels *pixels) {
    for (int i = 0; i < self->plane_count; i++) {
        self->deep->data[i] = (uint8_t *)pixels->planes[i];
        self->deep->linesize[i] = pixels->strides[i] ? (int)pixels->strides[i] : self->row_sizes[i];
    }
    return self->deep;
}

void kg_intake_calibrate(kg_intake *intake, const kg_pixels *images, int count) {
    intake->levels = (kg_levels){0};
    for (int i = 0; intake->deep && i < count; i++)
        kg_levels_measure(&intake->levels, view_deep(intake, &images[i]));
}

static kg_status convert(kg_intake *self, const kg_pixels *pixels, const AVFrame *target) {
    const AVFrame *plain = self->padded ? self->padded : target;
    if (self->deep)
        kg_levels_apply(&self->levels, view_deep(self, pixels), plain);
    else
        copy_planes(self, pixels, plain);
    int error = self->padded ? kg_scale_into(&self->scaler, plain, target) : 0;
    return error < 0
               ? kg_fail(self->log, KG_FAILED, "cannot convert a frame: %s", kg_av_reason(error))
               : KG_OK;
}

kg_status kg_intake_luma(kg_intake *intake, const kg_pixels *pixels, const kg_plane *luma) {
    return convert(intake, pixels,
                   &(AVFrame){.data = {luma->pixels}, .linesize = {(int)luma->stride}});
}

kg_status kg_intake_take(kg_intake *intake, const kg_pixels *pixels, kg_video_frame *frame) {
    frame->arrival = kg_seconds();
    if (!intake->levels.is_measured)
        kg_intake_calibrate(intake, pixels, 1);
    frame->picture.full_range = intake->info.full_range;
    frame->picture.bt709 = intake->info.bt709;
    AVFrame view = {0};
    kg_av_view(&view, &frame->picture);
    kg_status status = convert(intake, pixels, &view);
    if (status)
        return status;
    kg_frame_clock *frame_clock = &intake->frame_clock;
    AVRational tick = kg_av_ratio(intake->info.tick);
    int64_t before = frame_clock->count ? frame_clock->time : -frame_clock->interval;
    frame->number = frame_clock->count;
    frame->time = kg_from_ticks(kg_frame_clock_add(frame_clock, pixels->timestamp), tick);
    frame->interval = kg_from_ticks(frame_clock->time - before, tick);
    return KG_OK;
}
