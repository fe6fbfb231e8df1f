// Pictures to packets of video.
#pragma once

#include "io/convert/scaler.h"
#include "io/write/container.h"

// Zero-initialise.
typedef struct {
    AVCodecContext *codec;
    AVFrame *frame;
    kg_scaler scaler;
    kg_arena arena;
    kg_picture padded; // Used if the codec needs an even size and the pictures' is odd.
    bool by_count;     // The container has a fixed rate, and takes every frame in turn.
    int64_t next_stamp;
} kg_encoder;

// Close it after a failure too.
int kg_encoder_open(kg_encoder *encoder, const kg_container *container,
                    const kg_writer_settings *settings, const kg_video_info *info);
void kg_encoder_close(kg_encoder *encoder);
// Null ends the stream. Receive every packet from `codec` before the picture changes.
int kg_encoder_send(kg_encoder *encoder, const kg_picture *picture, double time);
