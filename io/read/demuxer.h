// Opens one file, pipe, URL or camera, and works out what kind of input it is.
#pragma once

#include "io/read/reader.h"
#include "io/system/descriptor.h"
#include "io/system/network.h"

typedef enum { KG_FROM_FILE, KG_FROM_PIPE, KG_FROM_NETWORK, KG_FROM_DEVICE } kg_origin;

// Zero-initialise. It must not move while it is open.
typedef struct {
    bool is_still;    // Set before opening: only one frame is wanted.
    kg_origin origin; // Set even if opening fails.
    AVFormatContext *format;
    AVStream *video;
    bool is_live;
    bool is_image, is_playlist;
    bool is_finite;    // A URL of known length.
    bool is_unstamped; // The format has no timestamps, so FFmpeg makes them up.
    bool is_stored;    // Reading runs ahead of the frames' times: a file, or a playlist.
    double patience;   // Seconds of silence that end a connection. 0 is for ever.
    kg_watchdog watchdog;
    kg_descriptor pipe;
    kg_network network;
} kg_demuxer;

// Close it after a failure too. It gives only `video` until other streams are asked for.
int kg_demuxer_open(kg_demuxer *demuxer, const char *input, const kg_reader_settings *settings);
void kg_demuxer_close(kg_demuxer *demuxer);
// Starts the wait that `patience` limits.
void kg_demuxer_expect(kg_demuxer *demuxer);

// The frame rate that the input states, if that is plausible. Otherwise zero.
AVRational kg_demuxer_rate(const kg_demuxer *demuxer);

// A limit for decoders, with room for the padding that they add.
#define KG_MOST_PIXELS ((KG_LARGEST_SIDE + 256) * (KG_LARGEST_SIDE + 256))

static inline double kg_timeout_of(const kg_reader_settings *settings) {
    return settings->timeout > 0 ? settings->timeout : 5;
}
