#include "io/system/libav.h"

#include "common/clock.h"
#include "common/numbers.h"

static const struct {
    int error;
    const char *logged; // Words in FFmpeg's log that give this cause away.
    const char *reason;
} causes[] = {
    {KG_ERROR_NO_VIDEO, NULL, "it has no video"},
    {KG_ERROR_NO_FRAMES, NULL, "it has no video frame that can be decoded"},
    {KG_ERROR_TOO_LARGE, "Picture size", "its frames are larger than the limit of 8192x8192"},
    {KG_ERROR_NO_LIBRARY, NULL, "FFmpeg's libavfilter or libavdevice is not installed"},
    {KG_ERROR_CERTIFICATE, "certificate",
     "its TLS certificate is not trusted, or is for another host (see the option ca_file)"},
    {KG_ERROR_UNVERIFIABLE, NULL,
     "this FFmpeg cannot verify TLS for this protocol (use a newer one, or the option insecure)"},
    {KG_ERROR_PASSWORD, NULL, "in a password, write / as %2F, ? as %3F and # as %23"},
    {KG_ERROR_NO_HOST, "Failed to resolve hostname", "the host was not found"},
    {KG_ERROR_FORBIDDEN_LINK, "not on whitelist",
     "it refers to an address that it may not open: files and the network are kept apart"},
    {KG_ERROR_NO_INDEX, "moov atom not found",
     "it is not a complete MP4: its index is missing, as when a recording is cut short"},
    {KG_ERROR_UNSEEKABLE, NULL,
     "this MP4 has its index at the end, so it cannot be streamed; name the file instead"},
    {KG_ERROR_NO_SPOOL, NULL,
     "it must be copied to a temporary file first, and that failed; set TMPDIR to a roomy folder"},
    {KG_ERROR_CAMERA_MODE, NULL,
     "it is not a camera, or does not offer that size, rate or pixel format"},
    {KG_ERROR_NOT_TAKEN, NULL, "the server did not answer that it had taken it"},
    {KG_ERROR_TIFF_KIND, NULL, "its kind of TIFF compression or of pixel is not supported"},
    {KG_ERROR_TIFF_STREAM, NULL, "a TIFF can be read only from a file; save it first"},
    {KG_ERROR_OME, NULL, "its OME description is damaged, so its channels cannot be told apart"},
    {AVERROR_INVALIDDATA, NULL, "it is not a video or an image, or it is damaged"},
    {AVERROR_DECODER_NOT_FOUND, NULL, "this FFmpeg has no decoder for its video"},
    {AVERROR_DEMUXER_NOT_FOUND, NULL, "this FFmpeg has no such format"},
    {AVERROR_PROTOCOL_NOT_FOUND, NULL, "that kind of URL is not supported"},
    {AVERROR_HTTP_UNAUTHORIZED, NULL, "the user name or password was refused"},
    {AVERROR_EOF, NULL, "it ended"},
    {AVERROR_EXIT, NULL, "it does not answer, or far too slowly"},
};

static _Thread_local int logged_cause;
static _Thread_local kg_av_complaints complaints;
static _Thread_local bool misses_tls_cause;
static _Thread_local char first_complaint[512], refusal[768];

static void note_complaint(const AVFormatContext *format, int level, const char *text) {
    bool is_at_end = format->pb && format->pb->eof_reached;
    if (level <= AV_LOG_ERROR && format->pb)
        complaints.position = avio_tell(format->pb);
    complaints.has_lost_part |= (is_at_end && av_strstart(text, "Packet corrupt", NULL)) ||
                                av_strstart(text, "File ended prematurely", NULL) ||
                                av_strstart(text, "Failed to open segment", NULL) ||
                                av_strstart(text, "Failed to open fragment", NULL);
}

__attribute__((format(printf, 3, 0))) static void
find_cause(void *source, int level, const char *format, va_list arguments) {
    if (level <= AV_LOG_WARNING && source && *(const AVClass **)source == avformat_get_class())
        note_complaint(source, level, format);
    if (av_strstart(format, "Continuity check failed for pid %d expected %d got %d", NULL)) {
        int count = 0;
        for (int i = 0; i < 3; i++)
            count = va_arg(arguments, int);
        complaints.has_lost_packets |= count != 0;
        return;
    }
    if (av_strstart(format, "Chunked encoding data size: %" PRIu64, NULL)) {
        complaints.chunks = va_arg(arguments, uint64_t) ? KG_CHUNKS_GO_ON : KG_CHUNKS_ENDED;
        return;
    }
    if (level > AV_LOG_ERROR || logged_cause)
        return;
    char line[512];
    vsnprintf(line, sizeof line, format, arguments);
    if (!*first_complaint)
        av_strlcpy(first_complaint, line, sizeof first_complaint);
    if (strstr(line, "Picture size 0x")) // A size that is not known yet.
        return;
    for (int i = 0; i < KG_COUNT(causes); i++)
        if (causes[i].logged && strstr(line, causes[i].logged))
            logged_cause = causes[i].error;
}

__attribute__((constructor)) static void listen_to_log(void) {
    kg_ffmpeg_log_install(find_cause);
}

void kg_av_expect_tls(void) {
    misses_tls_cause = !kg_ffmpeg_log_is_heard();
}

void kg_av_begin(void) {
    kg_ffmpeg_log_own_thread();
    misses_tls_cause = false;
    logged_cause = 0;
    complaints = (kg_av_complaints){0};
}

kg_av_complaints kg_av_take_complaints(void) {
    kg_av_complaints taken = complaints;
    complaints = (kg_av_complaints){0};
    return taken;
}

int kg_av_cause(int error) {
    if (misses_tls_cause && error == AVERROR(EIO))
        return KG_ERROR_CERTIFICATE;
    return error < 0 && logged_cause ? logged_cause : error;
}

static int refuse(const char *kind, const char *name, const char *settings, int error) {
    first_complaint[strcspn(first_complaint, "\n")] = 0;
    char *heading = strstr(first_complaint, ". Valid "); // Of a list that follows in the log.
    if (heading)
        *heading = 0;
    *refusal = 0;
    av_strlcatf(refusal, sizeof refusal, "the %s %s refuses its settings (%s): %s", kind, name,
                settings, *first_complaint ? first_complaint : kg_av_reason(error));
    return KG_ERROR_REFUSED;
}

int kg_av_open_encoder(AVCodecContext *codec, AVDictionary **options) {
    const AVCodec *type = codec->codec;
    char settings[128];
    if (type->type == AVMEDIA_TYPE_VIDEO)
        snprintf(settings, sizeof settings, "%dx%d, %s, %.5g frames a second", codec->width,
                 codec->height, av_get_pix_fmt_name(codec->pix_fmt), av_q2d(codec->framerate));
    else
        snprintf(settings, sizeof settings, "%d Hz, %d channels", codec->sample_rate,
                 codec->ch_layout.nb_channels);
    *first_complaint = 0;
    int error = avcodec_open2(codec, type, options);
    if (error >= 0 || error == AVERROR(ENOMEM))
        return error;
    return refuse("encoder", type->name, settings, error);
}

int kg_av_write_header(AVFormatContext *format, AVDictionary **options) {
    char settings[128] = "";
    for (unsigned i = 0; i < format->nb_streams; i++)
        av_strlcatf(settings, sizeof settings, "%s%s", i ? ", " : "",
                    avcodec_get_name(format->streams[i]->codecpar->codec_id));
    *first_complaint = 0;
    int error = avformat_write_header(format, options);
    bool is_refusal = error == AVERROR(EINVAL) || error == AVERROR_PATCHWELCOME ||
                      (error == -1 && *first_complaint);
    return is_refusal ? refuse("container", format->oformat->name, settings, error) : error;
}

const char *kg_av_reason(int error) {
    if (error == KG_ERROR_REFUSED)
        return refusal;
    for (int i = 0; i < KG_COUNT(causes); i++)
        if (causes[i].error == error)
            return causes[i].reason;
    static _Thread_local char reason[128];
    av_strerror(error, reason, sizeof reason);
    return reason;
}

bool kg_is_stopped(const atomic_bool *stop) {
    return stop && atomic_load(stop);
}

static int should_break_off(void *context) {
    const kg_watchdog *watchdog = context;
    return kg_is_stopped(watchdog->stop) ||
           (watchdog->deadline > 0 && kg_seconds() > watchdog->deadline);
}

AVIOInterruptCB kg_watchdog_callback(kg_watchdog *watchdog) {
    return (AVIOInterruptCB){should_break_off, watchdog};
}

bool kg_av_is_damaged(const AVFrame *frame) {
    return frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT;
}

bool kg_av_is_interlaced(const AVFrame *frame) {
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(58, 7, 100)
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
    return frame->interlaced_frame;
#endif
}

bool kg_av_is_full_range(const AVFrame *frame) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    // libswscale takes grey as full range whatever its tag says, and so do players.
    return frame->color_range == AVCOL_RANGE_JPEG || layout->nb_components < 3 ||
           av_strstart(layout->name, "yuvj", NULL);
}

const int32_t *kg_av_stream_matrix(const AVStream *stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
    const AVPacketSideData *side =
        av_packet_side_data_get(stream->codecpar->coded_side_data,
                                stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side ? (const int32_t *)side->data : NULL;
#else
    return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

const enum AVPixelFormat *kg_av_encoder_formats(const AVCodec *codec) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
    const void *formats = NULL;
    avcodec_get_supported_config(NULL, codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
    return formats;
#else
    return codec->pix_fmts;
#endif
}

kg_picture kg_av_picture(const AVFrame *frame) {
    kg_picture picture = {.full_range = kg_av_is_full_range(frame),
                          .bt709 = frame->colorspace == AVCOL_SPC_BT709};
    for (int i = 0; i < 3; i++) {
        int step = i ? 2 : 1;
        picture.planes[i] =
            (kg_plane){frame->data[i], frame->linesize[i], kg_divide_up(frame->width, step),
                       kg_divide_up(frame->height, step)};
    }
    return picture;
}

void kg_av_view(AVFrame *frame, const kg_picture *picture) {
    frame->format = picture->opacity.pixels ? AV_PIX_FMT_YUVA420P : AV_PIX_FMT_YUV420P;
    frame->data[3] = picture->opacity.pixels;
    frame->linesize[3] = (int)picture->opacity.stride;
    frame->width = picture->planes[0].width;
    frame->height = picture->planes[0].height;
    frame->color_range = picture->full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    frame->colorspace = picture->bt709 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
    for (int i = 0; i < 3; i++) {
        frame->data[i] = picture->planes[i].pixels;
        frame->linesize[i] = (int)picture->planes[i].stride;
    }
}

AVFrame *kg_av_frame_new(enum AVPixelFormat format, int width, int height) {
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return NULL;
    frame->format = format;
    frame->width = width;
    frame->height = height;
    if (av_frame_get_buffer(frame, 64) < 0)
        av_frame_free(&frame);
    return frame;
}
