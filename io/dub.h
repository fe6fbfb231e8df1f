// One track of sound going into an output: copied if the container can hold it, else converted.
#pragma once

#include "io/container.h"
#include "io/sound.h"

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
} kg_dub;

// Adds the stream to `format`. Close it after a failure too.
int kg_dub_open(kg_dub *dub, const kg_track *track, const kg_container *container,
                AVFormatContext *format);
void kg_dub_close(kg_dub *dub);
// Takes the packet's contents. Null ends the track. A damaged packet is left out.
int kg_dub_send(kg_dub *dub, AVPacket *packet);
// Gives a packet in the stream's time base, or AVERROR(EAGAIN) or AVERROR_EOF.
int kg_dub_receive(kg_dub *dub, AVPacket *packet);
