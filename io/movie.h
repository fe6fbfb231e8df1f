// One output file or connection, from its header to its trailer.
#pragma once

#include "io/descriptor.h"
#include "io/dub.h"
#include "io/encoder.h"
#include "io/network.h"
#include "io/path.h"

// Zero-initialise. It must not move while it is open.
typedef struct {
    // Set these before the first frame.
    double origin;         // The input's time at which the movie's is 0.
    double earliest_sound; // By the movie's time. Sound that ends earlier is left out.
    kg_sound_link **sound; // Holds the last link written, or null. The movie moves it on.

    const kg_container *container;
    char path[KG_PATH_SIZE];
    bool is_live, is_started, needs_trailer;
    int failure;
    AVFormatContext *format;
    AVDictionary *options;
    AVPacket *packet;
    kg_descriptor file;
    kg_network network;
    kg_watch watch;
    kg_encoder encoder;
    kg_dub dubs[KG_MOST_TRACKS];
    int64_t last_stamps[KG_MOST_TRACKS];
    int64_t last_durations[1 + KG_MOST_TRACKS]; // By stream.
    int dub_count;
    double interval; // How long the latest frame lasts, if no other follows.
} kg_movie;

// Creates nothing. Close it after a failure too.
int kg_movie_open(kg_movie *movie, const char *path, const kg_container *container,
                  const kg_writer_settings *settings, const kg_video_info *info);
// Creates the file, or connects.
int kg_movie_start(kg_movie *movie, bool overwrite);
int kg_movie_write(kg_movie *movie, const kg_picture *picture, double time, double interval);
// Makes what has been encoded so far survive a crash.
int kg_movie_flush(kg_movie *movie);
// Adds the sound that starts before `end`, and completes the file. After a failure, it cuts the
// file back to what is valid instead, and gives that failure.
int kg_movie_close(kg_movie *movie, double end);
