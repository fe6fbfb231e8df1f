#include "io/read/decoder.h"

#include "common/clock.h"
#include "io/packets.h"

#include <errno.h>

int kg_decoder_open(kg_decoder *decoder, const char *input, const kg_reader_settings *settings) {
    kg_av_begin();
    int error = kg_demuxer_open(&decoder->demuxer, input, settings);
    if (error < 0)
        return kg_av_cause(error);
    const AVStream *video = decoder->demuxer.video;
    // FFmpeg would give at best the first page, and a black one if it is tiled.
    if (video->codecpar->codec_id == AV_CODEC_ID_TIFF && decoder->demuxer.is_image &&
        decoder->demuxer.origin != KG_FROM_FILE)
        return KG_ERROR_TIFF_STREAM;
    const AVCodec *type = avcodec_find_decoder(video->codecpar->codec_id);
    if (!type)
        return AVERROR_DECODER_NOT_FOUND;
    AVCodecContext *codec = decoder->codec = avcodec_alloc_context3(type);
    if (!codec || !(decoder->packet = av_packet_alloc()))
        return AVERROR(ENOMEM);
    if ((error = avcodec_parameters_to_context(codec, video->codecpar)) < 0)
        return error;
    kg_ffmpeg_log_own_codec(codec);
    codec->pkt_timebase = video->time_base;
    codec->max_pixels = KG_MOST_PIXELS;
    codec->thread_count = av_clip(settings->threads, 1, 16);
    codec->flags |= AV_CODEC_FLAG_UNALIGNED; // Or a crop on the left is not applied exactly.
    if (decoder->demuxer.is_live)            // Each thread across frames would hold one back.
        codec->thread_type = FF_THREAD_SLICE;
    AVDictionary *options = NULL;
    if (decoder->demuxer.is_live)
        av_dict_set(&options, "max_frame_delay", "1", 0); // The same, for libdav1d.
    error = avcodec_open2(codec, type, &options);
    av_dict_free(&options);
    return kg_av_cause(error);
}

void kg_decoder_close(kg_decoder *decoder) {
    avcodec_free_context(&decoder->codec);
    av_packet_free(&decoder->packet);
    kg_demuxer_close(&decoder->demuxer);
    *decoder = (kg_decoder){0};
}

// Errors before the first frame only mean that the input starts between key frames.
static void note_damage(kg_decoder *decoder) {
    decoder->damaged = decoder->damaged ? decoder->damaged : decoder->frames;
    kg_missing_add_concealment(&decoder->missing, decoder->time);
}

// Decoders call it bad data when their memory runs out.
static bool lacks_memory(const AVCodecContext *codec) {
    bool was_refused = errno == ENOMEM; // On this thread. The codec's own are found out by trying.
    void *room = av_malloc(8 * (size_t)FFMAX(codec->width, 0) * FFMAX(codec->height, 0) + 1);
    av_free(room);
    return was_refused || !room;
}

static int note_failure(kg_decoder *decoder, int error) {
    if (error == AVERROR(ENOMEM))
        return error;
    if (!decoder->frames && kg_av_cause(error) == KG_ERROR_TOO_LARGE)
        return KG_ERROR_TOO_LARGE;
    if (lacks_memory(decoder->codec))
        return AVERROR(ENOMEM);
    note_damage(decoder);
    if (decoder->packets)
        kg_missing_add_failure(&decoder->missing, decoder->time);
    return 0;
}

int kg_decoder_read(kg_decoder *decoder, AVPacket *packet, kg_sound *sound) {
    kg_demuxer *demuxer = &decoder->demuxer;
    double give_up =
        demuxer->patience > 0 && demuxer->is_live ? kg_seconds() + demuxer->patience : INFINITY;
    int error;
    while ((error = kg_demuxer_read(demuxer, packet)) >= 0) {
        kg_missing_add_packet(&decoder->missing, demuxer, packet);
        if (packet->stream_index == demuxer->video->index)
            return 0;
        error = sound ? kg_sound_add(sound, demuxer->format, packet) : 0;
        av_packet_unref(packet);
        if (error < 0)
            return error;
        if (kg_seconds() > give_up) // Sound alone is no signal.
            return AVERROR_EXIT;
    }
    return error;
}

// A device's packet is the driver's memory, which goes when the device closes. A raw frame would
// still point into it.
static int copy_from_driver(AVPacket *packet) {
    AVBufferRef *borrowed = packet->buf;
    packet->buf = NULL;
    int error = av_packet_make_refcounted(packet);
    av_buffer_unref(&borrowed);
    return error;
}

static int feed(kg_decoder *decoder, kg_sound *sound) {
    int error = decoder->supply ? decoder->supply(decoder->supplier, decoder->packet, sound)
                                : kg_decoder_read(decoder, decoder->packet, sound);
    if (error >= 0)
        decoder->arrival = kg_seconds();
    if (error >= 0 && decoder->demuxer.origin == KG_FROM_DEVICE)
        error = copy_from_driver(decoder->packet);
    if (error >= 0 && decoder->copies)
        error = kg_packets_add(decoder->copies, decoder->packet);
    if (error < 0) {
        decoder->ending = error;
        return avcodec_send_packet(decoder->codec, NULL);
    }
    // Transport streams also flag the packet where two recordings were joined.
    if (decoder->packet->flags & AV_PKT_FLAG_CORRUPT &&
        !kg_demuxer_is(&decoder->demuxer, "mpegts,hls"))
        note_damage(decoder);
    if (!decoder->packets)
        decoder->key_stamp = decoder->packet->pts;
    decoder->packets += decoder->packet->size && !(decoder->packet->flags & AV_PKT_FLAG_DISCARD) &&
                        (decoder->packets || decoder->packet->flags & AV_PKT_FLAG_KEY);
    errno = 0;
    // An empty packet would mean the end to the decoder.
    error = decoder->packet->size ? avcodec_send_packet(decoder->codec, decoder->packet) : 0;
    av_packet_unref(decoder->packet);
    return error;
}

static int describe(kg_decoder *decoder, AVFrame *frame) {
    kg_demuxer *demuxer = &decoder->demuxer;
    if (FFMAX(frame->width, frame->height) > KG_LARGEST_SIDE)
        return KG_ERROR_TOO_LARGE;
    // Leading pictures fail to decode where a recording begins, and are no loss.
    if (!decoder->frames++ &&
        (decoder->key_stamp == AV_NOPTS_VALUE || frame->pts <= decoder->key_stamp))
        decoder->missing.failures = 0;
    decoder->time = kg_from_ticks(frame->best_effort_timestamp, demuxer->video->time_base);
    if (kg_av_is_damaged(frame))
        note_damage(decoder);
    frame->sample_aspect_ratio =
        av_guess_sample_aspect_ratio(demuxer->format, demuxer->video, frame);
    const int32_t *matrix = kg_av_stream_matrix(demuxer->video);
    if (!matrix || av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX))
        return 0;
    AVFrameSideData *side =
        av_frame_new_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX, 9 * sizeof *matrix);
    if (!side)
        return AVERROR(ENOMEM);
    memcpy(side->data, matrix, side->size);
    return 0;
}

static int explain_emptiness(const kg_decoder *decoder) {
    const AVFormatContext *format = decoder->demuxer.format;
    if (av_match_name("mp4", format->iformat->name) && format->pb && !format->pb->seekable)
        return KG_ERROR_UNSEEKABLE;
    return kg_av_cause(KG_ERROR_NO_FRAMES);
}

static int conclude(kg_decoder *decoder) {
    if (decoder->ending && decoder->ending != AVERROR_EOF)
        return decoder->ending;
    if (!decoder->frames)
        return explain_emptiness(decoder);
    kg_missing *missing = &decoder->missing;
    missing->failures = FFMIN(missing->failures, FFMAX(decoder->packets - decoder->frames, 0));
    bool is_last_cut = // Reordering may show a few frames after the last packet's.
        decoder->damaged && decoder->frames - decoder->damaged <= decoder->codec->has_b_frames;
    kg_missing_add_end(missing, &decoder->demuxer, is_last_cut);
    return AVERROR_EOF;
}

int kg_decoder_next(kg_decoder *decoder, AVFrame *frame, kg_sound *sound) {
    enum { MOST_ERRORS_WHILE_DRAINING = 64 };
    kg_av_begin();
    // A live input whose packets never decode is as good as silent.
    const kg_demuxer *demuxer = &decoder->demuxer;
    double give_up = demuxer->is_live && demuxer->patience > 0
                         ? kg_seconds() + fmax(demuxer->patience, 60)
                         : INFINITY;
    for (int errors = 0; errors < MOST_ERRORS_WHILE_DRAINING;) {
        errno = 0;
        int error = avcodec_receive_frame(decoder->codec, frame);
        if (error >= 0)
            return describe(decoder, frame);
        if (error == AVERROR_EOF)
            break;
        if (kg_seconds() > give_up)
            return KG_ERROR_NO_FRAMES;
        if (decoder->ending)
            errors++;
        else if (error == AVERROR(EAGAIN))
            error = feed(decoder, sound);
        if (error < 0 && (error = note_failure(decoder, error)) < 0)
            return error;
    }
    return conclude(decoder);
}
