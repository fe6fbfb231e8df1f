// One output file or connection, from its header to its trailer.
#pragma once

#include "io/system/descriptor.h"
#include "io/system/network.h"
#include "io/system/path.h"
#include "io/write/audio_track.h"
#include "io/write/encoder.h"

// Zero-initialise. It must not move while it is open.
typedef struct {
    // Set these before the first frame.
    double origin;         // The input's time at which the muxer's is 0.
    double earliest_sound; // By the muxer's time. Sound that ends earlier is left out.
    kg_sound_link **sound; // Holds the last link written, or null. The muxer moves it on.

    const kg_container *container;
    char path[KG_PATH_SIZE];
    const char *timecode; // The input's. May be null.
    bool is_live, is_started, needs_trailer;
    int failure;
    int64_t header_size; // A file that is no longer holds no frame.
    AVFormatContext *format;
    AVDictionary *options;
    AVPacket *packet;
    kg_descriptor file;
    kg_network network;
    AVFormatContext *opener; // Connects for `format`, if that is sent to a URL.
    kg_watchdog watchdog;
    kg_encoder encoder;
    AVPacket *first;   // If it copies. It holds on to the codec's parameters.
    int64_t last_copy; // The decoding time of the latest packet copied.
    bool has_video;
    kg_audio_track tracks[KG_MOST_TRACKS];
    int64_t last_stamps[KG_MOST_TRACKS];
    int64_t last_durations[1 + KG_MOST_TRACKS]; // By stream.
    int track_count;
    double interval; // How long the latest frame lasts, if no other follows.
} kg_muxer;

// With `first`, a key frame from a kg_packet_cursor, it copies packets and encodes nothing. It
// creates nothing yet. Close it after a failure too.
int kg_muxer_open(kg_muxer *muxer, const char *path, const AVPacket *first,
                  const kg_container *container, const kg_writer_settings *settings,
                  const kg_video_info *info);
// Creates the file, or connects.
int kg_muxer_start(kg_muxer *muxer);
int kg_muxer_write(kg_muxer *muxer, const kg_picture *picture, double time, double interval);
// Takes the packet's contents.
int kg_muxer_copy(kg_muxer *muxer, AVPacket *packet, double interval);
// Makes what has been encoded so far survive a crash.
int kg_muxer_flush(kg_muxer *muxer);
// Adds the sound that starts before `end`, and completes the file. After a failure, it cuts the
// file back to what is valid instead, and gives that failure.
int kg_muxer_close(kg_muxer *muxer, double end);
