#include "io/data/image.h"

#include "io/convert/converter.h"
#include "io/convert/recolour.h"
#include "io/data/output.h"
#include "io/read/image_file.h"
#include "io/read/image_series.h"
#include "io/system/path.h"
#include "io/system/redact.h"

static int copy_out(kg_converter *converter, kg_arena *arena, kg_picture *picture) {
    AVFrame *frame = kg_converter_pop(converter);
    if (!frame)
        return KG_ERROR_NO_FRAMES;
    kg_picture view = kg_av_picture(frame);
    *picture = kg_picture_alloc(arena, frame->width, frame->height);
    picture->full_range = true;
    for (int i = 0; i < 3 && !arena->failed; i++)
        kg_plane_copy(&picture->planes[i], &view.planes[i]);
    av_frame_free(&frame);
    return arena->failed ? AVERROR(ENOMEM) : 0;
}

static kg_status fail_to_read(const char *path, int error, const kg_logger *log) {
    char shown[KG_PATH_SIZE];
    kg_redact_name(shown, sizeof shown, path);
    return kg_fail(log, KG_FAILED, "cannot read %s: %s", shown, kg_av_reason(error));
}

static kg_status decode(const char *path, kg_image_choice *choice, AVFrame *frame,
                        const kg_logger *log) {
    kg_image_series series = {0};
    kg_reader_settings settings = {path, .channel = choice->channel, .plane = choice->plane};
    bool is_stack = kg_is_tiff(path) || choice->channel || choice->plane;
    kg_status status = is_stack ? kg_image_series_open(&series, &settings, log) : KG_OK;
    int error = status     ? 0
                : is_stack ? kg_image_series_decode(&series, 0, frame)
                           : kg_image_file_decode(path, frame);
    if (!choice->pixel.unit)
        choice->pixel = series.pixel;
    kg_image_series_close(&series);
    return error < 0 ? fail_to_read(path, error, log) : status;
}

static int convert(AVFrame *frame, const kg_levels *levels, kg_arena *arena, kg_picture *picture) {
    kg_converter converter = {.for_stills = true, .from_images = true, .levels = *levels};
    int error = kg_converter_push(&converter, frame);
    if (error >= 0)
        error = kg_converter_push(&converter, NULL);
    if (error >= 0)
        error = copy_out(&converter, arena, picture);
    kg_converter_close(&converter);
    return error;
}

kg_status kg_images_read(const char *const *paths, int count, kg_image_choice *choice,
                         kg_arena *arena, kg_picture *pictures, const kg_logger *log) {
    AVFrame **frames = kg_arena_alloc(arena, count, sizeof(AVFrame *));
    if (!frames)
        return kg_out_of_memory(log);
    kg_levels levels = {0};
    kg_status status = KG_OK;
    for (int i = 0; i < count && !status; i++) {
        frames[i] = av_frame_alloc();
        status = frames[i] ? decode(paths[i], choice, frames[i], log) : kg_out_of_memory(log);
        if (!status)
            kg_levels_measure(&levels, frames[i]);
    }
    for (int i = 0; i < count; i++) {
        int error = status ? 0 : convert(frames[i], &levels, arena, &pictures[i]);
        if (error < 0)
            status = fail_to_read(paths[i], error, log);
        av_frame_free(&frames[i]);
    }
    return status;
}

kg_status kg_image_read(const char *path, kg_arena *arena, kg_picture *picture,
                        const kg_logger *log) {
    return kg_images_read(&path, 1, &(kg_image_choice){0}, arena, picture, log);
}

// A JPEG if the frame is YUV, or else a PNG.
static int encode(AVFrame *frame, AVPacket *packet) {
    bool is_jpeg = frame->format == AV_PIX_FMT_YUV420P;
    const AVCodec *type = avcodec_find_encoder(is_jpeg ? AV_CODEC_ID_MJPEG : AV_CODEC_ID_PNG);
    AVCodecContext *codec = type ? avcodec_alloc_context3(type) : NULL;
    if (!codec)
        return type ? AVERROR(ENOMEM) : AVERROR_ENCODER_NOT_FOUND;
    codec->width = frame->width;
    codec->height = frame->height;
    codec->pix_fmt = frame->format;
    codec->time_base = (AVRational){1, 1};
    codec->sample_aspect_ratio = (AVRational){1, 1};
    if (is_jpeg) {
        codec->color_range = AVCOL_RANGE_JPEG;
        codec->flags |= AV_CODEC_FLAG_QSCALE;
        codec->global_quality = frame->quality = 4 * FF_QP2LAMBDA;
    } else {
        codec->compression_level =
            2; // About three times as fast as the default, and little larger.
        av_opt_set(codec->priv_data, "pred", "paeth", 0);
    }
    int error = avcodec_open2(codec, type, NULL);
    if (error >= 0)
        error = avcodec_send_frame(codec, frame);
    if (error >= 0)
        error = avcodec_receive_packet(codec, packet);
    avcodec_free_context(&codec);
    return error;
}

// `error` is from making the frame, which this frees.
static kg_status write_frame(const char *path, AVFrame *frame, int error, const kg_logger *log) {
    AVPacket *packet = av_packet_alloc();
    if (error >= 0)
        error = packet ? encode(frame, packet) : AVERROR(ENOMEM);
    kg_status status =
        error < 0 ? kg_fail(log, KG_FAILED, "cannot write %s: %s", path, kg_av_reason(error))
                  : kg_file_write(path, packet->data, packet->size, log);
    av_packet_free(&packet);
    av_frame_free(&frame);
    return status;
}

static kg_status write_plane(const char *path, const kg_plane *plane, enum AVPixelFormat format,
                             const kg_logger *log) {
    kg_av_begin();
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return kg_out_of_memory(log);
    frame->format = format;
    frame->width = plane->width;
    frame->height = plane->height;
    frame->data[0] = plane->pixels;
    frame->linesize[0] = (int)plane->stride;
    return write_frame(path, frame, 0, log);
}

kg_status kg_png_write_grey(const char *path, const kg_plane *plane, const kg_logger *log) {
    return write_plane(path, plane, AV_PIX_FMT_GRAY8, log);
}

kg_status kg_png_write_rgb(const char *path, const kg_plane *plane, const kg_logger *log) {
    return write_plane(path, plane, AV_PIX_FMT_RGB24, log);
}

// To full-range BT.601, which is what readers of stills assume.
static int convert_for_still(const kg_picture *picture, int width, int height,
                             enum AVPixelFormat format, AVFrame **converted) {
    kg_av_begin();
    AVFrame *view = av_frame_alloc();
    if (!view)
        return AVERROR(ENOMEM);
    kg_av_view(view, picture);
    kg_scaler scaler = {0};
    // To change the matrix of YUV, swscale would go through RGB.
    bool is_yuv = format == AV_PIX_FMT_YUV420P;
    kg_layout layout = {width, height, format, !is_yuv || picture->full_range,
                        is_yuv ? view->colorspace : AVCOL_SPC_SMPTE170M};
    int error = kg_scale(&scaler, view, &layout, converted);
    if (error >= 0 && is_yuv) {
        kg_picture scaled = kg_av_picture(*converted);
        kg_recolour_for_jpeg(&scaled);
        (*converted)->color_range = AVCOL_RANGE_JPEG;
        (*converted)->colorspace = AVCOL_SPC_SMPTE170M;
    }
    kg_scaler_close(&scaler);
    av_frame_free(&view);
    return error;
}

static kg_status write_picture(const char *path, const kg_picture *picture,
                               enum AVPixelFormat format, const kg_logger *log) {
    const kg_plane *luma = picture->planes;
    AVFrame *converted = NULL;
    int error = convert_for_still(picture, luma->width, luma->height, format, &converted);
    return write_frame(path, converted, error, log);
}

kg_status kg_png_write_picture(const char *path, const kg_picture *picture, const kg_logger *log) {
    return write_picture(path, picture,
                         picture->opacity.pixels ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24, log);
}

kg_status kg_jpeg_write_picture(const char *path, const kg_picture *picture, const kg_logger *log) {
    return write_picture(path, picture, AV_PIX_FMT_YUV420P, log);
}

const void *kg_jpeg_encode(const kg_picture *picture, int longest_side, kg_arena *arena,
                           size_t *size) {
    int width = picture->planes[0].width, height = picture->planes[0].height;
    kg_fit_within(&width, &height, longest_side);
    AVFrame *converted = NULL;
    AVPacket *packet = av_packet_alloc();
    void *bytes = NULL;
    if (packet && convert_for_still(picture, width, height, AV_PIX_FMT_YUV420P, &converted) >= 0 &&
        encode(converted, packet) >= 0 && (bytes = kg_arena_alloc(arena, packet->size, 1)))
        memcpy(bytes, packet->data, *size = packet->size);
    av_packet_free(&packet);
    av_frame_free(&converted);
    return bytes;
}

void kg_fit_within(int *width, int *height, int longest_side) {
    int longer = FFMAX(*width, *height);
    if (longer <= longest_side)
        return;
    *width = FFMAX(*width * longest_side / longer, 1);
    *height = FFMAX(*height * longest_side / longer, 1);
}

bool kg_picture_resize(const kg_picture *target, const kg_picture *source) {
    AVFrame *from = av_frame_alloc(), *to = av_frame_alloc();
    kg_scaler scaler = {0};
    bool is_done = from && to;
    if (is_done) {
        kg_av_view(from, source);
        kg_av_view(to, target);
        kg_layout layout = kg_layout_of(to);
        is_done =
            kg_scaler_prepare(&scaler, from, &layout) >= 0 && kg_scale_into(&scaler, from, to) >= 0;
    }
    kg_scaler_close(&scaler);
    av_frame_free(&from);
    av_frame_free(&to);
    return is_done;
}
