// FFmpeg as the rest of io uses it: its errors in plain words, and each difference between its
// versions. Inside io, a function that gives an int gives 0 or a negative AVERROR, and logs
// nothing.
#pragma once

#include "io/system/ffmpeg_log.h"
#include "io/video.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <stdatomic.h>

#define KG_ERROR_NO_VIDEO FFERRTAG('K', 'V', 'I', 'D')
#define KG_ERROR_NO_FRAMES FFERRTAG('K', 'F', 'R', 'M')
#define KG_ERROR_TOO_LARGE FFERRTAG('K', 'B', 'I', 'G')
#define KG_ERROR_NO_LIBRARY FFERRTAG('K', 'L', 'I', 'B')
#define KG_ERROR_CERTIFICATE FFERRTAG('K', 'C', 'R', 'T')
#define KG_ERROR_UNVERIFIABLE FFERRTAG('K', 'T', 'L', 'S')
#define KG_ERROR_PASSWORD FFERRTAG('K', 'P', 'W', 'D')
#define KG_ERROR_NO_HOST FFERRTAG('K', 'D', 'N', 'S')
#define KG_ERROR_FORBIDDEN_LINK FFERRTAG('K', 'L', 'N', 'K')
#define KG_ERROR_NO_INDEX FFERRTAG('K', 'I', 'D', 'X')
#define KG_ERROR_CAMERA_MODE FFERRTAG('K', 'M', 'O', 'D')
#define KG_ERROR_NOT_TAKEN FFERRTAG('K', 'U', 'P', 'L')
#define KG_ERROR_TIFF_KIND FFERRTAG('K', 'T', 'I', 'F')
#define KG_ERROR_TIFF_STREAM FFERRTAG('K', 'T', 'I', 'S')
#define KG_ERROR_OME FFERRTAG('K', 'O', 'M', 'E')
#define KG_ERROR_UNSEEKABLE FFERRTAG('K', 'S', 'E', 'K')
#define KG_ERROR_NO_SPOOL FFERRTAG('K', 'T', 'M', 'P')
#define KG_ERROR_REFUSED FFERRTAG('K', 'R', 'E', 'F')

// Call before an operation that may fail. Causes are picked out of FFmpeg's log.
void kg_av_begin(void);
// Only the log tells a bad certificate from other errors of input. If a host has it, this thread's
// operation takes them all for that, so that it is not tried again for ever.
void kg_av_expect_tls(void);
// A more exact error, if FFmpeg's log has given this thread one since kg_av_begin.
int kg_av_cause(int error);
// Of an HTTP body that comes in chunks, as of the latest one. FFmpeg does not tell whether it
// ended.
typedef enum { KG_NO_CHUNKS, KG_CHUNKS_GO_ON, KG_CHUNKS_ENDED } kg_av_chunks;
// What a demuxer passes over with only a line in the log.
typedef struct {
    bool has_lost_part;    // The input ends within a packet, or a part of a playlist fails to open.
    int64_t position;      // How far it had read at its latest error. 0 if there was none.
    bool has_lost_packets; // A transport stream's count skips, and not to 0, as where another is
                           // joined on.
    kg_av_chunks chunks;
} kg_av_complaints;
// Those on this thread since it last asked.
kg_av_complaints kg_av_take_complaints(void);
// avcodec_open2 for an encoder. If that refuses, the error's reason names it, its settings and its
// complaint.
int kg_av_open_encoder(AVCodecContext *codec, AVDictionary **options);
// Likewise avformat_write_header.
int kg_av_write_header(AVFormatContext *format, AVDictionary **options);
// Valid until this thread's next call.
const char *kg_av_reason(int error);

// What the callback of an AVIOContext is given to write.
#if LIBAVFORMAT_VERSION_MAJOR >= 61
typedef const uint8_t kg_written_byte;
#else
typedef uint8_t kg_written_byte;
#endif

// Breaks off FFmpeg's blocking calls.
typedef struct {
    const atomic_bool *stop; // May be null.
    double deadline;         // By kg_seconds(). 0 is none.
} kg_watchdog;

AVIOInterruptCB kg_watchdog_callback(kg_watchdog *watchdog);
bool kg_is_stopped(const atomic_bool *stop);

bool kg_av_is_damaged(const AVFrame *frame);
bool kg_av_is_interlaced(const AVFrame *frame);
bool kg_av_is_full_range(const AVFrame *frame);
// The container's display matrix, or null.
const int32_t *kg_av_stream_matrix(const AVStream *stream);
// Ends with AV_PIX_FMT_NONE. Null means any.
const enum AVPixelFormat *kg_av_encoder_formats(const AVCodec *codec);

// `frame` must be 8-bit 4:2:0.
kg_picture kg_av_picture(const AVFrame *frame);
// Points `frame` at the pixels, which it does not own.
void kg_av_view(AVFrame *frame, const kg_picture *picture);
// Null if memory runs out.
AVFrame *kg_av_frame_new(enum AVPixelFormat format, int width, int height);

static inline AVRational kg_av_ratio(kg_ratio ratio) {
    return (AVRational){ratio.numerator, ratio.denominator};
}

static inline kg_ratio kg_ratio_of(AVRational ratio) {
    return (kg_ratio){ratio.num, ratio.den};
}

// The ratio that a user means by a rate such as 29.97, 250000, or 0.0000115741 for one a day.
static inline AVRational kg_av_rate(double rate) {
    double seconds = round(1 / rate);
    bool is_whole = rate < 1 && seconds < INT_MAX && fabs(seconds * rate - 1) < 1e-5;
    return is_whole ? (AVRational){1, (int)seconds}
                    : av_d2q(rate, rate < 1e-3 || rate > 1e5 ? INT_MAX : 1001000);
}

static inline bool kg_is_set(const char *text) {
    return text && *text;
}

static inline int64_t kg_to_ticks(double seconds, AVRational tick) {
    return llrint(seconds * tick.den / tick.num);
}

// One rounding only, so that 7 ticks of 1/25 s equal the 0.28 that a user types.
static inline double kg_from_ticks(int64_t ticks, AVRational tick) {
    return (double)ticks * tick.num / tick.den;
}
