// Encodes pictures to a file, a pipe or a stream, with their input's times and sound.
// The path's ending picks the container. The video is H.264 where that fits; .y4m is lossless.
#pragma once

#include "common/status.h"
#include "io/system/path.h"
#include "io/video.h"

#include <stdatomic.h>

typedef struct kg_writer kg_writer;

// Zero is each field's default, and so is an empty string. Strings must outlive the writer,
// except `path`.
typedef struct {
    const char *path;        // A new file, a URL, or "-" for standard output.
    bool copies;             // The pictures are the input's own, so its packets may stand for them.
    bool is_piece;           // It ends before its input does.
    bool has_opacity;        // The pictures have, and `codec` is one of ProRes.
    bool mute;               // Leave out the sound.
    const char *format;      // FFmpeg's name for the container. Default: from the path.
    const char *codec;       // FFmpeg's name for the encoder. Default: libx264.
    const char *preset;      // Default: veryfast.
    int crf;                 // Default: 23.
    int threads;             // For encoding. 0 is one.
    double segment;          // Start a new numbered file after this many seconds. 0 is never.
    const char *ca_file;     // Certificates to trust for TLS. Default: the system's.
    bool insecure;           // Do not verify TLS.
    const atomic_bool *stop; // When it turns true, stop waiting for a stream's server.
} kg_writer_settings;

// Whether the settings name a kind of video that can be written.
kg_status kg_writer_check_format(const kg_writer_settings *settings, const kg_logger *log);
// Whether the video is a local playlist. If so, `pattern` names the files that it lists.
bool kg_writer_parts(const kg_writer_settings *settings, char pattern[KG_PATH_SIZE]);

// The names of its segments.
kg_status kg_writer_segments(const kg_writer_settings *settings, char pattern[KG_PATH_SIZE],
                             const kg_logger *log);

// `info` is a reader's, or your own with a size and a rate. That reader must stay open while
// frames are written. A file appears with the first frame; a URL is connected to at once.
kg_status kg_writer_open(kg_writer **writer, const kg_writer_settings *settings,
                         const kg_video_info *info, const kg_logger *log);

// Encodes `picture`, which is free again on return, at the time of `frame` and with its sound.
// Only `time` must be set in a frame of your own. The video starts at its first frame, so a clip
// can begin anywhere. Frames may be skipped, and the sound stays whole.
kg_status kg_writer_write(kg_writer *writer, const kg_picture *picture,
                          const kg_video_frame *frame);

// Before the first write of a writer that `copies`: starts it at an earlier packet, of time
// `start`, and with the sound after that link. What lies before `wanted` is hidden if it can be.
// Gives the time at which the video will be seen to start.
struct kg_sound_link;
double kg_writer_rewind(kg_writer *writer, int64_t packet, struct kg_sound_link *sound,
                        double start, double wanted);

// Makes what has been written survive a crash, when no frame may come for a while.
kg_status kg_writer_flush(kg_writer *writer);

// Completes the video and frees the writer, even after a failure. Accepts a null writer.
kg_status kg_writer_close(kg_writer **writer);
