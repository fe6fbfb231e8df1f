// Opens one file, pipe, URL or camera, and works out what kind of input it is.
#pragma once

#include "io/read/ends.h"
#include "io/read/reader.h"
#include "io/system/descriptor.h"
#include "io/system/network.h"

#include <libavutil/fifo.h>

typedef enum { KG_FROM_FILE, KG_FROM_PIPE, KG_FROM_NETWORK, KG_FROM_DEVICE } kg_origin;

// Zero-initialise. It must not move while it is open.
typedef struct {
    bool is_still;    // Set before opening: only one frame is wanted.
    kg_origin origin; // Set even if opening fails.
    AVFormatContext *format;
    AVStream *video;
    bool is_live;
    bool is_image, is_playlist;
    bool is_finite;       // A URL of known length.
    bool is_unsized_body; // From a web server that gives no length: a download, or a live stream.
    bool is_unstamped;    // The format has no timestamps, so FFmpeg makes them up.
    bool is_stored;       // Reading runs ahead of the frames' times: a file, or a playlist.
    double patience;      // Seconds of silence that end a connection. 0 is for ever.
    kg_watchdog watchdog;
    kg_descriptor pipe;
    kg_descriptor spool; // A copy of a pipe or a download, for a format that must seek.
    kg_head head;
    int64_t good_length; // If set, only so many bytes of the file are read.
    kg_network network;
    int (*open_plainly)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
    bool awaits_parts; // A local playlist with no end mark is still being written.
    int opened;        // Files or URLs: more than one for a playlist.

    double first_data;  // When the input was open, by kg_seconds().
    int skips;          // Times that it could make nothing of what came next.
    bool has_lost_part; // As in kg_av_complaints.
    int breaks;         // Times that a transport stream has lost packets.
    kg_av_chunks chunks;
    int64_t damaged_until; // How far it had read when it last complained of damage.
    int absent_files;      // That an ffconcat list names.
    AVFifo *ahead;         // Packets that kg_demuxer_runs_ahead has read.
    int ending;            // Why reading stopped, once it has.
    int64_t progress;      // Bytes that came in the seconds that were `waited`.
    double waited;
    int64_t index_lead; // Frames that an AVI's index has, and that were not found.
    bool has_bad_index;
    uint64_t heard,
        companions;      // A bit for each other stream of video, and each that ran beside ours.
    AVStream *successor; // The first that has not, from `successor_position` on.
    int64_t successor_position;
} kg_demuxer;

// Close it after a failure too. It may discard any stream but `video`, until that is asked for.
int kg_demuxer_open(kg_demuxer *demuxer, const char *input, const kg_reader_settings *settings);
void kg_demuxer_close(kg_demuxer *demuxer);
// The next packet of any stream. AVERROR_EOF is the end of all that can be read.
int kg_demuxer_read(kg_demuxer *demuxer, AVPacket *packet);
// Reads for up to a second, to see whether the video comes faster than it plays. Nothing is lost.
bool kg_demuxer_runs_ahead(kg_demuxer *demuxer);

// Between demuxer.c, bytes.c and transfer.c.

// FFmpeg opens the input through this, and the parts of an HLS playlist.
int kg_demuxer_open_part(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                         AVDictionary **options);
int kg_demuxer_open_pipe(kg_demuxer *demuxer, const char *path, bool knows_format);
void kg_demuxer_start_waiting(kg_demuxer *demuxer);
void kg_demuxer_hear_complaints(kg_demuxer *demuxer);
// What it means that a download of unknown length gave `error`.
int kg_demuxer_end_of_body(const kg_demuxer *demuxer, int error);

// `names` is a list with commas.
static inline bool kg_demuxer_is(const kg_demuxer *demuxer, const char *names) {
    return av_match_name(demuxer->format->iformat->name, names);
}

// The frame rate that the input states, or zero. One above KG_FASTEST_USUAL_RATE may be its
// clock's.
AVRational kg_demuxer_rate(const kg_demuxer *demuxer);
enum { KG_FASTEST_USUAL_RATE = 240 };

// A limit for decoders, with room for the padding that they add.
#define KG_MOST_PIXELS ((KG_LARGEST_SIDE + 256) * (KG_LARGEST_SIDE + 256))

static inline double kg_timeout_of(const kg_reader_settings *settings) {
    return settings->timeout > 0 ? settings->timeout : 5;
}
