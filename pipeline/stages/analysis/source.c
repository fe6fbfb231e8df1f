#include "pipeline/stages/analysis/source.h"

#include "io/read/reader.h"
#include "pipeline/analysis/units.h"
#include "pipeline/batch/names.h"

typedef struct {
    kg_reader_settings settings;
    const char *name;
    kg_source_settings common;
    kg_reader *reader;
} source_state;

#define SETTING(field, type) KG_OPTION(kg_reader_settings, field, type)
static const kg_option reader_options[] = {
    {SETTING(input, KG_TEXT), .required = true,
     .help = "A file, a folder of images, a pattern, a camera, a URL, or - for a pipe"},
    {SETTING(start, KG_TIME), .fallback = "0", .max = 1e9,
     .help = "Skip the frames before this time"},
    {SETTING(end, KG_TIME), .min = 1e-6, .max = 1e9, .help = "Stop before this time"},
    {SETTING(live, KG_BOOL), .fallback = "false", .help = "Treat a file or a pipe as a camera"},
    {SETTING(rate, KG_DOUBLE), .fallback = "0", .max = 1e6,
     .help = "Frames a second, of images or to ask of a camera; 0 is their own, or 25"},
    {SETTING(channel, KG_INT), .min = 1, .max = 1e9,
     .help = "The channel to analyse, from 1, of a stack of images that has several"},
    {SETTING(plane, KG_INT), .min = 1, .max = 1e9, .help = "Likewise its plane of focus"},
    {SETTING(size, KG_TEXT), .help = "The frame size to ask of a camera, such as 1280x720"},
    {SETTING(pixel_format, KG_TEXT),
     .help = "The format to ask of a camera, such as mjpeg or yuyv422"},
    {SETTING(format, KG_TEXT),
     .help = "FFmpeg's name for the container or the driver, if it cannot be detected"},
    {SETTING(timeout, KG_TIME), .fallback = "5", .min = 0.1, .max = 86400,
     .help = "Seconds of silence after which a live input counts as lost"},
    {SETTING(ca_file, KG_TEXT), .help = "Certificates to trust for TLS, in place of the system's"},
    {SETTING(insecure, KG_BOOL), .fallback = "false", .help = "Do not verify TLS"},
    {0}};

static const kg_option options[] = {
    {KG_OPTION(source_state, settings, KG_INLINE), .table = reader_options},
    {"units", KG_INLINE, offsetof(source_state, common.units), .table = kg_unit_options},
    {"comparison", KG_INLINE, offsetof(source_state, common.comparison),
     .table = kg_comparison_options},
    {KG_OPTION(source_state, name, KG_TEXT),
     .help = "What to call the input in events, and as {name}; by default, the end of its path"},
    {0}};

static const kg_flag flags[] = {
    {"start", .value = "TIME", .option = "start"},
    {"end", .value = "TIME", .option = "end"},
    {"live", .option = "live"},
    {"name", .value = "NAME", .option = "name"},
    {"rate", .value = "FPS", .option = "rate"},
    {"channel", .value = "N", .option = "channel"},
    {"plane", .value = "N", .option = "plane"},
    {"size", .value = "WxH", .option = "size"},
    {"pixel-format", .value = "NAME", .option = "pixel_format"},
    {"scale", .value = "SIZE", .option = "scale"},
    {"capture-rate", .value = "FPS", .option = "capture_rate"},
    {"fov", .value = "DEGREES", .option = "fov"},
    {"ground", .value = "POINTS", .option = "ground"},
    {"speed-unit", .value = "UNIT", .option = "speed_unit"},
    {"reference", .value = "N", .option = "reference",
     .help = "Give vectors and flow from frame N to each frame, counting from 0"},
    {"pairs", .option = "pairs"},
    {0}};

const kg_product_type kg_source_product = {
    .name = "source", .size = sizeof(kg_source_frame), .extends = &kg_frame_product};

const kg_event_type kg_signal_lost_event = {.name = "signal_lost"};
const kg_event_type kg_disk_full_event = {"disk_full", {{.name = "path"}}};
const kg_event_type kg_signal_back_event = {.name = "signal_back"};

const kg_source_settings *kg_source_settings_of(const kg_stage *stage) {
    return &((const source_state *)stage->state)->common;
}

static kg_status plan(kg_stage *stage) {
    const source_state *self = stage->state;
    const kg_reader_settings *settings = &self->settings;
    if (settings->end > 0 && settings->end <= settings->start)
        return kg_fail(stage->log, KG_INVALID, "the end must be later than the start");
    if (self->common.comparison.pairs && kg_has_reference(&self->common.comparison))
        return kg_fail(stage->log, KG_INVALID, "--pairs and --reference cannot be combined");
    if (self->name && kg_name_check(self->name, stage->log))
        return KG_INVALID;
    kg_will_read(stage, settings->input);
    stage->seems_live = kg_reader_seems_live(settings);
    return kg_units_resolve(&(kg_units){0}, &self->common.units, 1, 1, stage->log);
}

static double value_of(kg_ratio ratio) {
    return (double)ratio.numerator / ratio.denominator;
}

kg_status kg_source_describe(kg_stage *stage, const kg_video_info *info,
                             const kg_source_settings *settings) {
    kg_source_info *source = stage->source;
    *source = (kg_source_info){.width = info->width,
                               .height = info->height,
                               .full_range = info->full_range,
                               .bt709 = info->bt709,
                               .rate = value_of(info->rate),
                               .pixel_aspect = value_of(info->pixel_aspect),
                               .end = info->duration,
                               .live = info->live,
                               .comparison = settings->comparison,
                               .media = info};
    kg_unit_settings stated = settings->units;
    kg_status status = kg_units_take_scale(&stated, info->pixel_size, stage->arena, stage->log);
    if (!status)
        status = kg_units_resolve(&source->units, &stated, source->rate, source->pixel_aspect,
                                  stage->log);
    return status ? status
                  : kg_ground_check_in_frame(&source->units.ground, info->width, info->height,
                                             stage->log);
}

static kg_status report_down(void *user) {
    kg_stage *stage = user;
    const source_state *self = stage->state;
    kg_emit_at(stage, &kg_signal_lost_event, 0, 0);
    kg_status status =
        kg_units_resolve(&stage->source->units, &self->common.units, 1, 1, stage->log);
    return status ? status : kg_announce(stage);
}

static kg_status open_source(kg_stage *stage) {
    source_state *self = stage->state;
    kg_reader_settings *settings = &self->settings;
    settings->sound = stage->wanted & KG_WANT_SOUND;
    settings->copies = stage->wanted & KG_WANT_PACKETS;
    settings->originals = stage->wanted & KG_WANT_ORIGINALS;
    settings->stop = stage->stop;
    settings->warm_up = stage->history;
    settings->report_down = report_down;
    settings->user = stage;
    // The later stages keep most cores busy, and threads make decoding cost more in all.
    settings->threads = stage->threads / 2;
    kg_status status = kg_reader_open(&self->reader, settings, stage->log);
    if (status != KG_OK)
        return status;
    const kg_video_info *info = kg_reader_info(self->reader);
    status = kg_source_describe(stage, info, &self->common);
    stage->source->start = settings->start;
    if (settings->end > 0 && (info->duration == 0 || settings->end < info->duration))
        stage->source->end = settings->end;
    return status || info->live ? status
                                : kg_comparison_read_ahead(&stage->source->comparison, settings,
                                                           stage->arena, stage->log);
}

void kg_source_give(const kg_stage *stage, bool restart) {
    kg_source_frame *product = stage->product;
    const kg_video_frame *video = &product->video;
    bool begins_pair = kg_begins_pair(&stage->source->comparison, video->number);
    product->frame = (kg_frame){.picture = video->picture,
                                .number = video->number,
                                .time = video->time,
                                .restart = restart || begins_pair,
                                .is_margin = video->is_margin || begins_pair,
                                .arrival = video->arrival};
}

static kg_status process(kg_stage *stage) {
    const source_state *self = stage->state;
    kg_source_frame *product = stage->product;
    const kg_video_frame *video = &product->video;
    kg_status status = kg_reader_next(self->reader, &product->video);
    if (status != KG_OK)
        return status;
    stage->no_frame = video->signal == KG_SIGNAL_LOST;
    if (video->signal != KG_SIGNAL_STEADY)
        kg_emit_at(stage, stage->no_frame ? &kg_signal_lost_event : &kg_signal_back_event,
                   video->number, video->time);
    kg_source_give(stage, video->signal == KG_SIGNAL_BACK);
    return KG_OK;
}

static void clear_product(void *product) {
    kg_video_frame_release(&((kg_source_frame *)product)->video);
}

static void close_source(kg_stage *stage) {
    kg_reader_close(&((source_state *)stage->state)->reader);
}

const kg_stage_type kg_source_stage = {
    .name = "source",
    .usual_name = "clip",
    .help = "Decodes the input to upright frames",
    .state_size = sizeof(source_state),
    .options = options,
    .flags = flags,
    .product = &kg_source_product,
    .events = {&kg_signal_lost_event, &kg_signal_back_event, &kg_disk_full_event},
    .plan = plan,
    .open = open_source,
    .clear_product = clear_product,
    .process = process,
    .close = close_source,
};
