// kinegate as a library. Describe a pipeline, then run it on a video:
//
//     kg_pipeline *pipeline;
//     kg_status status = kg_pipeline_open(&pipeline, NULL, &log);
//     if (!status) status = kg_pipeline_input(pipeline, "clip.mp4");
//     if (!status) status = kg_pipeline_flag(pipeline, "frames", "clip.jsonl");
//     if (!status) status = kg_pipeline_run(pipeline, NULL, NULL);
//     kg_pipeline_close(&pipeline);
//
// or take its results frame by frame with a kg_puller, or push frames of your own through it with a
// kg_analyser. A kg_estimator gives the flow between two images. These hold throughout:
//
// Failure   One line to the logger, with passwords hidden, and a negative status. The line is
//           also kg_last_error's. Nothing prints or exits. An `open` that fails leaves null, and a
//           `close` accepts null and leaves it.
// Threads   Objects share nothing, so different threads may use different ones at once. Each is
//           for one thread at a time, unless a function says otherwise.
// Strings   Those passed in are not needed after the call.
// Growth    Later releases add members to the ends of structs. So a struct that you fill starts
//           with `struct_size`: zero the struct, and set that to its sizeof. Zero is the default of
//           every other member. A struct that the library fills is reached only by its pointer.
// Process   During a call, SIGPIPE and SIGXFSZ are blocked on the calling thread, so that a closed
//           pipe is an error. Training holds OpenBLAS to one thread. Both are put back. Signal
//           handlers and the locale are left alone. See also kg_share_ffmpeg_log.
#ifndef KINEGATE_H
#define KINEGATE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#include "common/public.h"

// Of this header.
#define KG_VERSION_MAJOR 0
#define KG_VERSION_MINOR 1
#define KG_VERSION_PATCH 0
#define KG_VERSION_STRING "0.1.0"
#define KG_VERSION_AT_LEAST(major, minor)                                                          \
    (KG_VERSION_MAJOR * 1000 + KG_VERSION_MINOR >= (major)*1000 + (minor))

enum { KG_MOST_THREADS = 256 }; // A larger count means this one.

// Of the library that is running, as "0.1.0".
const char *kg_version(void);
// Why this thread's latest call with KG_FAILED or KG_INVALID failed, or "". It needs no logger, and
// lasts until the thread's next call.
const char *kg_last_error(void);
// The names that a preset and a `cpu` setting take. Null-terminated.
const char *const *kg_presets(void);
const char *const *kg_cpu_levels(void);

// FFmpeg has one log for the whole process, which quotes URLs with their passwords. The library
// keeps its own lines out of it, and picks the causes of failures from them. Other lines are
// printed as ever. A program that wants those passes its callback here, and not to
// av_log_set_callback. One that is set there also works, but gets the library's lines too, and is
// replaced as soon as the library opens a URL with a secret.
void kg_share_ffmpeg_log(void (*callback)(void *context, int level, const char *format,
                                          va_list arguments));
// Lets the library's lines through too, secrets and all, and never replaces a callback.
void kg_leave_ffmpeg_log(void);

// Copies `text`, with the passwords and tokens of any URLs as ***. It is cut to fit `size`.
void kg_hide_passwords(char *shown, size_t size, const char *text);

// ---- Describing a pipeline ----

typedef struct kg_pipeline kg_pipeline;

// Reads a YAML pipeline, or the built-in one if `path` is null. The logger is copied.
kg_status kg_pipeline_open(kg_pipeline **pipeline, const char *path, const kg_logger *log);
// The same from `size` bytes of YAML. Messages call it `origin`, which may be null.
kg_status kg_pipeline_parse(kg_pipeline **pipeline, const char *yaml, size_t size,
                            const char *origin, const kg_logger *log);
// A pipeline with the same stages, edits and logger, which has neither run nor been stopped.
kg_status kg_pipeline_copy(kg_pipeline **copy, const kg_pipeline *pipeline);
void kg_pipeline_close(kg_pipeline **pipeline);

// Edits, each like its namesake on the command line. Values are checked when the pipeline is used.
kg_status kg_pipeline_preset(kg_pipeline *pipeline, const char *name);
kg_status kg_pipeline_input(kg_pipeline *pipeline, const char *input);
// `name` is without its dashes: "vectors". `value` is null for a switch.
kg_status kg_pipeline_flag(kg_pipeline *pipeline, const char *name, const char *value);
// "STAGE.OPTION=VALUE".
kg_status kg_pipeline_set(kg_pipeline *pipeline, const char *assignment);
// A flag for the camera of that name alone, in kg_pipeline_run_each. "preset" and "set" count too.
kg_status kg_pipeline_flag_for(kg_pipeline *pipeline, const char *camera, const char *name,
                               const char *value);

// The pipeline with every option and connection spelt out, as YAML that lives as long as it does.
kg_status kg_pipeline_print(kg_pipeline *pipeline, const char **yaml);

typedef struct {
    const char *name;
    char letter;                // The short form, or 0.
    const char *value;          // What it takes, as "FILE". Null for a switch.
    const char *help;           // One sentence, with no full stop.
    const char *const *choices; // Null-terminated. Null if the value is not from a list.
    const char *group;          // "output", "input" or "analysis".
} kg_flag_info;

// The flags that kg_pipeline_flag takes, from 0, and then null. They last as long as the process.
const kg_flag_info *kg_flag_at(int index);

// Describes one type of stage, or all if `type` is null, with its options. Free `*text` with free.
kg_status kg_stages_describe(const char *type, bool markdown, char **text, const kg_logger *log);

// ---- Running it on a video ----

typedef struct {
    int64_t frames;  // That every stage has finished.
    int64_t dropped; // From a live input, because the stages were too slow.
    double seconds;  // Since the run began.
    double time;     // Of the latest finished frame.
    double share;    // Of the work that is done, from 0 to 1. Negative if the length is not known.
} kg_progress;

typedef struct {
    size_t struct_size;
    int threads;     // At most this many in each stage and codec. 0 is one for each core.
    const char *cpu; // The highest of kg_cpu_levels to use. Null for the best.
    bool overwrite;  // Replace outputs that exist. An input is never replaced.
    // Called a few times a second, from one of the run's threads at a time. Optional.
    void (*progress)(void *user, const kg_progress *progress);
    void *user;
} kg_run_settings;

typedef struct {
    const char *stage;
    double seconds; // Of CPU, less what it handed to other threads. Complete with one thread.
} kg_timing;

// The strings may be empty.
typedef struct {
    const kg_progress *progress;
    const char *findings;            // What the stages have to say: "prediction 34.1 dB".
    const char *outputs;             // The files and URLs that were written.
    const kg_timing *const *timings; // For each stage that ran.
    int stage_count;
} kg_summary;

// Runs until the input ends, something fails, or kg_pipeline_stop is called, and completes the
// outputs in each case. A stop gives KG_INTERRUPTED, except that it is a live input's normal end.
// KG_INCOMPLETE means that the input could be read only in part, and the outputs hold that part.
// Mistakes are found before any output is created. A pipeline runs once, so copy it to run again.
// `settings` and `summary` may be null. `*summary` is always set, and lives as long as `pipeline`.
kg_status kg_pipeline_run(kg_pipeline *pipeline, const kg_run_settings *settings,
                          const kg_summary **summary);
// Safe from any thread, and from a signal handler. A stopped pipeline stays stopped.
void kg_pipeline_stop(kg_pipeline *pipeline);

// Calls `found` for each camera, with the name that kg_pipeline_input takes.
kg_status kg_cameras_list(void (*found)(void *user, const char *input, const char *description),
                          void *user, const kg_logger *log);

// ---- Many inputs ----

typedef struct {
    const char *input;
    kg_status status;          // As from kg_pipeline_run, or KG_END if it was skipped.
    const kg_summary *summary; // Null if it did not run.
    const char *name;          // A camera's, or one that was given. Otherwise null.
    int input_count;           // Of the whole batch.
} kg_outcome;

typedef struct {
    size_t struct_size;
    const char *const *inputs; // Each may have a name before it: "door=rtsp://...".
    int input_count; // With none, they are the pipeline's `cameras`, or else its own input.
    // Called as each input ends, by one thread at a time. The outcome lasts until it returns.
    // Optional.
    void (*report)(void *user, const kg_outcome *outcome);
    void *user;
} kg_batch_settings;

// Runs a copy of the pipeline on each file in turn, and on all cameras at once, until all are done
// or kg_pipeline_stop is called. A camera that fails is started again while another is live.
// In the names of outputs, {name}, {ending} and {folder} stand for parts of the input's.
// An output appears once it is whole, and one that an earlier call finished is skipped unless
// `overwrite` is set. One input with no such field is a plain kg_pipeline_run.
//
// An input that fails does not stop the rest, and gives KG_FAILED in the end. KG_INVALID means that
// nothing could be begun, as when two inputs would share an output. If none failed and one
// could be read only in part, it gives KG_INCOMPLETE.
kg_status kg_pipeline_run_each(kg_pipeline *pipeline, const kg_batch_settings *batch,
                               const kg_run_settings *settings);
// As kg_pipeline_print, with the batch's cameras under `cameras`. `batch` may be null.
kg_status kg_pipeline_print_each(kg_pipeline *pipeline, const kg_batch_settings *batch,
                                 const char **yaml);

// ---- Pushing frames of your own ----
//
//     kg_analyser *analyser;
//     kg_status status = kg_analyser_open(&analyser, pipeline, &settings);
//     const kg_result *result;
//     while (!status && grab(&image) && !(status = kg_analyser_push(analyser, &image, &result)))
//         use(result);
//     if (!status && !(status = kg_analyser_finish(analyser, &result)))
//         use(result);
//     kg_analyser_close(&analyser);

typedef struct kg_analyser kg_analyser;

// What to compute. Stages that none of these need do not run. Vectors come in any case.
enum {
    KG_GIVE_VECTORS = 1,
    KG_GIVE_CAMERA = 2,
    KG_GIVE_PREDICTION = 4,
    KG_GIVE_PREDICTED_COLOUR = 8, // The prediction, with chroma.
    KG_GIVE_OBJECTS = 16,
    KG_GIVE_EVENTS = 32, // With a prediction, "surprise" and "unusual" are among them.
    KG_GIVE_FLOW = 64,
    KG_GIVE_BACKWARD_FLOW = 128, // Cheaper than the forward flow, since the cells' estimate serves.
    KG_GIVE_FLOW_CONFIDENCE = 256, // For whichever of those two is given.
    KG_GIVE_OVERLAY = 512,         // The annotated picture. The flag "view" chooses what it shows.
    KG_GIVE_IMAGE = 1024,          // The frame itself.
    KG_GIVE_RGB = 2048,            // Each picture that has colour comes as RGB too.
    KG_GIVE_JSON = 4096, // The frame's and each event's record, as the data files have them.
    KG_GIVE_MASK = 8192, // The objects, with their pixels.
};

typedef struct {
    size_t struct_size;
    int width, height; // From 1 to 8192. Required.
    // By FFmpeg's name. Null is "yuv420p". The others are gray, yuv422p, yuv444p, nv12, nv21,
    // yuyv422, uyvy422, yuv420p10le, p010le, rgb24, bgr24, rgba, bgra, argb, abgr and gbrp; and for
    // an instrument's values, in any range, gray16le, grayf32le, rgb48le and gbrpf32le.
    const char *pixel_format;
    bool full_range;     // YUV with luma from 0 to 255, not 16 to 235. Grey and RGB always are.
    bool bt709;          // YUV by that matrix, not BT.601's.
    double rate;         // Frames a second, nominally. Default 25.
    double pixel_aspect; // A pixel's width over its height. Default 1.
    int32_t ticks_per_second; // The unit of timestamps. Default 1000000.
    unsigned give;            // KG_GIVE_ bits. Default: camera, prediction, objects, events.
    int threads;              // Counting the caller's. 1 starts none, and 0 is one for each core.
    bool overwrite;           // For outputs that the pipeline names.
    const char *cpu;          // As in kg_run_settings.
} kg_analyser_settings;

// An upright frame. Pixels need no alignment or padding, and are not needed after the push.
typedef struct {
    size_t struct_size;
    const uint8_t *planes[4]; // Each plane's top row. Y, U and V for "yuv420p"; one for "rgb24".
    ptrdiff_t strides[4];     // Bytes from a row to the one below it. 0 for rows with no gaps.
    bool restart;             // Earlier frames are no history for this one, as after an outage.
    // In ticks, from any origin. Where it does not advance, time goes on by the last good interval,
    // or else by the rate. So a steady source may leave it 0.
    int64_t timestamp;
} kg_image;

// The values below are those of the data files, unrounded. An unknown number is NaN, and an unknown
// string is null. Speeds are in pixels a second, or in the unit that the flags "scale", "ground"
// and "speed-unit" give.

// How far the content now in each cell of 8x8 pixels has moved since the previous frame. With the
// flag "reference", these and the flows are from that frame, on its grid. With "pairs", the first
// frame of a pair gives no result, or if it was pushed, one with null `vectors`.
typedef struct {
    int columns, rows;       // Each array holds a value a cell, row by row with no gaps.
    const float *u, *v;      // Pixels right and down. NaN at the start and at a cut.
    const float *confidence; // The chance that the cell's pixels fix its vector to within a pixel.
    double mean_u, mean_v;   // Weighted by confidence.
    double interval; // The seconds that the movement took. After a duplicate, more than a frame's.
    const float *cells; // [rows][columns][3]: u, v and confidence, as in the file of "vectors".
} kg_vectors_result;

// How the background moved in the picture, about its centre.
typedef struct {
    double dx, dy, rotation, zoom; // Since the previous frame: pixels, degrees clockwise, a factor.
    double path_dx, path_dy, path_rotation, path_zoom; // Since the start or the last cut.
    double yaw, pitch, roll; // Of the camera, in degrees a second. They need the flag "fov".
    double quality;          // From 0 to 1.
    double moving;           // The share of cells that move against the background.
    bool lost;               // Too little agrees to tell the background from a mover.
} kg_camera_result;

// This frame as earlier ones predicted it, and how that fared.
typedef struct {
    // YUV 4:2:0, in the frames' range, and limited BT.601 for RGB. Chroma only if asked for.
    const uint8_t *planes[3];
    ptrdiff_t strides[3];
    double psnr,
        psnr_repeat; // Luma, in dB: of this, and of repeating. NaN with too little history.
    double surprise; // Near or below 1 in a steady scene.
    // [rows][columns][2], and NaN with too little history. For each cell, the error in grey levels
    // and the surprise; and the change of u and v, in pixels a frame a frame.
    const float *cell_surprise, *acceleration;
    const uint8_t *rgb; // As in a kg_picture_result.
} kg_prediction_result;

// From one frame to another, for each pixel of the first. NaN at the start and at a cut.
typedef struct {
    const float *vectors;    // [height][width][2]: pixels right and down.
    const float *confidence; // [height][width], from 0 to 1. Null if not asked for.
} kg_flow_result;

typedef struct {
    int width, height;
    const uint8_t *planes[3]; // YUV 4:2:0.
    ptrdiff_t strides[3];
    bool full_range, bt709;
    const uint8_t *rgb; // [height][width][3]. Null if not asked for.
} kg_picture_result;

typedef struct {
    int64_t id;
    bool seen;                  // In this frame. Otherwise the box is where it last moved.
    double x, y, width, height; // Its box, from the top left corner.
    double u, v, speed;         // Against the background.
    double direction;           // Degrees clockwise from rightwards.
    double ground_x, ground_y;  // Its foot's place, with the flag "ground". So are u and v then.
} kg_object_result;

typedef struct {
    const char *name;
    double x, y; // While it is hidden, where it is expected.
    double confidence;
    bool visible;
} kg_point_result;

typedef struct {
    // "motion_start", "motion_end", "cross", "cut", "lighting", "surprise", "unusual" and more.
    const char *type;
    int64_t frame; // A motion_end comes late, and names the last frame of the motion.
    double time;
    const char *zone, *line;
    int64_t object; // Its id, or 0.
    const char *direction;
    double speed, duration, change, surprise;
    const char *json;           // Null if not asked for. It has any fields that are not members.
    double x, y, width, height; // The box of what it is about.
    double ground_x, ground_y, unusual;
} kg_event;

typedef struct {
    int64_t frame; // From 0.
    double time;   // Seconds from the first frame.
    bool cut, duplicate;
    const kg_vectors_result *vectors;
    const kg_camera_result *camera;         // Null if not asked for.
    const kg_prediction_result *prediction; // Likewise.
    const kg_object_result *const *objects;
    const kg_event *const *events;
    int object_count, event_count;
    int width, height;
    // Each is null if not asked for.
    const kg_flow_result *flow;          // From the previous frame to this one.
    const kg_flow_result *backward_flow; // From this frame to the previous one.
    const kg_picture_result *overlay, *image;
    const char *json;
    const kg_point_result *const *points; // Those of the flag "point", in order.
    int point_count;
    // Of the frame's size: 255 on objects, and 0 elsewhere. Null if not asked for.
    const uint8_t *mask;
    ptrdiff_t mask_stride;
    double unusual; // How rare the frame's rarest motion is, in bits. It comes with the prediction.
} kg_result;

// A result, and all that it points to, lasts until the next call on its analyser or puller. One
// that is retained lasts until it is released, even if they are closed. Nothing is copied. Both
// accept null, and are safe from any thread. Releasing leaves null.
const kg_result *kg_result_retain(const kg_result *result);
void kg_result_release(const kg_result **result);

// Opens the pipeline's stages, with pushed frames in the place of its input. Results come from the
// first stage of each type, and any outputs that it names are written too. The pipeline is copied,
// so it can be closed, or open other analysers, on several threads at once.
kg_status kg_analyser_open(kg_analyser **analyser, const kg_pipeline *pipeline,
                           const kg_analyser_settings *settings);
// Analyses one frame and returns with its result, which is
// null on failure. KG_INVALID refuses this image and changes nothing; after KG_FAILED, only close.
// It allocates nothing, except for the pipeline's outputs, the overlay, RGB, JSON, results that are
// retained, and over 64 events in one frame.
kg_status kg_analyser_push(kg_analyser *analyser, const kg_image *image, const kg_result **result);
// Ends the stream, and completes the outputs. The result has only events, such as the motion_end of
// a zone that is still busy, and no vectors. `result` may be null, here and for a push.
kg_status kg_analyser_finish(kg_analyser *analyser, const kg_result **result);
// Safe from any thread, and from a signal handler. It breaks off a push that is waiting for an
// output, and later ones give KG_INTERRUPTED. Finishing or closing still completes the outputs.
void kg_analyser_stop(kg_analyser *analyser);
// Finishes first, if that has not been done.
void kg_analyser_close(kg_analyser **analyser);

// ---- Pulling results from a video or a camera ----
//
//     kg_puller *puller;
//     kg_status status = kg_puller_open(&puller, pipeline, NULL);
//     const kg_result *result;
//     while (!status && !(status = kg_puller_next(puller, &result)))
//         use(result);
//     kg_puller_close(&puller);

typedef struct kg_puller kg_puller;

typedef struct {
    size_t struct_size;
    unsigned give; // As in kg_analyser_settings.
    int threads;   // These three as in kg_run_settings.
    bool overwrite;
    const char *cpu;
} kg_puller_settings;

// Starts a copy of the pipeline on its own input, on other threads, and returns at once. So a
// mistake in the pipeline, or an input that cannot be read, is told by kg_puller_next.
kg_status kg_puller_open(kg_puller **puller, const kg_pipeline *pipeline,
                         const kg_puller_settings *settings);
// Waits for the next result. After the last it gives null, with KG_END or what else kg_pipeline_run
// would give, and the outputs are complete.
//
// A file waits for its caller, and its last result has the events that its end brings. A live input
// does not wait: a slow caller gets the newest frame, with every event since its last result. An
// event that comes with no frame, such as signal_lost, may be in a result with null `vectors`.
kg_status kg_puller_next(kg_puller *puller, const kg_result **result);
// True as soon as kg_puller_next would not wait, or false after that many seconds.
bool kg_puller_wait(kg_puller *puller, double seconds);
// As kg_pipeline_stop. The few frames that are under way still give their results.
void kg_puller_stop(kg_puller *puller);
// Stops it, and waits until the outputs are complete.
void kg_puller_close(kg_puller **puller);

// ---- Flow between two images ----

typedef struct kg_estimator kg_estimator;

typedef struct {
    size_t struct_size;
    int width, height;        // From 1 to 8192. Required.
    const char *pixel_format; // As in kg_analyser_settings, but null is "gray".
    const char *preset;       // Default "balanced".
    const char *model;        // A velocity model's file. Null for the built-in one.
    int threads;              // These two as in kg_analyser_settings.
    const char *cpu;
} kg_estimator_settings;

// Where the results go, each laid out as in a kg_flow_result. What is null is not computed.
typedef struct {
    size_t struct_size;
    float *flow, *confidence;                   // From the first image to the second.
    float *backward_flow, *backward_confidence; // From the second to the first.
} kg_flow_buffers;

// For any number of pairs of images in memory, all of one size and format. The logger is copied.
kg_status kg_estimator_open(kg_estimator **estimator, const kg_estimator_settings *settings,
                            const kg_logger *log);
// It allocates nothing, and no pair depends on an earlier one.
kg_status kg_estimator_flow(kg_estimator *estimator, const kg_image *first, const kg_image *second,
                            const kg_flow_buffers *buffers);
void kg_estimator_close(kg_estimator **estimator);

// Fills rgb[height][width][3] with a hue for each direction, from white at rest to full colour at
// the fastest. What is unknown is black.
void kg_colour_flow(uint8_t *rgb, const float *flow, int width, int height);

// The same between two image files, as the command "flow" does.
typedef struct {
    size_t struct_size;
    const char *first, *second; // Image files.
    const char *output;         // .flo, .npy, .png for a picture, or .csv as for `vectors`.
    const char *preset;         // Default "balanced".
    const char *model;          // A velocity model's file. Null for the built-in one.
    bool overwrite;
    int threads; // These two as in kg_run_settings.
    const char *cpu;
    // Further outputs. Any one of the three is enough.
    const char *vectors;    // The cells of the first image: .csv or .npy.
    const char *confidence; // Of each pixel: .npy, or .png as a picture.
    // These are like the flags of the same names. The first three give the table's speeds.
    const char *scale;
    double rate, capture_rate;
    int channel, plane;
} kg_flow_settings;

kg_status kg_image_flow(const kg_flow_settings *settings, const kg_logger *log);

// ---- Models ----

// Zero it, and then change it only by kg_stop, which is safe from any thread or a signal handler.
typedef struct {
    bool stopped;
} kg_stopper;
void kg_stop(kg_stopper *stopper);

typedef struct {
    const char *phase;   // What is being learnt, or null between phases.
    double share;        // Of the run that is done, from 0 to 1.
    double loss;         // NaN where there is none.
    double seconds_left; // NaN until it can be told.
} kg_training_state;

typedef struct {
    size_t struct_size;
    const char *output; // The model file. Required.
    // Shortens the run, schedule and all, to fit. Default: no limit, and 2 for adapting.
    double minutes;
    double checkpoint_seconds; // Between checkpoints. Default 5, or more if writing one is slow.

    // Only for kg_train.
    const char *data;           // The folder that the recipe's paths are inside. Default ".".
    const char *report;         // A JSON file for the final figures. Optional.
    const char *const *changes; // To the recipe, each "OPTION=VALUE" or "GROUP.OPTION=VALUE".
    int change_count;
    // Only for kg_adapt.
    const char *model; // The predictor to start from. Null for the built-in one.

    bool overwrite;
    int threads; // These two as in kg_run_settings.
    const char *cpu;
    const kg_stopper *stopper; // Ends the call with KG_INTERRUPTED. Optional.
    void (*progress)(void *user, const kg_training_state *state); // Called often. Optional.
    void *user;
} kg_training_settings;

// Trains the model that a YAML file describes.
kg_status kg_train(const char *recipe, const kg_training_settings *settings, const kg_logger *log);
// Fits the predictor to footage, with no labels.
kg_status kg_adapt(const char *const *videos, int video_count, const kg_training_settings *settings,
                   const kg_logger *log);

typedef struct {
    size_t struct_size;
    bool overwrite;
    const char *model;   // A model or checkpoint file, "builtin:cfgrbm" or "builtin:hgae".
    const char *picture; // A .png file for the model's filter pairs. Null for none.
} kg_inspect_settings;

// Gives the model's kind, format, sizes, tensors and recipe as YAML. Free `*text` with free.
kg_status kg_inspect(const kg_inspect_settings *settings, char **text, const kg_logger *log);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
