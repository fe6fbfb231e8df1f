// Finds the frames that an input should have, and that could not be read.
//
// Demuxers and decoders pass over damage in silence, so it takes two signs to be sure. A gap in
// time alone may be a variable rate, and an early end a sloppy header. Damage alone may have been
// concealed. Frames are missing where time falls short and there is damage to account for it.
#pragma once

#include "io/read/demuxer.h"

// Zero-initialise. Times are in seconds, by the video's own timestamps.
typedef struct {
    double seconds;              // That are missing from the packets.
    int64_t failures;            // Packets that the decoder could make nothing of.
    bool lacks_end;              // By an amount that nothing states.
    double from, to;             // All that is missing lies between these, if anything is.
    double gap_end;              // Of the latest gap.
    double pause_from, pause_to; // The latest long gap that no damage accounts for.

    int64_t packets, video_packets, largest_packet;
    int64_t position;  // In the file, that the packets account for.
    int64_t overhead;  // The most bytes that the container puts between two packets.
    int skips, breaks; // Of the demuxer's, as last seen.
    int damage_ahead;  // For how many more packets the latest damage could explain a gap.
    bool is_cut_off;   // That damage was a packet that is not whole.
    int flag_ahead;    // Likewise, for a break in a transport stream, which may be only a join.
    bool is_loss;      // That break was no join.
    bool has_damage;
    double time, interval;         // Of the latest packet of video, and the usual one.
    double covered;                // By the video's packets.
    double video_reach, any_reach; // The latest moment of the video, and of any stream.
} kg_missing;

// Whether the demuxer must give the packets of every stream, so that their bytes can be counted.
bool kg_missing_needs_all_streams(const kg_demuxer *demuxer);
// Give it every packet that is read, and then the end, unless that was a failure.
void kg_missing_add_packet(kg_missing *missing, const kg_demuxer *demuxer, const AVPacket *packet);
// `is_last_cut` says that the last frame, and none before, was damaged.
void kg_missing_add_end(kg_missing *missing, const kg_demuxer *demuxer, bool is_last_cut);
// The decoder failed on a packet, after the frame at `time`.
void kg_missing_add_failure(kg_missing *missing, double time);
// The frame at `time` is damaged.
void kg_missing_add_concealment(kg_missing *missing, double time);
// Forgets what is missing, if it all lies before `time`.
void kg_missing_forget_before(kg_missing *missing, double time);

static inline bool kg_is_any_missing(const kg_missing *missing) {
    return missing->seconds > 0 || missing->failures > 0 || missing->lacks_end;
}
