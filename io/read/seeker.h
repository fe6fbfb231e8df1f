// Reaches a late frame without decoding those before it, yet gives the timestamp of each.
//
// It scans the packets ahead of the decoder, and passes over them from key frame to key frame. The
// demuxer never moves, so no index has to be right and the sound stays in sync. A stretch whose
// frames cannot be told from its packets is decoded.
#pragma once

#include "io/read/decoder.h"
#include "io/read/scan.h"

// What was passed over turned out not to be as its packets said. Read the input again, unskipped.
#define KG_ERROR_BAD_SEEK FFERRTAG('K', 'S', 'K', 'P')

// Zero-initialise. Neither it nor the decoder may move while it is open.
typedef struct {
    kg_decoder *decoder;
    kg_scan scan;
    int warm_up;
    bool is_passing, has_passed;

    kg_scanned *ahead; // Read, and not yet decoded or passed over. From `first` on.
    int first, count, ending;
    unsigned ahead_size;
    int64_t bytes;

    int64_t *passed; // The timestamps to give next, from `given` on.
    int given, passed_count;
    unsigned passed_size;

    bool is_counting; // Packets lack their frames' timestamps, so these must be evenly spaced.
    int calm;         // Orderly frames since a key frame and plain packets. -1 before that key.
    int leading;      // Frames of the landing's packets that were already given.
    int64_t stamp, interval; // Of the latest frame.
    int64_t room, goal;      // The frames that lie before the target, and its timestamp.
} kg_seeker;

// Call before the decoder's first frame. At least `warm_up` frames before the target are decoded.
// Close it after a failure too.
int kg_seeker_open(kg_seeker *seeker, kg_decoder *decoder, int warm_up);
void kg_seeker_close(kg_seeker *seeker);

// As kg_decoder_next, but a frame that is passed over has only its best_effort_timestamp.
// `distance` is the time from the latest frame to the target, and `interval` the interval at which
// time goes on in a format with no timestamps. Both are in the clock's ticks.
int kg_seeker_next(kg_seeker *seeker, int64_t distance, int64_t interval, AVFrame *frame,
                   kg_sound *sound);
