// The coded frames of an input, each with its number and time, through any outages.
#pragma once

#include "io/packets.h"
#include "io/read/frame_clock.h"
#include "io/read/image_series.h"
#include "io/read/seeker.h"
#include "io/system/path.h"

// Times are printed to a microsecond, and one that is copied from a record must mean its frame.
#define KG_TIME_ROUNDING 0.5e-6

enum { KG_MOST_LOOK_AHEAD = 16 };

// Set the first three fields, and zero the rest. It must not move while it is open.
typedef struct {
    kg_reader_settings settings;
    const kg_logger *log;
    bool seeks; // Frames before the start need not be decoded. Turns false if that goes wrong.
    char name[KG_PATH_SIZE]; // Fit to show.

    // Known from the first frame on.
    bool is_live, is_stored;
    AVRational rate, tick;
    double duration;
    struct kg_video_extras extras;
    kg_packets *copies; // Null unless they are wanted.
    kg_sound *sound;    // Null unless it is wanted.

    kg_image_series series;
    kg_decoder decoder;
    kg_seeker seeker;
    kg_frame_clock frame_clock;
    double time;          // Of the latest frame.
    double epoch;         // When a live input's time was 0, by kg_seconds().
    int64_t return_count; // Of frames before the signal last came back.
    bool is_lost;         // In an outage that has been reported.
    bool frame_waits;     // `frame` came after a silence, and waits for that to be reported.
    bool has_warned, has_ended;
    double last_attempt, pause; // To connect, and the least time from it to the next.
    AVFrame *frame;
    // The frames after it, decoded early to check a doubtful timestamp, and what ended that.
    AVFrame *ahead[KG_MOST_LOOK_AHEAD];
    int ahead_count, ending;
} kg_feed;

kg_status kg_feed_open(kg_feed *feed);
void kg_feed_close(kg_feed *feed);
// Fills `feed->frame`, and all of `stamp` but its picture. With KG_SIGNAL_LOST there is no frame,
// and one that a seek passes over has no pixels. A failure that clears `seeks` is not logged.
kg_status kg_feed_next(kg_feed *feed, kg_video_frame *stamp);
// Gives KG_END, or warns and gives KG_INCOMPLETE if frames up to the latest are missing.
kg_status kg_feed_conclude(kg_feed *feed);
// Logs why the input cannot be read.
kg_status kg_feed_fail(const kg_feed *feed, int error);

// Between feed.c and feed_time.c.

// Decodes until `count` frames lie ahead, or the input ends.
void kg_feed_look_ahead(kg_feed *feed, int count);
// Gives `feed->frame` its place in time.
void kg_feed_stamp(kg_feed *feed, kg_video_frame *stamp);
// Of `feed->frame`, by its own timestamp.
double kg_feed_own_time(const kg_feed *feed);
