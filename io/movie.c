#include "io/movie.h"

#include "common/clock.h"
#include "io/remux.h"

#include <unistd.h>

static int add_streams(kg_movie *movie, const kg_writer_settings *settings,
                       const kg_video_info *info) {
    const kg_container *container = movie->container;
    int error = kg_encoder_open(&movie->encoder, container, settings, info);
    if (error < 0)
        return error;
    AVStream *video = avformat_new_stream(movie->format, NULL);
    if (!video)
        return AVERROR(ENOMEM);
    const AVCodecContext *codec = movie->encoder.codec;
    video->time_base = codec->time_base;
    video->avg_frame_rate = codec->framerate;
    video->sample_aspect_ratio = codec->sample_aspect_ratio;
    error = avcodec_parameters_from_context(video->codecpar, codec);

    bool has_sound =
        !settings->mute && info->extras && container->muxer->audio_codec != AV_CODEC_ID_NONE;
    int most = kg_container_is(container, "flv,hls,rtsp") ? 1 : KG_MOST_TRACKS;
    for (int i = 0; error >= 0 && has_sound && i < FFMIN(info->extras->track_count, most); i++) {
        movie->last_stamps[movie->dub_count++] = INT64_MIN;
        error = kg_dub_open(&movie->dubs[i], &info->extras->tracks[i], container, movie->format);
    }
    return error;
}

// The HLS muxer opens its own files, and ignores a failure to write one.
static int close_part(AVFormatContext *format, AVIOContext *io) {
    kg_movie *movie = format->opaque;
    avio_flush(io);
    int error = io->error < 0 ? io->error : 0, closing = avio_close(io);
    if (!movie->failure)
        movie->failure = error < 0 ? error : FFMIN(closing, 0);
    return movie->failure;
}

// After a failure the playlist stays as it was, listing only whole segments.
static int open_part(AVFormatContext *format, AVIOContext **io, const char *path, int flags,
                     AVDictionary **options) {
    kg_movie *movie = format->opaque;
    int error = movie->failure ? 0 : avio_open2(io, path, flags, NULL, options);
    if (error < 0)
        movie->failure = error;
    return movie->failure;
}

int kg_movie_open(kg_movie *movie, const char *path, const kg_container *container,
                  const kg_writer_settings *settings, const kg_video_info *info) {
    kg_av_begin();
    movie->container = container;
    movie->is_live = info->live;
    // With ./ in front, FFmpeg cannot take what is before a colon for a protocol.
    bool is_relative = kg_container_is(container, "hls") && !container->is_url && *path != '/';
    snprintf(movie->path, sizeof movie->path, "%s%s", is_relative ? "./" : "", path);
    int error = avformat_alloc_output_context2(&movie->format, container->muxer, NULL, movie->path);
    if (error < 0 || !(movie->packet = av_packet_alloc()))
        return AVERROR(ENOMEM);
    movie->watch.stop = settings->stop;
    movie->network = (kg_network){.ca_file = settings->ca_file, .insecure = settings->insecure};
    if (container->is_url) {
        movie->format->interrupt_callback = kg_watch_callback(&movie->watch);
        error = kg_network_guard(&movie->network, movie->format, path, &movie->options);
    } else if (kg_container_is(container, "hls")) {
        movie->format->opaque = movie;
        movie->format->io_open = open_part;
        movie->format->io_close2 = close_part;
    }
    if (error >= 0)
        error = kg_container_options(container, movie->path, info->live, &movie->options);
    return error < 0 ? error : add_streams(movie, settings, info);
}

static void begin_call(kg_movie *movie) {
    const double patience = 5; // With a server.
    kg_av_begin();
    movie->watch.deadline = kg_seconds() + patience;
}

static int open_target(kg_movie *movie, bool overwrite) {
    AVFormatContext *format = movie->format;
    if (format->oformat->flags & AVFMT_NOFILE)
        return 0;
    if (movie->container->is_url)
        return format->io_open(format, &format->pb, movie->path, AVIO_FLAG_WRITE, &movie->options);
    int error = kg_descriptor_create(&movie->file, movie->path, overwrite);
    if (error >= 0)
        error = kg_descriptor_wrap(&movie->file, true);
    format->pb = movie->file.io;
    return error;
}

// Every call on the muxer goes through here. It writes whole fragments, clusters or frames.
static int settle(kg_movie *movie, int error) {
    AVIOContext *io = movie->format->pb;
    if (error >= 0 && io)
        avio_flush(io);
    if (io && io->error < 0)
        error = io->error;
    if (error >= 0)
        kg_descriptor_mark_whole(&movie->file);
    else if (!movie->failure)
        movie->failure = kg_av_cause(error);
    return movie->failure;
}

int kg_movie_start(kg_movie *movie, bool overwrite) {
    begin_call(movie);
    int error = open_target(movie, overwrite);
    if (error >= 0)
        error = avformat_write_header(movie->format, &movie->options);
    movie->watch.stop = NULL; // From here on, a stop must let the last frames out.
    movie->is_started = true;
    movie->needs_trailer = error >= 0;
    return settle(movie, error);
}

// Null flushes.
static int put(kg_movie *movie, AVPacket *packet) {
    if (packet)
        movie->last_durations[packet->stream_index] = packet->duration;
    // Or a fragment's first frame would be moved to follow on from the one before it.
    if (kg_container_is_mp4(movie->container) && avio_tell(movie->format->pb) > 0)
        av_opt_set(movie->format->priv_data, "movflags", "+frag_discont", 0);
    begin_call(movie);
    int error = settle(movie, av_write_frame(movie->format, packet));
    av_packet_unref(movie->packet);
    return error;
}

static int dub(kg_movie *movie, int track, AVPacket *input) {
    AVPacket *packet = movie->packet;
    int error = kg_dub_send(&movie->dubs[track], input);
    while (error >= 0 && (error = kg_dub_receive(&movie->dubs[track], packet)) >= 0) {
        if (packet->dts <= movie->last_stamps[track] || (movie->is_live && packet->dts < 0)) {
            av_packet_unref(packet);
            continue;
        }
        movie->last_stamps[track] = packet->dts;
        error = put(movie, packet);
    }
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? 0 : error;
}

static int write_link(kg_movie *movie, const kg_sound_link *link) {
    int track = link->packet->stream_index;
    if (track >= movie->dub_count || link->end - movie->origin <= movie->earliest_sound)
        return 0;
    AVPacket *packet = movie->packet;
    int error = av_packet_ref(packet, link->packet);
    packet->dts = packet->pts -= kg_to_ticks(movie->origin, movie->dubs[track].tick);
    return error < 0 ? error : dub(movie, track, packet);
}

// Interleaving is done here, because FFmpeg's would hold video back while the sound is silent.
static int write_sound(kg_movie *movie, double end) {
    int error = 0;
    kg_sound_link *next;
    while (error >= 0 && movie->sound && *movie->sound && (next = (*movie->sound)->next) &&
           next->start < end) {
        error = write_link(movie, next);
        kg_sound_hold(movie->sound, next);
    }
    return error;
}

static int write_video(kg_movie *movie, const kg_picture *picture, double time) {
    AVCodecContext *codec = movie->encoder.codec;
    AVRational tick = movie->format->streams[0]->time_base;
    AVPacket *packet = av_packet_alloc();
    int error = packet ? kg_encoder_send(&movie->encoder, picture, time) : AVERROR(ENOMEM);
    while (error >= 0 && (error = avcodec_receive_packet(codec, packet)) >= 0) {
        error = write_sound(movie, movie->origin + kg_from_ticks(packet->dts, codec->time_base));
        av_packet_rescale_ts(packet, codec->time_base, tick);
        packet->duration =
            movie->encoder.by_count ? 1 : FFMAX(kg_to_ticks(movie->interval, tick), 1);
        if (error >= 0)
            error = put(movie, packet);
    }
    av_packet_free(&packet);
    return error == AVERROR(EAGAIN) || error == AVERROR_EOF ? 0 : settle(movie, error);
}

int kg_movie_flush(kg_movie *movie) {
    if (!movie->is_started || movie->failure || movie->container->is_stream)
        return movie->failure;
    if (!kg_container_is_mp4(movie->container))
        return put(movie, NULL);
    if (movie->file.whole == 0)
        put(movie, NULL); // The first flush gives only the header.
    return put(movie, NULL);
}

int kg_movie_write(kg_movie *movie, const kg_picture *picture, double time, double interval) {
    if (movie->failure)
        return movie->failure;
    movie->interval = fmin(interval, 1 / av_q2d(movie->encoder.codec->framerate));
    int error = write_video(movie, picture, time - movie->origin);
    // An MP4 waits until every track has begun, and some cameras promise sound that never comes.
    const double longest_wait = 1.5;
    bool is_stuck = movie->is_live && movie->file.is_regular && movie->file.whole == 0 &&
                    time - movie->origin > longest_wait;
    return error >= 0 && is_stuck ? kg_movie_flush(movie) : error;
}

static int complete(kg_movie *movie, double end) {
    int error = write_video(movie, NULL, 0);
    if (error >= 0)
        error = write_sound(movie, end);
    for (int i = 0; error >= 0 && i < movie->dub_count; i++)
        error = dub(movie, i, NULL);
    begin_call(movie);
    movie->needs_trailer = error < 0;
    return settle(movie, error < 0 ? error : av_write_trailer(movie->format));
}

static void abandon(kg_movie *movie) {
    kg_descriptor_cut_back(&movie->file);
    if (movie->file.is_regular && movie->file.whole == 0)
        unlink(movie->path);
    // A muxer that opens its own files or connection releases them only in its trailer.
    if (movie->needs_trailer && !movie->format->pb) {
        movie->watch.deadline = kg_seconds();
        av_write_trailer(movie->format);
    }
}

int kg_movie_close(kg_movie *movie, double end) {
    if (movie->is_started && !movie->failure && movie->encoder.next_stamp > 0)
        complete(movie, end);
    if (movie->failure || movie->needs_trailer)
        abandon(movie);
    bool tidies =
        movie->file.is_regular && !movie->is_live && kg_container_is_mp4(movie->container);
    if (movie->format && movie->container->is_url)
        avio_closep(&movie->format->pb);
    int closing = kg_descriptor_close(&movie->file);
    int error = movie->failure ? movie->failure : closing;
    kg_encoder_close(&movie->encoder);
    for (int i = 0; i < movie->dub_count; i++)
        kg_dub_close(&movie->dubs[i]);
    if (error >= 0 && tidies)
        kg_remux(movie->path, movie->format, movie->last_durations);
    avformat_free_context(movie->format);
    av_dict_free(&movie->options);
    av_packet_free(&movie->packet);
    *movie = (kg_movie){0};
    return error;
}
