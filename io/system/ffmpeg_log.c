#include "io/system/ffmpeg_log.h"

#include <stdatomic.h>

static kg_ffmpeg_logger *own_reader, *_Atomic host_logger;
static atomic_bool is_left;
static char codec_mark;
static _Thread_local int depth;
static _Thread_local bool was_heard;

static bool is_our_codec(const void *context) {
    return context && *(const AVClass *const *)context == avcodec_get_class() &&
           ((const AVCodecContext *)context)->opaque == &codec_mark;
}

__attribute__((format(printf, 3, 0))) static void route(void *context, int level,
                                                        const char *format, va_list arguments) {
    bool is_ours = depth > 0 || is_our_codec(context);
    was_heard = true;
    if (is_ours) {
        va_list copy;
        va_copy(copy, arguments);
        own_reader(context, level, format, copy);
        va_end(copy);
    }
    kg_ffmpeg_logger *host = host_logger;
    if (!is_ours || is_left)
        (host ? host : av_log_default_callback)(context, level, format, arguments);
}

void kg_ffmpeg_log_install(kg_ffmpeg_logger *reader) {
    own_reader = reader;
    av_log_set_callback(route);
}

void kg_ffmpeg_log_guard_secrets(void) {
    if (!is_left && !kg_ffmpeg_log_is_heard())
        av_log_set_callback(route);
}

bool kg_ffmpeg_log_is_heard(void) {
    was_heard = false;
    av_log(NULL, AV_LOG_TRACE + 8, "%s", ""); // Empty, and below every level that is shown.
    return was_heard;
}

void kg_ffmpeg_log_share(kg_ffmpeg_logger *host) {
    host_logger = host;
    av_log_set_callback(route);
}

void kg_ffmpeg_log_leave(void) {
    is_left = true;
}

void kg_ffmpeg_log_enter(void) {
    depth++;
}

void kg_ffmpeg_log_exit(void) {
    depth--;
}

void kg_ffmpeg_log_own_thread(void) {
    depth += !depth;
}

void kg_ffmpeg_log_own_codec(AVCodecContext *codec) {
    codec->opaque = &codec_mark;
}
