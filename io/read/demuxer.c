#include "io/read/demuxer.h"

#include "common/clock.h"
#include "io/read/device_name.h"
#include "io/read/missing.h"
#include "io/system/optional.h"

#include <errno.h>
#include <libavutil/parseutils.h>
#include <sys/stat.h>

// A playlist is silent while its next segment is recorded, and a download may as well wait.
enum { PATIENCE_FOR_STORED = 6 };

typedef struct {
    char url[KG_PATH_SIZE + 8];
    const AVInputFormat *format;
    AVDictionary *options;
} request;

void kg_demuxer_start_waiting(kg_demuxer *demuxer) {
    demuxer->watchdog.deadline = demuxer->patience > 0 ? kg_seconds() + demuxer->patience : 0;
}

static int find_format(request *asked, const char *name) {
    if (!kg_is_set(name) || (asked->format = av_find_input_format(name)))
        return 0;
    if (!kg_load_devices())
        return KG_ERROR_NO_LIBRARY;
    return (asked->format = av_find_input_format(name)) ? 0 : AVERROR_DEMUXER_NOT_FOUND;
}

static bool is_device(const AVInputFormat *format) {
    return format && format->priv_class && AV_IS_INPUT_DEVICE(format->priv_class->category);
}

static void ask_for_mode(request *asked, const kg_reader_settings *settings) {
    if (settings->rate > 0) {
        char rate[32];
        AVRational ratio = kg_av_rate(settings->rate);
        snprintf(rate, sizeof rate, "%d/%d", ratio.num, ratio.den);
        av_dict_set(&asked->options, "framerate", rate, 0);
    }
    if (kg_is_set(settings->size))
        av_dict_set(&asked->options, "video_size", settings->size, 0);
    if (kg_is_set(settings->pixel_format)) // V4L2 takes codecs under this name too.
        av_dict_set(&asked->options, "pixel_format", settings->pixel_format, 0);
}

static int allow_only(kg_demuxer *demuxer, const char *protocols) {
    demuxer->format->protocol_whitelist = av_strdup(protocols);
    return demuxer->format->protocol_whitelist ? 0 : AVERROR(ENOMEM);
}

static int prepare_pipe(kg_demuxer *demuxer, const char *input, request *asked) {
    demuxer->origin = KG_FROM_PIPE;
    asked->url[0] = '\0';
    int error = kg_demuxer_open_pipe(demuxer, input, asked->format);
    // FFmpeg reads many JPEGs before it believes in them, and a camera's would lose their arrival
    // times.
    if (demuxer->head == KG_HEAD_JPEG)
        asked->format = av_find_input_format("mjpeg");
    return error < 0 ? error : allow_only(demuxer, "none");
}

static int prepare_local(kg_demuxer *demuxer, const char *input, request *asked) {
    struct stat file;
    if (strcmp(input, "-") == 0)
        return prepare_pipe(demuxer, input, asked);
    if (stat(input, &file) != 0)
        return AVERROR(errno);
    if (S_ISDIR(file.st_mode))
        return AVERROR(EISDIR);
    if (!S_ISREG(file.st_mode))
        return prepare_pipe(demuxer, input, asked);
    if (file.st_size == 0)
        return KG_ERROR_NO_VIDEO;
    // With these, a colon or a percent sign in the name means nothing.
    snprintf(asked->url, sizeof asked->url, "file:%s", input);
    av_dict_set(&asked->options, "pattern_type", "none", 0);
    return allow_only(demuxer, "file,crypto,data");
}

static int prepare_network(kg_demuxer *demuxer, const kg_reader_settings *settings,
                           request *asked) {
    demuxer->origin = KG_FROM_NETWORK;
    demuxer->patience = kg_timeout_of(settings);
    demuxer->network = (kg_network){.ca_file = settings->ca_file, .insecure = settings->insecure};
    for (char *letter = asked->url; *letter != ':'; letter++)
        *letter = (char)av_tolower(*letter);
    if (kg_url_has_scheme(asked->url, "http,https")) {
        // Opening may mean a long download, so here the timeout is for silence alone.
        av_dict_set_int(&asked->options, "rw_timeout", llrint(demuxer->patience * 1e6), 0);
        av_dict_set(&asked->options, "reconnect", "1", 0); // Resumes a download, never a stream.
        av_dict_set(&asked->options, "reconnect_delay_max", "8", 0);
        demuxer->patience *= PATIENCE_FOR_STORED;
    }
    av_dict_set(&asked->options, "rtsp_flags", "prefer_tcp", 0);
    return kg_network_guard(&demuxer->network, demuxer->format, asked->url, &asked->options);
}

static int prepare(kg_demuxer *demuxer, const char *input, const kg_reader_settings *settings,
                   request *asked) {
    if (av_strlcpy(asked->url, input, KG_PATH_SIZE) >= KG_PATH_SIZE)
        return AVERROR(ENAMETOOLONG);
    const char *driver = kg_device_driver(input, asked->url);
    int error = find_format(asked, kg_is_set(settings->format) ? settings->format : driver);
    if (error < 0)
        return error;
    ask_for_mode(asked, settings);
    // Or a transport stream whose PID changes would go on as another stream.
    av_dict_set(&asked->options, "merge_pmt_versions", "1", 0);
    if (!is_device(asked->format))
        return kg_path_is_url(input) ? prepare_network(demuxer, settings, asked)
                                     : prepare_local(demuxer, input, asked);
    if (strcmp(asked->format->name, "lavfi") != 0) { // That one is a generator, with no pace.
        demuxer->origin = KG_FROM_DEVICE;
        demuxer->patience = kg_timeout_of(settings);
        demuxer->format->flags |= AVFMT_FLAG_NONBLOCK;
    }
    return 0;
}

static bool has_known_length(const kg_demuxer *demuxer) {
    const AVFormatContext *format = demuxer->format;
    if (format->duration > 0)
        return true;
    return format->pb && !demuxer->is_playlist && !kg_demuxer_is(demuxer, "mpjpeg") &&
           avio_size(format->pb) > 0;
}

static void classify(kg_demuxer *demuxer, const kg_reader_settings *settings) {
    const AVInputFormat *format = demuxer->format->iformat;
    bool is_remote = demuxer->origin == KG_FROM_NETWORK;
    demuxer->is_playlist = kg_demuxer_is(demuxer, "hls,dash");
    demuxer->is_finite = is_remote && has_known_length(demuxer);
    demuxer->is_live =
        settings->live || demuxer->origin == KG_FROM_DEVICE || (is_remote && !demuxer->is_finite);
    demuxer->is_unsized_body = is_remote && !settings->live &&
                               !kg_demuxer_is(demuxer, "hls,dash,mpjpeg,sdp") &&
                               kg_url_has_scheme(demuxer->format->url, "http,https") &&
                               avio_size(demuxer->format->pb) <= 0;
    demuxer->is_image =
        kg_demuxer_is(demuxer, "image2,image2pipe") || kg_path_ends_with(format->name, "_pipe");
    demuxer->is_unstamped = demuxer->is_image || (format->flags & AVFMT_NOTIMESTAMPS) ||
                            kg_demuxer_is(demuxer, "mpjpeg,rawvideo,h264,hevc");
    demuxer->is_stored = demuxer->origin == KG_FROM_FILE || demuxer->pipe.is_regular ||
                         demuxer->spool.is_open || demuxer->is_finite || demuxer->is_playlist;
    if (is_remote)
        demuxer->patience =
            kg_timeout_of(settings) * (demuxer->is_stored ? PATIENCE_FOR_STORED : 1);
}

static bool is_video(const AVStream *stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS));
}

// A phone's motion photo has a track of one or a few large stills beside its video. This gives the
// frames of such a track, and `many` for any other.
static int count_stills(const AVStream *stream, int many) {
    const AVDictionaryEntry *tag = av_dict_get(stream->metadata, "DURATION", NULL, 0); // Matroska.
    double frames = (double)stream->nb_frames;
    int64_t duration;
    if (frames <= 0 && tag && av_parse_time(&duration, tag->value, 1) >= 0)
        frames = (double)duration / AV_TIME_BASE * av_q2d(stream->avg_frame_rate);
    return frames > 0 && frames < many ? (int)lrint(frames) : many;
}

static int64_t merit(const AVStream *stream) {
    int64_t rank = 2 * count_stills(stream, 8) + !!(stream->disposition & AV_DISPOSITION_DEFAULT);
    return rank * KG_MOST_PIXELS + (int64_t)stream->codecpar->width * stream->codecpar->height;
}

// Of the first `count` streams: the default video, or else the largest.
static int choose_video(kg_demuxer *demuxer, unsigned count) {
    demuxer->video = NULL;
    for (unsigned i = 0; i < count; i++) {
        AVStream *stream = demuxer->format->streams[i];
        if (is_video(stream) && (!demuxer->video || merit(stream) > merit(demuxer->video)))
            demuxer->video = stream;
    }
    if (!demuxer->video)
        return KG_ERROR_NO_VIDEO;
    const AVCodecParameters *codec = demuxer->video->codecpar;
    return FFMAX(codec->width, codec->height) > KG_LARGEST_SIDE ? KG_ERROR_TOO_LARGE : 0;
}

// Probing holds a live input's first frames back, so it is skipped when the header says enough.
static bool needs_probing(const kg_demuxer *demuxer, bool sound) {
    if (!demuxer->video || demuxer->video->codecpar->codec_id == AV_CODEC_ID_NONE)
        return true;
    // Images from a pipe are only split into frames once they have been probed.
    if (!demuxer->is_live || demuxer->is_stored || demuxer->is_image)
        return !(demuxer->is_image && demuxer->is_still && demuxer->origin == KG_FROM_FILE);
    for (unsigned i = 0; sound && i < demuxer->format->nb_streams; i++) {
        const AVCodecParameters *codec = demuxer->format->streams[i]->codecpar;
        if (codec->codec_type == AVMEDIA_TYPE_AUDIO && codec->sample_rate <= 0)
            return true;
    }
    return false;
}

static int probe(kg_demuxer *demuxer) {
    AVFormatContext *format = demuxer->format;
    if (demuxer->is_live && !demuxer->is_stored) {
        format->max_analyze_duration = demuxer->is_image ? 1 : AV_TIME_BASE / 2;
        format->fps_probe_size = 0;
        format->max_ts_probe = 0;
    }
    unsigned count = format->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof(AVDictionary *));
    if (!options)
        return AVERROR(ENOMEM);
    for (unsigned i = 0; i < count; i++)
        av_dict_set_int(&options[i], "max_pixels", KG_MOST_PIXELS, 0);
    kg_demuxer_start_waiting(demuxer);
    int error = avformat_find_stream_info(format, options);
    for (unsigned i = 0; i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    // Streams that turn up later in a transport stream belong to a later recording.
    bool keeps_to_first = demuxer->video && kg_demuxer_is(demuxer, "mpegts");
    int chosen = choose_video(demuxer, keeps_to_first ? count : format->nb_streams);
    return chosen == KG_ERROR_NO_VIDEO && error < 0 ? error : chosen;
}

static void settle(kg_demuxer *demuxer, const kg_reader_settings *settings) {
    kg_demuxer_hear_complaints(demuxer);
    if (demuxer->is_unsized_body && demuxer->is_live && kg_demuxer_runs_ahead(demuxer)) {
        demuxer->is_live = false;
        demuxer->is_stored = true;
        demuxer->patience = kg_timeout_of(settings) * PATIENCE_FOR_STORED;
    }
    bool keeps_all = kg_missing_needs_all_streams(demuxer);
    for (unsigned i = 0; i < demuxer->format->nb_streams; i++) {
        AVStream *stream = demuxer->format->streams[i];
        if (stream != demuxer->video &&
            (!keeps_all || stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
            stream->discard = AVDISCARD_ALL;
    }
}

static int open_input(kg_demuxer *demuxer, const char *input, const kg_reader_settings *settings) {
    if (!(demuxer->format = avformat_alloc_context()))
        return AVERROR(ENOMEM);
    demuxer->watchdog.stop = settings->stop;
    demuxer->awaits_parts = settings->live;
    demuxer->open_plainly = demuxer->format->io_open;
    demuxer->format->io_open = kg_demuxer_open_part;
    demuxer->format->opaque = &demuxer->network; // As kg_network_guard has it.
    demuxer->format->interrupt_callback = kg_watchdog_callback(&demuxer->watchdog);
    request asked = {0};
    int error = prepare(demuxer, input, settings, &asked);
    kg_demuxer_start_waiting(demuxer);
    if (error >= 0)
        error = avformat_open_input(&demuxer->format, asked.url, asked.format, &asked.options);
    av_dict_free(&asked.options);
    demuxer->is_finite &= demuxer->opened == 1; // A playlist's length is not the video's.
    if (error < 0)
        return (error == AVERROR(EINVAL) || error == AVERROR(ENOTTY)) &&
                       demuxer->origin == KG_FROM_DEVICE
                   ? KG_ERROR_CAMERA_MODE
                   : error;
    if (!kg_network_trusts(&demuxer->network, demuxer->format->iformat, asked.url))
        return KG_ERROR_UNVERIFIABLE;
    if (kg_demuxer_is(demuxer, "tty,bin")) // FFmpeg would play a text file as scrolling characters.
        return AVERROR_INVALIDDATA;
    demuxer->first_data = kg_seconds();
    kg_demuxer_hear_complaints(demuxer);
    demuxer->damaged_until = 0; // A header may be sloppy.
    classify(demuxer, settings);
    error = choose_video(demuxer, demuxer->format->nb_streams);
    if (error != KG_ERROR_TOO_LARGE && needs_probing(demuxer, settings->sound))
        error = probe(demuxer);
    if (error >= 0)
        settle(demuxer, settings);
    return error;
}

// FFmpeg reads the headings of all an MP4's fragments first, and a bad one costs those before it
// too.
int kg_demuxer_open(kg_demuxer *demuxer, const char *input, const kg_reader_settings *settings) {
    int error = open_input(demuxer, input, settings);
    if (error >= 0 || error == AVERROR(ENOMEM) || demuxer->head != KG_HEAD_MP4 ||
        demuxer->origin != KG_FROM_FILE)
        return error;
    int64_t length = kg_mp4_fragment_start(input, kg_av_take_complaints().position);
    if (length <= 0)
        return error;
    kg_demuxer_close(demuxer);
    demuxer->good_length = length;
    return open_input(demuxer, input, settings);
}

void kg_demuxer_close(kg_demuxer *demuxer) {
    // A short while to take leave of a server, even after a stop.
    demuxer->watchdog = (kg_watchdog){.deadline = kg_seconds() + 0.5};
    avformat_close_input(&demuxer->format);
    for (AVPacket *kept; demuxer->ahead && av_fifo_read(demuxer->ahead, &kept, 1) >= 0;)
        av_packet_free(&kept);
    av_fifo_freep2(&demuxer->ahead);
    kg_descriptor_close(&demuxer->pipe);
    kg_descriptor_close(&demuxer->spool);
    *demuxer = (kg_demuxer){0};
}

AVRational kg_demuxer_rate(const kg_demuxer *demuxer) {
    // For variable rates the guess can be the clock's rate, far above the mean.
    AVRational guess = av_guess_frame_rate(demuxer->format, demuxer->video, NULL);
    AVRational mean = demuxer->video->avg_frame_rate;
    bool has_guess = guess.num > 0 && guess.den > 0;
    if (mean.num <= 0 || mean.den <= 0)
        return has_guess ? guess : (AVRational){0, 1};
    return has_guess && av_q2d(guess) <= fmin(1.5 * av_q2d(mean), KG_FASTEST_USUAL_RATE) ? guess
                                                                                         : mean;
}
