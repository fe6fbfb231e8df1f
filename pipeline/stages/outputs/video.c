#include "io/system/path.h"
#include "io/write/writer.h"
#include "pipeline/stages/analysis/source.h"

#include <string.h>

enum { PICTURE, SOURCE };

typedef struct {
    kg_writer_settings settings;
    int preset;
    bool unmarked, copy;
    kg_writer *writer;
} video;

static const char *const presets[] = {"ultrafast", "superfast", "veryfast", "faster",   "fast",
                                      "medium",    "slow",      "slower",   "veryslow", NULL};

#define SETTING(field, type) KG_OPTION(kg_writer_settings, field, type)
static const kg_option writer_options[] = {
    {SETTING(path, KG_TEXT), .required = true, .help = "A file, a URL, or - for standard output"},
    {SETTING(segment, KG_TIME), .fallback = "0", .max = 1e9,
     .help = "Start a new numbered file after this time; 0 never does"},
    {SETTING(mute, KG_BOOL), .fallback = "false", .help = "Leave out the sound"},
    {SETTING(format, KG_TEXT),
     .help = "FFmpeg's name for the container, if the path does not tell it"},
    {SETTING(codec, KG_TEXT), .help = "FFmpeg's name for the encoder, in place of libx264"},
    {SETTING(crf, KG_INT), .fallback = "23", .min = 1, .max = 51,
     .help = "Lower is better, and larger"},
    {SETTING(ca_file, KG_TEXT), .help = "Certificates to trust for TLS, in place of the system's"},
    {SETTING(insecure, KG_BOOL), .fallback = "false", .help = "Do not verify TLS"},
    {0}};

static const kg_option options[] = {
    {KG_OPTION(video, settings, KG_INLINE), .table = writer_options},
    {KG_OPTION(video, preset, KG_CHOICE), .fallback = "veryfast", .choices = presets,
     .help = "The encoder's speed; slower makes smaller files"},
    {KG_OPTION(video, unmarked, KG_BOOL), .fallback = "false",
     .help = "Record the footage itself, with nothing drawn on it"},
    {KG_OPTION(video, copy, KG_BOOL), .fallback = "true",
     .help = "Copy the input's own H.264 or HEVC, if nothing is drawn and no option of the encoder "
             "is set"},
    {0}};

static const kg_flag flags[] = {
    {"output", 'o', "VIDEO", "path", "The annotated video: a file, a URL, or - for standard output",
     .from = "overlay"},
    {"segment", .value = "TIME", .option = "segment", .from = "overlay",
     .help = "Cut the annotated video into numbered files of this length"},
    {"unmarked", .option = "unmarked", .from = "overlay"},
    {"predicted", .value = "VIDEO", .option = "path", .from = "hgae", .stage = "predicted",
     .help = "The prediction of each frame, from earlier ones; lossless as .y4m"},
    {0}};

static bool may_copy(const video *self) {
    enum { USUAL_CRF = 23 };
    return self->copy && !(self->settings.codec && *self->settings.codec) &&
           self->settings.crf == USUAL_CRF && strcmp(presets[self->preset], "veryfast") == 0;
}

static kg_status plan(kg_stage *stage) {
    const video *self = stage->state;
    const kg_writer_settings *settings = &self->settings;
    stage->inputs[PICTURE].wants |= KG_WANT_COLOUR;
    stage->inputs[PICTURE].unused = self->unmarked;
    stage->inputs[SOURCE].wants |=
        KG_WANT_COLOUR * self->unmarked | (may_copy(self) ? KG_WANT_PACKETS : 0);
    if (!settings->mute && !kg_path_ends_with(settings->path, ".y4m"))
        stage->inputs[SOURCE].wants |= KG_WANT_SOUND;
    char parts[KG_PATH_SIZE] = "";
    if (settings->segment > 0) {
        kg_status status = kg_writer_segments(settings, parts, stage->log);
        kg_will_record(stage, parts, true);
        return status;
    }
    kg_will_write(stage, settings->path);
    if (kg_writer_parts(settings, parts))
        kg_will_write_numbered(stage, parts);
    return kg_writer_check_format(settings, stage->log);
}

static const kg_input *picture_of(const kg_stage *stage) {
    return &stage->inputs[((const video *)stage->state)->unmarked ? SOURCE : PICTURE];
}

static kg_status open_video(kg_stage *stage) {
    video *self = stage->state;
    const kg_input *picture = picture_of(stage);
    kg_video_info info = kg_video_info_of(stage->source, picture->width, picture->height);
    self->settings.preset = presets[self->preset];
    self->settings.threads = stage->threads;
    self->settings.stop = stage->stop;
    // A camera may come back coded in another way, and a copy must then start a new file.
    bool must_stay_one_file =
        info.live && info.duration == 0 && self->settings.segment == 0 && !self->unmarked;
    self->settings.copies =
        may_copy(self) && picture->type == &kg_source_product && !must_stay_one_file;
    self->settings.is_piece = stage->source->end != info.duration;
    return kg_writer_open(&self->writer, &self->settings, &info, stage->log);
}

static kg_status process(kg_stage *stage) {
    const video *self = stage->state;
    return kg_writer_write(self->writer, picture_of(stage)->product,
                           kg_video_frame_of(stage->frame));
}

static kg_status event(kg_stage *stage, const kg_stage_event *emitted) {
    bool is_loss = emitted->type == &kg_signal_lost_event;
    return is_loss ? kg_writer_flush(((video *)stage->state)->writer) : KG_OK;
}

static kg_status finish(kg_stage *stage) {
    return kg_writer_close(&((video *)stage->state)->writer);
}

static void close_video(kg_stage *stage) {
    finish(stage);
}

const kg_stage_type kg_video_stage = {
    .name = "video",
    .usual_name = "movie",
    .help = "Encodes pictures to a file or a stream, with the input's times and sound",
    .state_size = sizeof(video),
    .options = options,
    .flags = flags,
    .inputs = {[PICTURE] = {&kg_picture_product}, [SOURCE] = {&kg_source_product}},
    .plan = plan,
    .open = open_video,
    .event = event,
    .process = process,
    .finish = finish,
    .close = close_video,
};
