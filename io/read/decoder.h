// The frames of one input, as they were coded.
#pragma once

#include "io/read/missing.h"
#include "io/sound.h"

// Zero-initialise. It must not move while it is open.
typedef struct {
    kg_demuxer demuxer;
    AVCodecContext *codec;
    AVPacket *packet;
    int64_t frames;
    double arrival;  // When the latest packet of video was read.
    int64_t damaged; // After how many frames there was first any damage. 0 if there has been none.
    kg_missing missing;
    int64_t packets;           // Given to the codec, from the first key frame on.
    int64_t key_stamp;         // That frame's.
    double time;               // Of the latest frame, by its own timestamp.
    int ending;                // Why reading stopped, once it has.
    struct kg_packets *copies; // Gets each packet that is decoded. May be null.
    // If set, it stands between the decoder and kg_decoder_read.
    int (*supply)(void *supplier, AVPacket *packet, kg_sound *sound);
    void *supplier;
} kg_decoder;

// Close it after a failure too.
int kg_decoder_open(kg_decoder *decoder, const char *input, const kg_reader_settings *settings);
void kg_decoder_close(kg_decoder *decoder);

// Gives every frame that was read, and then AVERROR_EOF or the failure that stopped the reading.
// Passes sound to `sound`, unless that is null. The frame gets the container's pixel aspect and
// display matrix.
int kg_decoder_next(kg_decoder *decoder, AVFrame *frame, kg_sound *sound);

// The next packet of video from the demuxer, undecoded.
int kg_decoder_read(kg_decoder *decoder, AVPacket *packet, kg_sound *sound);
