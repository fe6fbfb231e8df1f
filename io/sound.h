// Sound on its way from a reader to its writers.
//
// The reader links the packets into one chain. Each frame holds the link before its own sound, and
// a writer walks on from the first one that it sees. So dropping a frame drops no sound, a clip can
// start at any frame that is still held, and links are freed as soon as nobody can reach them.
#pragma once

#include "io/system/libav.h"
#include "io/timecode.h"

enum { KG_MOST_TRACKS = 16 };

typedef struct {
    AVCodecParameters *codec;
    AVRational tick;
    int disposition;
    char language[16];
} kg_track;

struct kg_video_extras {
    enum AVColorSpace matrix;
    enum AVColorPrimaries primaries;
    enum AVColorTransferCharacteristic transfer;
    enum AVChromaLocation chroma_location;
    char timecode[KG_TIMECODE_SIZE]; // Of frame 0, or empty.
    double lead;                     // Seconds of sound before frame 0.
    int track_count;
    kg_track tracks[KG_MOST_TRACKS];
};

typedef struct kg_sound_link {
    atomic_int holds;
    struct kg_sound_link *_Atomic next; // Held by this link.
    // Its stream_index is a track, and its times count from frame 0. The first link has none, nor
    // has the one that marks the end of the input.
    AVPacket *packet;
    double start, end;  // Seconds.
    int64_t last_frame; // In the end mark: the number of the input's last frame.
} kg_sound_link;

// Lets go of what `*place` held, and holds `link` there. Either may be null. Thread-safe.
void kg_sound_ref(kg_sound_link **place, kg_sound_link *link);

// The reader's end of the chain.
typedef struct kg_sound kg_sound;

// Lists the tracks of `format` in `extras`, which must outlive the result. Null if memory runs out.
kg_sound *kg_sound_open(const AVFormatContext *format, struct kg_video_extras *extras);
void kg_sound_close(kg_sound **sound);
// Matches the streams of a new connection to the tracks, and has the demuxer give them.
void kg_sound_connect(kg_sound *sound, AVFormatContext *format);
// Takes the packet if it is one of a track.
int kg_sound_add(kg_sound *sound, const AVFormatContext *format, AVPacket *packet);
// Links the packets added so far, now that a frame at `time` has shown what `offset` turns
// timestamps into times.
void kg_sound_link_up(kg_sound *sound, double offset, double time);
int kg_sound_end(kg_sound *sound, int64_t last_frame);
// How far the chain reaches, in seconds.
double kg_sound_reach(const kg_sound *sound);
// The link before the sound at `time`, which must not decrease between calls.
kg_sound_link *kg_sound_before(kg_sound *sound, double time);
