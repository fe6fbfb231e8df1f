// FFmpeg has one log for the whole process, and no way to ask whose it is. So we take it as the
// library loads, before a host can, and pass on every line that our own work did not cause. A host
// that then sets its own callback keeps it, unless we open a URL with a secret.
#pragma once

#include <libavcodec/avcodec.h>
#include <stdarg.h>
#include <stdbool.h>

typedef void kg_ffmpeg_logger(void *context, int level, const char *format, va_list arguments);

// `reader` gets our own lines, which go no further.
void kg_ffmpeg_log_install(kg_ffmpeg_logger *reader);
// Takes the log back from a host, since FFmpeg quotes URLs whole. Not after kg_ffmpeg_log_leave.
void kg_ffmpeg_log_guard_secrets(void);
bool kg_ffmpeg_log_is_heard(void);

// Where the host's lines go. Null is FFmpeg's own printer.
void kg_ffmpeg_log_share(kg_ffmpeg_logger *host);
// From now on our lines are passed on too, and the log is never taken back.
void kg_ffmpeg_log_leave(void);

// A thread's lines are ours between these, which can be nested.
void kg_ffmpeg_log_enter(void);
void kg_ffmpeg_log_exit(void);
// For a thread that we started, they always are. Between those two it does nothing.
void kg_ffmpeg_log_own_thread(void);
// A codec logs from threads of its own too.
void kg_ffmpeg_log_own_codec(AVCodecContext *codec);
