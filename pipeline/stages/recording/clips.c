// Saves a video of each event, from a little before it until a little after.
//
// The lead-in is kept compressed where it can be. Otherwise it is a ring of frames, which are
// encoded only if an event comes.
#include "common/clock.h"
#include "io/data/destination.h"
#include "io/read/reader.h"
#include "io/system/write_policy.h"
#include "io/write/lead_in.h"
#include "pipeline/stages/analysis/source.h"
#include "pipeline/stages/analysis/zones.h"

#include <stdio.h>
#include <unistd.h>

enum { PICTURE, SOURCE };

// The ring is encoded this many frames to each new one, so a live input never waits for it all.
enum { CATCHING_UP = 3, MOST_KEPT = 4096 };
// Beyond this many bytes of frames, a live input is rather encoded all the time.
static const double LARGEST_RING = 64e6;
// An event may be told some seconds after its time, once it is certain.
static const double LONGEST_DOUBT = 3;
static const double FULL_DISK_PAUSE = 5; // Seconds until a new clip tries again.
static const double ROUNDING = 1e-6;

typedef struct {
    const kg_picture *picture;
    const kg_frame *frame;
} kept_frame;

typedef struct {
    const char *path;
    unsigned types;
    double lead_in, lead_out, max_length;
    bool copy;

    kg_lead_in *compressed;     // Null if the ring is used.
    kg_video_frame last;        // That it has had, with no picture.
    kept_frame kept[MOST_KEPT]; // The frames that no clip has taken.
    int oldest, kept_count;

    kg_writer *writer;
    char name[KG_PATH_SIZE]; // Of the latest clip.
    double start, latest;    // Its first and last times so far.
    double opened;           // By kg_seconds().
    double limit;            // Where it reaches its longest length.
    double until;            // The time that it runs to.
    int64_t next_number;
    int passages; // That have started and not ended.
    int saved;
} clips;

static const kg_event_type clip_saved_event = {"clip_saved",
                                               {{.name = "clip"}, KG_EVENT_MEMBER(duration)}};

static const kg_option options[] = {
    {KG_OPTION(clips, path, KG_TEXT), .required = true,
     .help = "Save a video of each event, such as clips/%06d.mp4 or clips/{clock}.mp4"},
    {KG_OPTION(clips, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,cross", .help = "The events that start a clip or prolong it"},
    {KG_OPTION(clips, lead_in, KG_TIME), .fallback = "2", .max = 30,
     .help = "Seconds before the event"},
    {KG_OPTION(clips, lead_out, KG_TIME), .fallback = "2", .max = 3600,
     .help = "Seconds after it, or after the end of the motion"},
    {KG_OPTION(clips, max_length, KG_TIME), .fallback = "300", .min = 1, .max = 1e9,
     .help = "Seconds after which a clip ends, and the next one starts"},
    {KG_OPTION(clips, copy, KG_BOOL), .fallback = "true",
     .help = "Copy the input's own H.264 or HEVC, if nothing is drawn on it"},
    {0}};

static const kg_flag flags[] = {{.name = "clips", .value = "PATTERN", .option = "path"}, {0}};

static bool triggers(const clips *self, const kg_event_type *type) {
    return self->types >> kg_event_index(type) & 1;
}

static kg_status plan_clips(kg_stage *stage) {
    const clips *self = stage->state;
    if (!kg_path_is_series(self->path))
        return kg_fail(stage->log, KG_INVALID,
                       "the path of clips needs a place for a number or the time, as in "
                       "clips/%%06d.mp4 or clips/{clock}.mp4");
    stage->event_kinds = self->types | 1u << kg_event_index(&kg_signal_lost_event);
    if (triggers(self, &kg_motion_start_event))
        stage->event_kinds |= 1u << kg_event_index(&kg_motion_end_event);
    stage->inputs[PICTURE].wants |= KG_WANT_COLOUR;
    stage->inputs[SOURCE].wants |= KG_WANT_SOUND | (self->copy ? KG_WANT_PACKETS : 0);
    kg_will_record(stage, self->path, false);
    return kg_writer_check_format(&(kg_writer_settings){.path = self->path}, stage->log);
}

static kg_video_info info_of(const kg_stage *stage) {
    return kg_video_info_of(stage->source, stage->inputs[PICTURE].width,
                            stage->inputs[PICTURE].height);
}

static kg_writer_settings settings_of(const kg_stage *stage, const char *path) {
    return (kg_writer_settings){.path = path, .threads = stage->threads, .stop = stage->stop};
}

static kg_status open_clips(kg_stage *stage) {
    clips *self = stage->state;
    kg_video_info info = info_of(stage);
    kg_writer_settings settings = settings_of(stage, self->path);
    settings.copies = self->copy && stage->inputs[PICTURE].type == &kg_source_product;
    double ring_size = 1.5 * info.width * info.height * stage->source->rate * self->lead_in;
    self->start = -INFINITY;
    return kg_lead_in_open(&self->compressed, &settings, &info, ring_size > LARGEST_RING,
                           stage->log);
}

// ---- One clip ----

static void drop_oldest(clips *self) {
    kept_frame *oldest = &self->kept[self->oldest];
    KG_HOLD(oldest->picture, NULL);
    KG_HOLD(oldest->frame, NULL);
    self->oldest = (self->oldest + 1) % MOST_KEPT;
    self->kept_count--;
}

static bool oldest_is_before(const clips *self, double time) {
    return self->kept_count && self->kept[self->oldest].frame->time < time - ROUNDING;
}

static kg_status start_clip(kg_stage *stage, int64_t frame, double from) {
    clips *self = stage->state;
    frame = frame > self->next_number ? frame : self->next_number;
    self->next_number = frame + 1;
    kg_status status = kg_numbered_name(stage, self->name, self->path, frame);
    if (status)
        return status;
    double earlier_start = self->start;
    self->opened = kg_seconds();
    from = fmax(from, stage->source->start);
    if (self->compressed) {
        status = kg_lead_in_start(self->compressed, &self->writer, self->name, from, &self->start);
    } else {
        while (oldest_is_before(self, from))
            drop_oldest(self);
        self->start = self->kept_count ? self->kept[self->oldest].frame->time : from;
        kg_writer_settings settings = settings_of(stage, self->name);
        kg_video_info info = info_of(stage);
        status = kg_writer_open(&self->writer, &settings, &info, stage->log);
    }
    // With key frames far apart, two clips can start at the same one.
    self->limit = (self->start > earlier_start ? self->start : from) + self->max_length;
    self->latest = self->start;
    return status;
}

static bool has_hit_full_disk(const clips *self) {
    return kg_write_policy_get()->last_full >= self->opened;
}

// A full disk cuts a clip back to its last whole fragment, so only the file can tell. 0 if it does
// not play.
static double duration_of(const kg_stage *stage) {
    const clips *self = stage->state;
    if (!has_hit_full_disk(self))
        return self->latest - self->start + 1 / stage->source->rate;
    kg_reader *reader;
    kg_status status = kg_reader_open(&reader, &(kg_reader_settings){.input = self->name}, NULL);
    double duration = status ? 0 : kg_reader_info(reader)->duration;
    kg_reader_close(&reader);
    return duration;
}

static kg_status close_clip(kg_stage *stage) {
    clips *self = stage->state;
    if (!self->writer)
        return KG_OK;
    kg_status status = kg_writer_close(&self->writer);
    double duration = status || access(self->name, F_OK) != 0 ? 0 : duration_of(stage);
    if (duration <= 0)
        return status;
    char name[KG_PATH_SIZE];
    kg_output_name(name, self->name);
    self->saved++;
    kg_record *event = kg_emit(stage, &clip_saved_event);
    kg_record_text(event, "clip", kg_event_text(stage, name));
    kg_record_number(event, "duration", duration);
    return KG_OK;
}

static bool is_over(const clips *self, double time) {
    return !self->passages && time > self->until + ROUNDING;
}

static kg_status write_frame(kg_stage *stage, const kg_picture *picture,
                             const kg_video_frame *frame) {
    clips *self = stage->state;
    kg_status status = KG_OK;
    if (has_hit_full_disk(self))
        self->limit = fmin(self->limit, frame->time + FULL_DISK_PAUSE);
    if (frame->time >= self->limit - ROUNDING && self->latest > self->start &&
        !(status = close_clip(stage)))
        status = start_clip(stage, frame->number, frame->time);
    self->latest = frame->time;
    return status ? status : kg_writer_write(self->writer, picture, frame);
}

// Writes up to `most` frames of the ring, and closes the clip when it has reached its end.
static kg_status write_kept(kg_stage *stage, int most) {
    clips *self = stage->state;
    kg_status status = KG_OK;
    for (int i = 0; !status && self->writer && self->kept_count && i < most; i++) {
        const kept_frame *next = &self->kept[self->oldest];
        if (is_over(self, next->frame->time))
            return close_clip(stage);
        status = write_frame(stage, next->picture, kg_video_frame_of(next->frame));
        drop_oldest(self);
    }
    return status;
}

static kg_status end_clip(kg_stage *stage) {
    clips *self = stage->state;
    // An event that comes with no frame, such as signal_lost, still gets its lead-in.
    bool is_empty = self->writer && self->latest == self->start && self->last.packet;
    kg_status status =
        is_empty ? write_frame(stage, NULL, &self->last) : write_kept(stage, MOST_KEPT);
    kg_status closed = close_clip(stage);
    return status ? status : closed;
}

// ---- Events and frames ----

static kg_status note_event(kg_stage *stage, const kg_stage_event *event) {
    clips *self = stage->state;
    const kg_event_type *kind = event->type;
    bool in_passage = triggers(self, &kg_motion_start_event) &&
                      (kind == &kg_motion_start_event || kind == &kg_motion_end_event);
    if (in_passage)
        self->passages += kind == &kg_motion_start_event ? 1 : -1;
    if (in_passage || triggers(self, kind))
        self->until = fmax(self->until, event->time + self->lead_out);
    kg_status status = KG_OK;
    if (triggers(self, kind) && has_hit_full_disk(self))
        status = close_clip(stage);
    if (!status && triggers(self, kind) && !self->writer)
        status = start_clip(stage, event->frame, event->time - self->lead_in);
    if (!status && (in_passage || triggers(self, kind)) && *self->name)
        kg_event_add_file(stage, event, self->name);
    return !status && kind == &kg_signal_lost_event ? end_clip(stage) : status;
}

static kg_status process_compressed(kg_stage *stage) {
    clips *self = stage->state;
    const kg_picture *picture = stage->inputs[PICTURE].product;
    kg_video_frame frame = *kg_video_frame_of(stage->frame);
    kg_status status = kg_lead_in_add(self->compressed, picture, &frame,
                                      frame.time - self->lead_in - LONGEST_DOUBT);
    self->last =
        (kg_video_frame){.number = frame.number, .time = frame.time, .packet = frame.packet};
    if (status || !self->writer)
        return status;
    bool has_begun = self->latest > self->start;
    return has_begun && is_over(self, frame.time) ? close_clip(stage)
                                                  : write_frame(stage, picture, &frame);
}

static kg_status process_clips(kg_stage *stage) {
    clips *self = stage->state;
    if (self->compressed)
        return process_compressed(stage);
    kept_frame *newest = &self->kept[(self->oldest + self->kept_count++) % MOST_KEPT];
    KG_HOLD(newest->picture, stage->inputs[PICTURE].product);
    KG_HOLD(newest->frame, stage->frame);
    kg_status status = write_kept(stage, CATCHING_UP);
    while (!self->writer && (self->kept_count == MOST_KEPT ||
                             oldest_is_before(self, stage->frame->time - self->lead_in)))
        drop_oldest(self);
    return status;
}

static void close_clips(kg_stage *stage) {
    kg_lead_in_close(&((clips *)stage->state)->compressed);
}

static void summarise_clips(const kg_stage *stage, char *text, size_t size) {
    const clips *self = stage->state;
    snprintf(text, size, "%d clip%s", self->saved, self->saved == 1 ? "" : "s");
}

const kg_stage_type kg_clips_stage = {
    .name = "clips",
    .help = "Saves a video of each event, with lead-in",
    .state_size = sizeof(clips),
    .options = options,
    .flags = flags,
    .inputs = {[PICTURE] = {&kg_picture_product}, [SOURCE] = {&kg_source_product}},
    .reads_events = true,
    .events = {&clip_saved_event},
    .file_field = "clip",
    .can_idle = true,
    .plan = plan_clips,
    .open = open_clips,
    .event = note_event,
    .process = process_clips,
    .finish = end_clip,
    .summarise = summarise_clips,
    .close = close_clips,
};
