#include "io/write/lead_in.h"

#include "io/frame_ref.h"
#include "io/packets.h"
#include "io/write/encoder.h"

#include <stdlib.h>

struct kg_lead_in {
    kg_writer_settings settings;
    kg_video_info info;
    const kg_logger *log;
    kg_packet_cursor oldest;
    kg_sound_link *sound; // The link before that packet's sound.
    int64_t latest;       // The packet of the latest frame.

    kg_packets *own; // Null if the reader's are kept.
    kg_encoder encoder;
};

static int open_encoder(kg_lead_in *self, kg_container container) {
    container.is_stream = true; // For a key frame every second.
    if (!(self->info.packets = self->own = kg_packets_open()))
        return AVERROR(ENOMEM);
    int error = kg_encoder_open(&self->encoder, &container, &self->settings, &self->info);
    if (error < 0)
        return error;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): kg_encoder_open has set it.
    AVRational tick = self->encoder.codec->time_base;
    AVCodecParameters *codec = avcodec_parameters_alloc();
    error = codec ? avcodec_parameters_from_context(codec, self->encoder.codec) : AVERROR(ENOMEM);
    if (error >= 0)
        error = kg_packets_connect(self->own, codec, tick);
    avcodec_parameters_free(&codec);
    return error;
}

kg_status kg_lead_in_open(kg_lead_in **lead_in, const kg_writer_settings *settings,
                          const kg_video_info *info, bool may_encode, const kg_logger *log) {
    kg_container container;
    *lead_in = NULL;
    kg_status status = kg_container_choose(&container, settings, log);
    if (status || !kg_container_takes_copy(&container))
        return status;
    bool copies = settings->copies && info->packets;
    // Only an encoder that holds no frame back, and gives its header apart, can stand in.
    may_encode &= info->live && strcmp(container.encoder->name, "libx264") == 0 &&
                  container.muxer->flags & AVFMT_GLOBALHEADER;
    if (!copies && !may_encode)
        return KG_OK;
    kg_lead_in *self = *lead_in = calloc(1, sizeof *self);
    if (!self)
        return kg_out_of_memory(log);
    self->settings = *settings;
    self->info = *info;
    self->log = log;
    self->settings.copies = true;
    int error = copies ? 0 : open_encoder(self, container);
    if (error < 0)
        return kg_fail(log, KG_FAILED, "cannot write %s: %s", settings->path, kg_av_reason(error));
    kg_packet_cursor_open(&self->oldest, self->info.packets);
    return KG_OK;
}

void kg_lead_in_close(kg_lead_in **lead_in) {
    kg_lead_in *self = *lead_in;
    if (!self)
        return;
    kg_packet_cursor_close(&self->oldest);
    kg_sound_ref(&self->sound, NULL);
    kg_encoder_close(&self->encoder);
    kg_packets_close(&self->own);
    free(self);
    *lead_in = NULL;
}

static int encode(kg_lead_in *self, const kg_picture *picture, kg_video_frame *frame) {
    AVPacket *packet = av_packet_alloc();
    int error = packet ? kg_encoder_send(&self->encoder, picture, frame->time) : AVERROR(ENOMEM);
    frame->packet = self->latest;
    while (error >= 0 && (error = avcodec_receive_packet(self->encoder.codec, packet)) >= 0 &&
           (error = kg_packets_add(self->own, packet)) >= 0)
        frame->packet = kg_packets_mark(self->own, packet->pts, frame->time);
    av_packet_free(&packet);
    return error == AVERROR(EAGAIN) ? 0 : error;
}

static double go_to(kg_lead_in *self, double time) {
    double start = kg_packet_cursor_seek(&self->oldest, time, self->latest);
    start = isnan(start) ? time : start;
    for (kg_sound_link *next; self->sound && (next = self->sound->next) && next->end < start;)
        kg_sound_ref(&self->sound, next);
    return start;
}

kg_status kg_lead_in_add(kg_lead_in *self, const kg_picture *picture, kg_video_frame *frame,
                         double earliest) {
    enum { MOST_PACKETS = 1 << 14 }; // In case key frames never come.
    int error = self->own ? encode(self, picture, frame) : 0;
    if (error < 0)
        return kg_fail(self->log, KG_FAILED, "cannot encode a clip: %s", kg_av_reason(error));
    if (!self->sound && frame->ref)
        kg_sound_ref(&self->sound, frame->ref->sound);
    self->latest = FFMAX(self->latest, frame->packet);
    kg_packet_cursor_move(&self->oldest,
                          frame->packet ? self->latest - MOST_PACKETS : self->latest + 1);
    go_to(self, earliest);
    return KG_OK;
}

kg_status kg_lead_in_start(kg_lead_in *self, kg_writer **writer, const char *path, double time,
                           double *start) {
    *start = go_to(self, time);
    kg_writer_settings settings = self->settings;
    settings.path = path;
    kg_status status = kg_writer_open(writer, &settings, &self->info, self->log);
    if (!status)
        *start = kg_writer_rewind(*writer, self->oldest.number, self->sound, *start, time);
    return status;
}
