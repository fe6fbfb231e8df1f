#include "io/write/encoder.h"

#include "common/numbers.h"
#include "io/sound.h"

static bool is_named(const AVCodec *type, const char *names) {
    return av_match_name(type->name, names);
}

static enum AVPixelFormat choose_format(const AVCodec *type) {
    const enum AVPixelFormat *formats = kg_av_encoder_formats(type);
    if (type->id == AV_CODEC_ID_MJPEG) // It lists limited range too, and then refuses it.
        return AV_PIX_FMT_YUVJ420P;
    for (int i = 0; formats && formats[i] != AV_PIX_FMT_YUV420P; i++)
        if (formats[i] == AV_PIX_FMT_NONE)
            return formats[0];
    return AV_PIX_FMT_YUV420P;
}

static AVRational choose_tick(const kg_container *container, const kg_video_info *info,
                              AVRational rate) {
    if (!kg_container_keeps_times(container) ||
        is_named(container->encoder, "mpeg1video,mpeg2video"))
        return av_inv_q(rate);
    AVRational tick = info->tick.numerator ? kg_av_ratio(info->tick) : (AVRational){1, 90000};
    if (is_named(container->encoder, "mpeg4") && tick.den > UINT16_MAX)
        return (AVRational){1, 60000};
    return tick.den > 1000000 ? (AVRational){1, 90000} : tick; // MP4's durations have 31 bits.
}

static void set_colour(AVCodecContext *codec, const kg_video_info *info) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(codec->pix_fmt);
    bool is_rgb = layout->flags & AV_PIX_FMT_FLAG_RGB;
    bool is_full = info->full_range || is_rgb || av_strstart(layout->name, "yuvj", NULL);
    codec->color_range = is_full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    codec->colorspace = info->bt709 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
    if (!info->extras)
        return;
    // What the input leaves untagged stays so, and a player makes the same guess for both.
    codec->colorspace = info->extras->matrix;
    codec->color_primaries = info->extras->primaries;
    codec->color_trc = info->extras->transfer;
    codec->chroma_sample_location = info->extras->chroma_location;
}

static void set_quality(AVCodecContext *codec, const kg_writer_settings *settings, bool live,
                        AVDictionary **options) {
    const AVCodec *type = codec->codec;
    int crf = settings->crf > 0 ? settings->crf : 23;
    codec->bit_rate = 0;
    if (is_named(type, "libx264,libx265")) {
        av_dict_set(options, "preset", kg_is_set(settings->preset) ? settings->preset : "veryfast",
                    0);
        av_dict_set(options, "x265-params", "log-level=none", 0);
        av_dict_set_int(options, "crf", crf, 0);
        if (live)
            av_dict_set(options, "tune", "zerolatency", 0);
    } else if (is_named(type, "libvpx-vp9")) {
        av_dict_parse_string(options, "deadline=realtime:cpu-used=7:row-mt=1:lag-in-frames=0", "=",
                             ":", 0);
        av_dict_set_int(options, "crf", crf * 63 / 51, 0); // Its scale is longer.
    } else {
        const double bits_a_pixel = 0.2;
        codec->bit_rate = llrint(bits_a_pixel * codec->width * codec->height *
                                 fmin(av_q2d(codec->framerate), 60));
    }
}

static int set_size(kg_encoder *encoder, const kg_video_info *info, bool has_opacity) {
    AVCodecContext *codec = encoder->codec;
    int multiple = is_named(codec->codec, "wrapped_avframe,rawvideo,ffv1,gif,libvpx-vp9") ? 1 : 2;
    codec->width = kg_round_up(info->width, multiple);
    codec->height = kg_round_up(info->height, multiple);
    if (info->pixel_aspect.numerator)
        codec->sample_aspect_ratio = kg_av_ratio(info->pixel_aspect);
    if (codec->width != info->width || codec->height != info->height)
        encoder->padded = kg_picture_alloc(&encoder->arena, codec->width, codec->height);
    if (has_opacity && encoder->padded.planes[0].pixels)
        encoder->padded.opacity = kg_plane_alloc(&encoder->arena, codec->width, codec->height, 0);
    return encoder->arena.failed ? AVERROR(ENOMEM) : 0;
}

int kg_encoder_open(kg_encoder *encoder, const kg_container *container,
                    const kg_writer_settings *settings, const kg_video_info *info) {
    AVCodecContext *codec = encoder->codec = avcodec_alloc_context3(container->encoder);
    if (!codec || !(encoder->frame = av_frame_alloc()) ||
        set_size(encoder, info, settings->has_opacity) < 0)
        return AVERROR(ENOMEM);
    kg_ffmpeg_log_own_codec(codec);
    encoder->by_count = kg_container_is(container, "yuv4mpegpipe");
    codec->pix_fmt =
        settings->has_opacity ? AV_PIX_FMT_YUVA444P10 : choose_format(container->encoder);
    codec->framerate = info->rate.numerator ? kg_av_ratio(info->rate) : (AVRational){25, 1};
    codec->time_base = choose_tick(container, info, codec->framerate);
    codec->thread_count = av_clip(settings->threads, 1, 16);
    if (container->is_stream || info->live) // A viewer can join only at a key frame.
        codec->gop_size =
            FFMAX((int)(av_q2d(codec->framerate) + 0.5), 1) * (container->is_stream ? 1 : 2);
    if (container->is_url || kg_container_is(container, "avi"))
        codec->max_b_frames = 0;
    if (container->muxer->flags & AVFMT_GLOBALHEADER && !kg_container_is(container, "hls"))
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    set_colour(codec, info);
    AVDictionary *options = NULL;
    set_quality(codec, settings, info->live || container->is_url, &options);
    int error = kg_av_open_encoder(codec, &options);
    av_dict_free(&options);
    return error;
}

void kg_encoder_close(kg_encoder *encoder) {
    avcodec_free_context(&encoder->codec);
    av_frame_free(&encoder->frame);
    kg_scaler_close(&encoder->scaler);
    kg_arena_free(&encoder->arena);
    *encoder = (kg_encoder){0};
}

// Repeats the last column and row.
static kg_plane pad_plane(const kg_plane *wider, const kg_plane *plane) {
    for (int y = 0; y < wider->height; y++) {
        const uint8_t *row = kg_plane_row(plane, kg_min(y, plane->height - 1));
        memcpy(kg_plane_row(wider, y), row, plane->width);
        kg_plane_row(wider, y)[wider->width - 1] = row[plane->width - 1];
    }
    return *wider;
}

// Chroma is rounded up already.
static kg_picture pad(const kg_encoder *encoder, const kg_picture *picture) {
    kg_picture padded = *picture;
    padded.planes[0] = pad_plane(encoder->padded.planes, picture->planes);
    padded.opacity = pad_plane(&encoder->padded.opacity, &picture->opacity);
    return padded;
}

// NOLINTNEXTLINE(readability-non-const-parameter): FFmpeg sets the signature.
static void keep_pixels(void *context, uint8_t *pixels) {
    (void)context;
    (void)pixels;
}

static int prepare(kg_encoder *encoder, const kg_picture *picture) {
    const AVCodecContext *codec = encoder->codec;
    AVFrame *frame = encoder->frame;
    kg_picture even = encoder->padded.planes[0].pixels ? pad(encoder, picture) : *picture;
    kg_av_view(frame, &even);
    if (codec->pix_fmt != AV_PIX_FMT_YUV420P) {
        AVFrame *converted;
        kg_layout layout = {codec->width, codec->height, codec->pix_fmt,
                            codec->color_range == AVCOL_RANGE_JPEG, AVCOL_SPC_UNSPECIFIED};
        int error = kg_scale(&encoder->scaler, frame, &layout, &converted);
        if (error >= 0)
            FFSWAP(AVFrame *, encoder->frame, converted);
        if (error >= 0)
            av_frame_free(&converted);
        return error;
    }
    // FFmpeg copies a frame that has no buffer. These two are done with the pixels by the time they
    // have given up their packets, so a buffer that owns nothing saves that copy.
    if (is_named(codec->codec, "libx264,wrapped_avframe"))
        frame->buf[0] =
            av_buffer_create(frame->data[0], 1, keep_pixels, NULL, AV_BUFFER_FLAG_READONLY);
    return 0;
}

int kg_encoder_send(kg_encoder *encoder, const kg_picture *picture, double time) {
    AVCodecContext *codec = encoder->codec;
    if (!picture)
        return avcodec_send_frame(codec, NULL);
    int error = prepare(encoder, picture);
    AVFrame *frame = encoder->frame;
    int64_t stamp = encoder->by_count ? 0 : kg_to_ticks(time, codec->time_base);
    frame->pts = FFMAX(stamp, encoder->next_stamp);
    encoder->next_stamp = frame->pts + 1;
    frame->sample_aspect_ratio = codec->sample_aspect_ratio;
    frame->colorspace = codec->colorspace;
    if (error >= 0)
        error = avcodec_send_frame(codec, frame);
    av_frame_unref(frame);
    return error;
}
