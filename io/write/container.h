// What kind of output a path asks for, and how each kind is written.
#pragma once

#include "io/system/libav.h"
#include "io/write/writer.h"

// Where each track starts is rounded to this many parts of a second.
#define KG_MP4_TIMESCALE "90000"

typedef struct {
    const AVOutputFormat *muxer;
    const AVCodec *encoder;
    bool is_url;
    bool is_stream; // Someone may be watching as it is written: a URL, a pipe or a playlist.
} kg_container;

kg_status kg_container_choose(kg_container *container, const kg_writer_settings *settings,
                              const kg_logger *log);
// `names` are FFmpeg's, with commas.
bool kg_container_is(const kg_container *container, const char *names);
bool kg_container_is_mp4(const kg_container *container);
// Otherwise it has a fixed frame rate.
bool kg_container_keeps_times(const kg_container *container);
// Whether H.264 and HEVC can be copied into it. A stream's viewers need key frames of our own.
bool kg_container_takes_copy(const kg_container *container);
// Whether this sound can be copied into it, such that players play it.
bool kg_container_holds(const kg_container *container, const AVCodecParameters *sound);
int kg_container_options(const kg_container *container, const char *path, bool live,
                         AVDictionary **options);
