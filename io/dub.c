#include "io/dub.h"

#include <libswresample/swresample.h>

static int open_copier(kg_dub *dub, const kg_track *track, const kg_container *container) {
    bool needs_header = track->codec->codec_id == AV_CODEC_ID_AAC && kg_container_is_mp4(container);
    int error = av_bsf_list_parse_str(needs_header ? "aac_adtstoasc" : "null", &dub->copier);
    if (error >= 0)
        error = avcodec_parameters_copy(dub->copier->par_in, track->codec);
    if (error < 0)
        return error;
    dub->copier->time_base_in = dub->stream->time_base = track->tick;
    if ((error = av_bsf_init(dub->copier)) >= 0)
        error = avcodec_parameters_copy(dub->stream->codecpar, dub->copier->par_out);
    dub->stream->codecpar->codec_tag = 0;
    return error;
}

static int open_decoder(kg_dub *dub, const kg_track *track) {
    dub->decoder = avcodec_alloc_context3(avcodec_find_decoder(track->codec->codec_id));
    if (!dub->decoder)
        return AVERROR(ENOMEM);
    dub->decoder->pkt_timebase = track->tick;
    int error = avcodec_parameters_to_context(dub->decoder, track->codec);
    return error < 0 ? error : avcodec_open2(dub->decoder, NULL, NULL);
}

static int open_encoder(kg_dub *dub, const kg_track *track, const kg_container *container) {
    bool is_opus = kg_container_is(container, "webm,ogg,ogv");
    bool is_mp2 = kg_container_is(container, "avi,mpeg,vob,asf");
    const AVCodec *type = avcodec_find_encoder_by_name(is_opus  ? "libopus"
                                                       : is_mp2 ? "mp2"
                                                                : "aac");
    AVCodecContext *codec = dub->encoder = type ? avcodec_alloc_context3(type) : NULL;
    if (!codec)
        return type ? AVERROR(ENOMEM) : AVERROR_ENCODER_NOT_FOUND;
    int rate = track->codec->sample_rate, channels = track->codec->ch_layout.nb_channels;
    bool keeps_rate = !is_opus && !is_mp2 && (rate == 8000 || rate == 16000 || rate == 44100);
    codec->sample_rate = keeps_rate ? rate : 48000;
    codec->sample_fmt = is_opus || is_mp2 ? AV_SAMPLE_FMT_S16 : AV_SAMPLE_FMT_FLTP;
    av_channel_layout_default(&codec->ch_layout, FFMIN(channels, 2));
    codec->bit_rate = 2 * codec->sample_rate * codec->ch_layout.nb_channels;
    codec->time_base = dub->stream->time_base = (AVRational){1, codec->sample_rate};
    if (container->muxer->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    int error = avcodec_open2(codec, type, NULL);
    if (error < 0)
        return error;
    dub->resampler = swr_alloc();
    dub->queue = av_audio_fifo_alloc(codec->sample_fmt, codec->ch_layout.nb_channels, 1);
    dub->queue_start = AV_NOPTS_VALUE;
    if (!dub->resampler || !dub->queue)
        return AVERROR(ENOMEM);
    return avcodec_parameters_from_context(dub->stream->codecpar, codec);
}

int kg_dub_open(kg_dub *dub, const kg_track *track, const kg_container *container,
                AVFormatContext *format) {
    if (!(dub->stream = avformat_new_stream(format, NULL)))
        return AVERROR(ENOMEM);
    dub->tick = track->tick;
    dub->stream->disposition = track->disposition;
    if (*track->language)
        av_dict_set(&dub->stream->metadata, "language", track->language, 0);
    if (kg_container_holds(container, track->codec))
        return open_copier(dub, track, container);
    int error = open_decoder(dub, track);
    return error < 0 ? error : open_encoder(dub, track, container);
}

void kg_dub_close(kg_dub *dub) {
    av_bsf_free(&dub->copier);
    avcodec_free_context(&dub->decoder);
    avcodec_free_context(&dub->encoder);
    swr_free(&dub->resampler);
    if (dub->queue)
        av_audio_fifo_free(dub->queue);
    *dub = (kg_dub){0};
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
static void follow_clock(kg_dub *dub, const AVFrame *decoded) {
    int64_t stamp = decoded->pts == AV_NOPTS_VALUE ? decoded->best_effort_timestamp : decoded->pts;
    if (stamp == AV_NOPTS_VALUE && dub->queue_start != AV_NOPTS_VALUE)
        return;
    int64_t start =
        stamp == AV_NOPTS_VALUE ? 0 : av_rescale_q(stamp, dub->tick, dub->encoder->time_base);
    start -= av_audio_fifo_size(dub->queue);
    if (dub->queue_start == AV_NOPTS_VALUE ||
        llabs(start - dub->queue_start) > dub->encoder->sample_rate / 10)
        dub->queue_start = start;
}

static int enqueue(kg_dub *dub, AVFrame *decoded) {
    if (decoded->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&decoded->ch_layout, decoded->ch_layout.nb_channels);
    AVFrame *converted = new_frame(dub->encoder);
    if (!converted)
        return AVERROR(ENOMEM);
    follow_clock(dub, decoded);
    int error = swr_convert_frame(dub->resampler, converted, decoded);
    if (error < 0 && swr_is_initialized(dub->resampler)) { // The format changed.
        swr_close(dub->resampler);
        error = swr_convert_frame(dub->resampler, converted, decoded);
    }
    if (error >= 0)
        error = av_audio_fifo_write(dub->queue, (void **)converted->data, converted->nb_samples);
    av_frame_free(&converted);
    return error;
}

static int decode(kg_dub *dub, const AVPacket *packet) {
    AVFrame *frame = av_frame_alloc();
    int error = frame ? avcodec_send_packet(dub->decoder, packet) : AVERROR(ENOMEM);
    while (error >= 0 && (error = avcodec_receive_frame(dub->decoder, frame)) >= 0)
        error = enqueue(dub, frame);
    av_frame_free(&frame);
    return error;
}

int kg_dub_send(kg_dub *dub, AVPacket *packet) {
    dub->is_ending = !packet;
    int error = dub->copier ? av_bsf_send_packet(dub->copier, packet) : decode(dub, packet);
    if (packet)
        av_packet_unref(packet);
    return error == AVERROR(ENOMEM) ? error : 0;
}

static int encode_next(kg_dub *dub) {
    int count = FFMIN(av_audio_fifo_size(dub->queue), dub->encoder->frame_size);
    if (count < dub->encoder->frame_size && !dub->is_ending)
        return AVERROR(EAGAIN);
    if (count == 0)
        return avcodec_send_frame(dub->encoder, NULL);
    AVFrame *frame = new_frame(dub->encoder);
    if (!frame)
        return AVERROR(ENOMEM);
    frame->nb_samples = count;
    frame->pts = dub->queue_start;
    dub->queue_start += count;
    int error = av_frame_get_buffer(frame, 0);
    if (error >= 0)
        error = av_audio_fifo_read(dub->queue, (void **)frame->data, count);
    if (error >= 0)
        error = avcodec_send_frame(dub->encoder, frame);
    av_frame_free(&frame);
    return error;
}

int kg_dub_receive(kg_dub *dub, AVPacket *packet) {
    int error;
    if (dub->copier) {
        error = av_bsf_receive_packet(dub->copier, packet);
        if (error < 0 && error != AVERROR(ENOMEM)) // None is left, or this one is damaged.
            return AVERROR(EAGAIN);
    } else {
        while ((error = avcodec_receive_packet(dub->encoder, packet)) == AVERROR(EAGAIN))
            if ((error = encode_next(dub)) < 0)
                return error;
    }
    if (error < 0)
        return error;
    av_packet_rescale_ts(packet, dub->copier ? dub->tick : dub->encoder->time_base,
                         dub->stream->time_base);
    packet->stream_index = dub->stream->index;
    return 0;
}
