// What the first and last bytes of an input say, and FFmpeg's demuxers do not.
#pragma once

#include "io/system/libav.h"

typedef enum {
    KG_HEAD_OTHER,
    KG_HEAD_NO_MEDIA, // Nothing, zeros, or a web page: what a failed download leaves.
    KG_HEAD_JPEG,
    KG_HEAD_HLS,
    KG_HEAD_CONCAT,
    KG_HEAD_MP4,       // With its index first, or in fragments.
    KG_HEAD_MUST_SEEK, // A GIF, or an MP4 with its index last.
} kg_head;

// `io` is at its start, and is left there even if it cannot seek.
kg_head kg_head_of(AVIOContext *io);

// Where the last fragment that begins before `position` does, in an MP4 file. 0 if there is none.
int64_t kg_mp4_fragment_start(const char *path, int64_t position);

typedef enum { KG_TAIL_UNKNOWN, KG_TAIL_WHOLE, KG_TAIL_CUT } kg_tail;

// Of the formats that state no length, some still show whether they were written to their end.
kg_tail kg_tail_of(const AVFormatContext *format);
