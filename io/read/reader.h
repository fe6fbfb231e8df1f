// Decodes a file, a folder of images, a camera, a URL or a pipe to upright 8-bit 4:2:0 frames.
//
//     kg_reader *reader;
//     kg_status status = kg_reader_open(&reader, &(kg_reader_settings){.input = "clip.mp4"}, log);
//     kg_video_frame frame;
//     while (status == KG_OK && (status = kg_reader_next(reader, &frame)) == KG_OK) {
//         use(&frame.picture);
//         kg_video_frame_release(&frame);
//     }
//     kg_reader_close(&reader);
#pragma once

#include "common/status.h"
#include "io/video.h"

#include <stdatomic.h>

typedef struct kg_reader kg_reader;

// Zero is each field's default, and so is an empty string. Strings must outlive the reader.
typedef struct {
    const char *input;        // "-" is standard input.
    double start, end;        // Gives the frames with start <= time < end. An end of 0 is none.
    bool live;                // Treat a file or a pipe as a camera.
    bool sound;               // Keep the sound for a writer.
    bool copies;              // Keep the compressed video too.
    bool originals;           // Keep each frame as it was decoded too.
    int threads;              // For decoding. 0 is one.
    double rate;              // Of images (default 25), or to ask of a camera.
    int channel, plane;       // Of a stack of images that has several, from 1.
    const char *size;         // "1280x720", to ask of a camera.
    const char *pixel_format; // "mjpeg" or "yuyv422", to ask of a camera.
    const char *format;       // FFmpeg's name for the container or the driver. Default: detected.
    const char *ca_file;      // Certificates to trust for TLS. Default: the system's.
    bool insecure;            // Do not verify TLS.
    double timeout;           // Seconds of silence that make an outage. Default 5.
    const atomic_bool *stop;  // When it turns true, a waiting call gives KG_INTERRUPTED.
    // If not 0, also gives at least this many frames before the start, and one past the end, as
    // margins. A live input has none.
    int warm_up;
    // Called if kg_reader_open finds a live input down, before it waits. Optional.
    kg_status (*report_down)(void *user);
    void *user;
} kg_reader_settings;

// A guess from the settings alone. kg_reader_info has the answer.
bool kg_reader_seems_live(const kg_reader_settings *settings);

// Decodes the first frame. For a live input that is down, waits until it is up, and that frame has
// KG_SIGNAL_BACK.
kg_status kg_reader_open(kg_reader **reader, const kg_reader_settings *settings,
                         const kg_logger *log);
void kg_reader_close(kg_reader **reader);
const kg_video_info *kg_reader_info(const kg_reader *reader);

// Gives KG_END after the last frame, or KG_INCOMPLETE, with a warning, if some were missing.
// The caller releases each frame that it gets with KG_OK.
// A frame that is already upright 4:2:0 is the decoder's own, not a copy.
kg_status kg_reader_next(kg_reader *reader, kg_video_frame *frame);
