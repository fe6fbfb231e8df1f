// One track of sound going into an output: copied if the container can hold it, else converted.
#pragma once

#include "io/sound.h"
#include "io/write/container.h"

#include <libavcodec/bsf.h>
#include <libavutil/audio_fifo.h>

// Zero-initialise.
typedef struct {
    AVStream *stream;
    AVRational tick; // Of the packets that go in.
    AVBSFContext *copier;
    AVCodecContext *decoder, *encoder;
    struct SwrContext *resampler;
    AVAudioFifo *queue;
    int64_t queue_start; // In samples.
    bool is_ending;
} kg_audio_track;

// Adds the stream to `format`. Close it after a failure too.
int kg_audio_track_open(kg_audio_track *track, const kg_track *source,
                        const kg_container *container, AVFormatContext *format);
void kg_audio_track_close(kg_audio_track *track);
// Takes the packet's contents. Null ends the track. A damaged packet is left out.
int kg_audio_track_send(kg_audio_track *track, AVPacket *packet);
// Gives a packet in the stream's time base, or AVERROR(EAGAIN) or AVERROR_EOF.
int kg_audio_track_receive(kg_audio_track *track, AVPacket *packet);
