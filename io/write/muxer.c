#include "io/write/muxer.h"

#include "common/clock.h"
#include "io/packets.h"
#include "io/system/wait.h"
#include "io/write/remux.h"
#include "io/write/upload.h"

#include <libavutil/parseutils.h>
#include <stdlib.h>
#include <unistd.h>

// Seconds that a server may take.
static const double PATIENCE = 5, PATIENCE_FOR_ANSWER = 30;

static int describe_encoded(kg_muxer *muxer, AVStream *video, const kg_writer_settings *settings,
                            const kg_video_info *info) {
    int error = kg_encoder_open(&muxer->encoder, muxer->container, settings, info);
    if (error < 0)
        return error;
    const AVCodecContext *codec = muxer->encoder.codec;
    video->time_base = codec->time_base;
    video->avg_frame_rate = codec->framerate;
    // MP4 would count at least 10,000 ticks a second, and a few intervals must fit in 28 bits.
    double most_ticks = 0x1p22 * av_q2d(codec->framerate);
    if (kg_container_is_mp4(muxer->container) && most_ticks < 100000)
        av_dict_set_int(&muxer->options, "video_track_timescale",
                        llrint(pow(10, floor(log10(fmax(most_ticks, 1))))), 0);
    video->sample_aspect_ratio = codec->sample_aspect_ratio;
    return avcodec_parameters_from_context(video->codecpar, codec);
}

static int describe_copied(const kg_muxer *muxer, AVStream *video, const kg_video_info *info) {
    AVCodecParameters *codec = video->codecpar;
    int error = avcodec_parameters_copy(codec, kg_packet_codec(muxer->first));
    codec->codec_tag = 0;
    if (!codec->width) { // A camera's is not always known before it is decoded.
        codec->width = info->width;
        codec->height = info->height;
    }
    video->time_base = KG_PACKET_TICK;
    video->avg_frame_rate = kg_av_ratio(info->rate);
    video->sample_aspect_ratio = codec->sample_aspect_ratio = kg_av_ratio(info->pixel_aspect);
    return error;
}

static int add_streams(kg_muxer *muxer, const kg_writer_settings *settings,
                       const kg_video_info *info) {
    const kg_container *container = muxer->container;
    AVStream *video = avformat_new_stream(muxer->format, NULL);
    if (!video)
        return AVERROR(ENOMEM);
    int error = muxer->first ? describe_copied(muxer, video, info)
                             : describe_encoded(muxer, video, settings, info);
    bool has_sound =
        !settings->mute && info->extras && container->muxer->audio_codec != AV_CODEC_ID_NONE;
    int most = kg_container_is(container, "flv") ? 1 : KG_MOST_TRACKS;
    for (int i = 0; error >= 0 && has_sound && i < FFMIN(info->extras->track_count, most); i++) {
        muxer->last_stamps[muxer->track_count++] = INT64_MIN;
        error = kg_audio_track_open(&muxer->tracks[i], &info->extras->tracks[i], container,
                                    muxer->format);
    }
    return error;
}

static void begin_call(kg_muxer *muxer, double patience) {
    kg_av_begin();
    muxer->watchdog.deadline = kg_seconds() + patience;
}

static bool is_upload(const kg_muxer *muxer) {
    return muxer->container->is_url && kg_url_has_scheme(muxer->path, "http,https");
}

static int open_connection(kg_muxer *muxer, AVIOContext **io, const char *url,
                           AVDictionary **options) {
    AVDictionary *own = NULL;
    options = options ? options : &own;
    int error = is_upload(muxer)
                    ? kg_upload_open(io, muxer->opener, url, options)
                    : muxer->opener->io_open(muxer->opener, io, url, AVIO_FLAG_WRITE, options);
    av_dict_free(&own);
    return error;
}

// An SRT receiver holds packets back for the link's latency, and drops those that it holds when the
// link closes. FFmpeg does not tell what latency was agreed, only what the URL asks for.
static void outwait_latency(const char *url) {
    const double margin = 1.5;
    const char *query = strchr(url, '?');
    char microseconds[32] = "";
    if (query && !av_find_info_tag(microseconds, sizeof microseconds, "latency", query))
        av_find_info_tag(microseconds, sizeof microseconds, "peerlatency", query);
    kg_wait_until(kg_seconds() + margin + (double)strtol(microseconds, NULL, 10) / 1e6, NULL);
}

static int close_connection(kg_muxer *muxer, AVIOContext **io) {
    if (is_upload(muxer)) {
        begin_call(muxer, muxer->failure ? 0 : muxer->is_live ? PATIENCE : PATIENCE_FOR_ANSWER);
        return kg_upload_close(io);
    }
    avio_flush(*io);
    int error = (*io)->error;
    if (!muxer->failure && muxer->has_video && kg_url_has_scheme(muxer->path, "srt"))
        outwait_latency(muxer->path);
    int closing = avio_closep(io);
    return error < 0 ? error : FFMIN(closing, 0);
}

// The HLS muxer opens its own files, and ignores a failure to write one.
static int close_part(AVFormatContext *format, AVIOContext *io) {
    kg_muxer *muxer = format->opaque;
    int error = close_connection(muxer, &io);
    if (!muxer->failure)
        muxer->failure = error;
    return muxer->failure;
}

// After a failure the playlist stays as it was, listing only whole segments.
static int open_part(AVFormatContext *format, AVIOContext **io, const char *path, int flags,
                     AVDictionary **options) {
    kg_muxer *muxer = format->opaque;
    int error = muxer->failure  ? 0
                : muxer->opener ? open_connection(muxer, io, path, options)
                                : avio_open2(io, path, flags, NULL, options);
    if (error < 0)
        muxer->failure = error;
    return muxer->failure;
}

static int guard_network(kg_muxer *muxer) {
    AVFormatContext *opener = muxer->opener = avformat_alloc_context();
    if (!opener || !(opener->url = av_strdup(muxer->path)))
        return AVERROR(ENOMEM);
    opener->interrupt_callback = kg_watchdog_callback(&muxer->watchdog);
    muxer->format->interrupt_callback = opener->interrupt_callback;
    int error = kg_network_guard(&muxer->network, opener, muxer->path, &muxer->options);
    return error < 0
               ? error
               : av_opt_set(muxer->format, "protocol_whitelist", opener->protocol_whitelist, 0);
}

int kg_muxer_open(kg_muxer *muxer, const char *path, const AVPacket *first,
                  const kg_container *container, const kg_writer_settings *settings,
                  const kg_video_info *info) {
    kg_av_begin();
    muxer->container = container;
    muxer->is_live = info->live;
    muxer->timecode = info->extras ? info->extras->timecode : NULL;
    // With ./ in front, FFmpeg cannot take what is before a colon for a protocol.
    bool is_relative = kg_container_is(container, "hls") && !container->is_url && *path != '/';
    snprintf(muxer->path, sizeof muxer->path, "%s%s", is_relative ? "./" : "", path);
    int error = avformat_alloc_output_context2(&muxer->format, container->muxer, NULL, muxer->path);
    if (error < 0 || !(muxer->packet = av_packet_alloc()) ||
        (first && !(muxer->first = av_packet_clone(first))))
        return AVERROR(ENOMEM);
    muxer->watchdog.stop = settings->stop;
    muxer->network = (kg_network){.ca_file = settings->ca_file, .insecure = settings->insecure};
    if (container->is_url)
        error = guard_network(muxer);
    if (kg_container_is(container, "hls")) {
        muxer->format->opaque = muxer;
        muxer->format->io_open = open_part;
        muxer->format->io_close2 = close_part;
    }
    if (error >= 0)
        error = kg_container_options(container, muxer->path, info->live, &muxer->options);
    return error < 0 ? error : add_streams(muxer, settings, info);
}

static int open_target(kg_muxer *muxer) {
    AVFormatContext *format = muxer->format;
    if (format->oformat->flags & AVFMT_NOFILE)
        return 0;
    if (muxer->container->is_url)
        return open_connection(muxer, &format->pb, muxer->path, &muxer->options);
    int error = kg_descriptor_create(&muxer->file, muxer->path);
    if (error >= 0)
        error = kg_descriptor_wrap(&muxer->file, true);
    format->pb = muxer->file.io;
    return error;
}

// Every call on the muxer goes through here. It writes whole fragments, clusters or frames.
static int settle(kg_muxer *muxer, int error) {
    AVIOContext *io = muxer->format->pb;
    if (error >= 0 && io)
        avio_flush(io);
    if (io && io->error < 0)
        error = io->error;
    if (error >= 0)
        kg_descriptor_mark_whole(&muxer->file);
    else if (!muxer->failure)
        muxer->failure = kg_av_cause(error);
    return muxer->failure;
}

int kg_muxer_start(kg_muxer *muxer) {
    begin_call(muxer, PATIENCE);
    int error = kg_timecode_write(muxer->format, muxer->timecode, muxer->origin);
    if (error >= 0)
        error = open_target(muxer);
    if (error >= 0)
        error = kg_av_write_header(muxer->format, &muxer->options);
    muxer->watchdog.stop = NULL; // From here on, a stop must let the last frames out.
    muxer->is_started = true;
    muxer->needs_trailer = error >= 0;
    error = settle(muxer, error);
    muxer->header_size = muxer->file.whole;
    return error;
}

// Null flushes.
static int put(kg_muxer *muxer, AVPacket *packet) {
    if (packet)
        muxer->last_durations[packet->stream_index] = packet->duration;
    // Or a fragment's first frame would be moved to follow on from the one before it.
    if (kg_container_is_mp4(muxer->container) && avio_tell(muxer->format->pb) > 0)
        av_opt_set(muxer->format->priv_data, "movflags", "+frag_discont", 0);
    begin_call(muxer, PATIENCE);
    int error = settle(muxer, av_write_frame(muxer->format, packet));
    av_packet_unref(muxer->packet);
    return error;
}

static int send_audio(kg_muxer *muxer, int track, AVPacket *input) {
    AVPacket *packet = muxer->packet;
    int error = kg_audio_track_send(&muxer->tracks[track], input);
    while (error >= 0 && (error = kg_audio_track_receive(&muxer->tracks[track], packet)) >= 0) {
        if (packet->dts <= muxer->last_stamps[track] || (muxer->is_live && packet->dts < 0)) {
            av_packet_unref(packet);
            continue;
        }
        muxer->last_stamps[track] = packet->dts;
        error = put(muxer, packet);
    }
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? 0 : error;
}

static int write_link(kg_muxer *muxer, const kg_sound_link *link) {
    int track = link->packet->stream_index;
    if (track >= muxer->track_count || link->end - muxer->origin <= muxer->earliest_sound)
        return 0;
    AVPacket *packet = muxer->packet;
    int error = av_packet_ref(packet, link->packet);
    packet->dts = packet->pts -= kg_to_ticks(muxer->origin, muxer->tracks[track].tick);
    return error < 0 ? error : send_audio(muxer, track, packet);
}

// Interleaving is done here, because FFmpeg's would hold video back while the sound is silent.
static int write_sound(kg_muxer *muxer, double end) {
    int error = 0;
    kg_sound_link *next;
    while (error >= 0 && muxer->sound && *muxer->sound && (next = (*muxer->sound)->next) &&
           next->start < end) {
        error = write_link(muxer, next);
        kg_sound_ref(muxer->sound, next);
    }
    return error;
}

static int write_video(kg_muxer *muxer, const kg_picture *picture, double time) {
    AVCodecContext *codec = muxer->encoder.codec;
    AVRational tick = muxer->format->streams[0]->time_base;
    AVPacket *packet = av_packet_alloc();
    int error = packet ? kg_encoder_send(&muxer->encoder, picture, time) : AVERROR(ENOMEM);
    while (error >= 0 && (error = avcodec_receive_packet(codec, packet)) >= 0) {
        error = write_sound(muxer, muxer->origin + kg_from_ticks(packet->dts, codec->time_base));
        av_packet_rescale_ts(packet, codec->time_base, tick);
        packet->duration =
            muxer->encoder.by_count ? 1 : FFMAX(kg_to_ticks(muxer->interval, tick), 1);
        if (error >= 0)
            error = put(muxer, packet);
    }
    av_packet_free(&packet);
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? 0 : settle(muxer, error);
}

int kg_muxer_flush(kg_muxer *muxer) {
    if (!muxer->is_started || muxer->failure || muxer->container->is_stream)
        return muxer->failure;
    if (!kg_container_is_mp4(muxer->container))
        return put(muxer, NULL);
    if (muxer->file.whole == 0) {
        put(muxer, NULL); // The first flush gives only the header.
        muxer->header_size = muxer->file.whole;
    }
    return put(muxer, NULL);
}

// An MP4 is empty until its first fragment, so a live one writes that as soon as every track has
// begun. Some cameras promise sound that never comes.
static int unstick(kg_muxer *muxer, double time) {
    const double longest_wait = 1.5;
    if (!muxer->is_live || !muxer->file.is_regular || muxer->file.whole > 0)
        return 0;
    bool have_all_begun = true;
    for (int i = 0; i < muxer->track_count; i++)
        have_all_begun &= muxer->last_stamps[i] != INT64_MIN;
    return have_all_begun || time - muxer->origin > longest_wait ? kg_muxer_flush(muxer) : 0;
}

int kg_muxer_write(kg_muxer *muxer, const kg_picture *picture, double time, double interval) {
    if (muxer->failure)
        return muxer->failure;
    muxer->has_video = true;
    muxer->interval = fmin(interval, 1 / av_q2d(muxer->encoder.codec->framerate));
    int error = write_video(muxer, picture, time - muxer->origin);
    return error < 0 ? error : unstick(muxer, time);
}

// Some containers give no decoding times, and a clock that was mended may disturb their order.
static void order_times(kg_muxer *muxer, AVPacket *packet) {
    if (packet->dts == AV_NOPTS_VALUE) {
        int64_t earliest = packet->pts - kg_packet_codec(packet)->video_delay * packet->duration;
        packet->dts =
            muxer->has_video ? FFMIN(earliest, muxer->last_copy + packet->duration) : earliest;
    }
    if (muxer->has_video)
        packet->dts = FFMAX(packet->dts, muxer->last_copy + 1);
    packet->pts = FFMAX(packet->pts, packet->dts);
    muxer->last_copy = packet->dts;
    muxer->has_video = true;
}

int kg_muxer_copy(kg_muxer *muxer, AVPacket *packet, double interval) {
    if (muxer->failure)
        return muxer->failure;
    AVRational tick = muxer->format->streams[0]->time_base;
    int64_t origin = kg_to_ticks(muxer->origin, KG_PACKET_TICK);
    packet->pts -= origin;
    packet->dts -= packet->dts == AV_NOPTS_VALUE ? 0 : origin;
    av_packet_rescale_ts(packet, KG_PACKET_TICK, tick);
    packet->duration = FFMAX(kg_to_ticks(interval, tick), 1);
    packet->stream_index = 0;
    order_times(muxer, packet);
    double time = muxer->origin + kg_from_ticks(packet->dts, tick);
    int error = write_sound(muxer, time);
    if (error >= 0)
        error = put(muxer, packet);
    return error < 0 ? settle(muxer, error) : unstick(muxer, time);
}

static int complete(kg_muxer *muxer, double end) {
    int error = muxer->first ? 0 : write_video(muxer, NULL, 0);
    if (error >= 0)
        error = write_sound(muxer, end);
    for (int i = 0; error >= 0 && i < muxer->track_count; i++)
        error = send_audio(muxer, i, NULL);
    begin_call(muxer, PATIENCE);
    muxer->needs_trailer = error < 0;
    return settle(muxer, error < 0 ? error : av_write_trailer(muxer->format));
}

static void abandon(kg_muxer *muxer) {
    kg_descriptor_cut_back(&muxer->file);
    if (muxer->file.is_regular && muxer->file.whole <= muxer->header_size)
        unlink(muxer->path);
    // A muxer that opens its own files or connection releases them only in its trailer.
    if (muxer->needs_trailer && !muxer->format->pb) {
        muxer->watchdog.deadline = kg_seconds();
        av_write_trailer(muxer->format);
    }
}

int kg_muxer_close(kg_muxer *muxer, double end) {
    if (muxer->is_started && !muxer->failure && muxer->has_video)
        complete(muxer, end);
    if (muxer->failure || muxer->needs_trailer)
        abandon(muxer);
    bool tidies =
        muxer->file.is_regular && !muxer->is_live && kg_container_is_mp4(muxer->container);
    int closing = muxer->opener && muxer->format->pb ? close_connection(muxer, &muxer->format->pb)
                                                     : kg_descriptor_close(&muxer->file);
    int error = muxer->failure ? muxer->failure : closing;
    kg_encoder_close(&muxer->encoder);
    for (int i = 0; i < muxer->track_count; i++)
        kg_audio_track_close(&muxer->tracks[i]);
    if (error >= 0 && tidies)
        kg_remux(muxer->path, muxer->format, muxer->last_durations);
    avformat_free_context(muxer->format);
    avformat_free_context(muxer->opener);
    av_dict_free(&muxer->options);
    av_packet_free(&muxer->packet);
    av_packet_free(&muxer->first);
    *muxer = (kg_muxer){0};
    return error;
}
