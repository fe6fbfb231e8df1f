#include "io/write/audio_track.h"

#include <libswresample/swresample.h>

static int open_copier(kg_audio_track *track, const kg_track *source,
                       const kg_container *container) {
    bool needs_header =
        source->codec->codec_id == AV_CODEC_ID_AAC && kg_container_is_mp4(container);
    int error = av_bsf_list_parse_str(needs_header ? "aac_adtstoasc" : "null", &track->copier);
    if (error >= 0)
        error = avcodec_parameters_copy(track->copier->par_in, source->codec);
    if (error < 0)
        return error;
    track->copier->time_base_in = track->stream->time_base = source->tick;
    if ((error = av_bsf_init(track->copier)) >= 0)
        error = avcodec_parameters_copy(track->stream->codecpar, track->copier->par_out);
    track->stream->codecpar->codec_tag = 0;
    return error;
}

static int open_decoder(kg_audio_track *track, const kg_track *source) {
    track->decoder = avcodec_alloc_context3(avcodec_find_decoder(source->codec->codec_id));
    if (!track->decoder)
        return AVERROR(ENOMEM);
    track->decoder->pkt_timebase = source->tick;
    int error = avcodec_parameters_to_context(track->decoder, source->codec);
    return error < 0 ? error : avcodec_open2(track->decoder, NULL, NULL);
}

static int open_encoder(kg_audio_track *track, const kg_track *source,
                        const kg_container *container) {
    bool is_opus = kg_container_is(container, "webm,ogg,ogv");
    bool is_mp2 = kg_container_is(container, "avi,mpeg,vob,asf");
    const AVCodec *type = avcodec_find_encoder_by_name(is_opus  ? "libopus"
                                                       : is_mp2 ? "mp2"
                                                                : "aac");
    AVCodecContext *codec = track->encoder = type ? avcodec_alloc_context3(type) : NULL;
    if (!codec)
        return type ? AVERROR(ENOMEM) : AVERROR_ENCODER_NOT_FOUND;
    int rate = source->codec->sample_rate, channels = source->codec->ch_layout.nb_channels;
    bool keeps_rate = !is_opus && !is_mp2 && (rate == 8000 || rate == 16000 || rate == 44100);
    codec->sample_rate = keeps_rate ? rate : 48000;
    codec->sample_fmt = is_opus || is_mp2 ? AV_SAMPLE_FMT_S16 : AV_SAMPLE_FMT_FLTP;
    av_channel_layout_default(&codec->ch_layout, FFMIN(channels, 2));
    codec->bit_rate = 2 * codec->sample_rate * codec->ch_layout.nb_channels;
    codec->time_base = track->stream->time_base = (AVRational){1, codec->sample_rate};
    if (container->muxer->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    int error = kg_av_open_encoder(codec, NULL);
    if (error < 0)
        return error;
    track->resampler = swr_alloc();
    track->queue = av_audio_fifo_alloc(codec->sample_fmt, codec->ch_layout.nb_channels, 1);
    track->queue_start = AV_NOPTS_VALUE;
    if (!track->resampler || !track->queue)
        return AVERROR(ENOMEM);
    return avcodec_parameters_from_context(track->stream->codecpar, codec);
}

int kg_audio_track_open(kg_audio_track *track, const kg_track *source,
                        const kg_container *container, AVFormatContext *format) {
    if (!(track->stream = avformat_new_stream(format, NULL)))
        return AVERROR(ENOMEM);
    track->tick = source->tick;
    track->stream->disposition = source->disposition;
    if (*source->language)
        av_dict_set(&track->stream->metadata, "language", source->language, 0);
    if (kg_container_holds(container, source->codec))
        return open_copier(track, source, container);
    int error = open_decoder(track, source);
    return error < 0 ? error : open_encoder(track, source, container);
}

void kg_audio_track_close(kg_audio_track *track) {
    av_bsf_free(&track->copier);
    avcodec_free_context(&track->decoder);
    avcodec_free_context(&track->encoder);
    swr_free(&track->resampler);
    if (track->queue)
        av_audio_fifo_free(track->queue);
    *track = (kg_audio_track){0};
}

// An empty frame in the encoder's format. Null if memory runs out.
static AVFrame *new_frame(const AVCodecContext *encoder) {
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return NULL;
    frame->format = encoder->sample_fmt;
    frame->sample_rate = encoder->sample_rate;
    av_channel_layout_default(&frame->ch_layout, encoder->ch_layout.nb_channels);
    return frame;
}

// Samples run on without a break, until the timestamps show a real gap or drift.
static void follow_clock(kg_audio_track *track, const AVFrame *decoded) {
    int64_t stamp = decoded->pts == AV_NOPTS_VALUE ? decoded->best_effort_timestamp : decoded->pts;
    if (stamp == AV_NOPTS_VALUE && track->queue_start != AV_NOPTS_VALUE)
        return;
    int64_t start =
        stamp == AV_NOPTS_VALUE ? 0 : av_rescale_q(stamp, track->tick, track->encoder->time_base);
    start -= av_audio_fifo_size(track->queue);
    if (track->queue_start == AV_NOPTS_VALUE ||
        llabs(start - track->queue_start) > track->encoder->sample_rate / 10)
        track->queue_start = start;
}

static int enqueue(kg_audio_track *track, AVFrame *decoded) {
    if (decoded->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&decoded->ch_layout, decoded->ch_layout.nb_channels);
    AVFrame *converted = new_frame(track->encoder);
    if (!converted)
        return AVERROR(ENOMEM);
    follow_clock(track, decoded);
    int error = swr_convert_frame(track->resampler, converted, decoded);
    if (error < 0 && swr_is_initialized(track->resampler)) { // The format changed.
        swr_close(track->resampler);
        error = swr_convert_frame(track->resampler, converted, decoded);
    }
    if (error >= 0)
        error = av_audio_fifo_write(track->queue, (void **)converted->data, converted->nb_samples);
    av_frame_free(&converted);
    return error;
}

static int decode(kg_audio_track *track, const AVPacket *packet) {
    AVFrame *frame = av_frame_alloc();
    int error = frame ? avcodec_send_packet(track->decoder, packet) : AVERROR(ENOMEM);
    while (error >= 0 && (error = avcodec_receive_frame(track->decoder, frame)) >= 0)
        error = enqueue(track, frame);
    av_frame_free(&frame);
    return error;
}

int kg_audio_track_send(kg_audio_track *track, AVPacket *packet) {
    track->is_ending = !packet;
    int error = track->copier ? av_bsf_send_packet(track->copier, packet) : decode(track, packet);
    if (packet)
        av_packet_unref(packet);
    return error == AVERROR(ENOMEM) ? error : 0;
}

static int encode_next(kg_audio_track *track) {
    int count = FFMIN(av_audio_fifo_size(track->queue), track->encoder->frame_size);
    if (count < track->encoder->frame_size && !track->is_ending)
        return AVERROR(EAGAIN);
    if (count == 0)
        return avcodec_send_frame(track->encoder, NULL);
    AVFrame *frame = new_frame(track->encoder);
    if (!frame)
        return AVERROR(ENOMEM);
    frame->nb_samples = count;
    frame->pts = track->queue_start;
    track->queue_start += count;
    int error = av_frame_get_buffer(frame, 0);
    if (error >= 0)
        error = av_audio_fifo_read(track->queue, (void **)frame->data, count);
    if (error >= 0)
        error = avcodec_send_frame(track->encoder, frame);
    av_frame_free(&frame);
    return error;
}

int kg_audio_track_receive(kg_audio_track *track, AVPacket *packet) {
    int error;
    if (track->copier) {
        error = av_bsf_receive_packet(track->copier, packet);
        if (error < 0 && error != AVERROR(ENOMEM)) // None is left, or this one is damaged.
            return AVERROR(EAGAIN);
    } else {
        while ((error = avcodec_receive_packet(track->encoder, packet)) == AVERROR(EAGAIN))
            if ((error = encode_next(track)) < 0)
                return error;
    }
    if (error < 0)
        return error;
    av_packet_rescale_ts(packet, track->copier ? track->tick : track->encoder->time_base,
                         track->stream->time_base);
    packet->stream_index = track->stream->index;
    return 0;
}
