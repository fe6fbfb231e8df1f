// Saves a video of each event, from a little before it until a little after.
#include "io/system/path.h"
#include "io/system/pattern.h"
#include "io/write/writer.h"
#include "pipeline/stages/analysis/source.h"
#include "pipeline/stages/analysis/zones.h"

#include <stdio.h>

enum { PICTURE, SOURCE };

// The lead-in is encoded this many frames to each new one, so a live input never waits for it all.
enum { CATCHING_UP = 3, MOST_KEPT = 4096 };

typedef struct {
    const kg_picture *picture;
    const kg_frame *frame;
} kept_frame;

typedef struct {
    const char *path;
    unsigned types;
    double lead_in, lead_out;

    kept_frame kept[MOST_KEPT]; // A ring of the frames that no clip has taken.
    int oldest, kept_count;
    kg_writer *writer;
    double until; // The time that the open clip runs to.
    int passages; // That have started and not ended.
    int saved;
} clips;

static const kg_option options[] = {
    {KG_OPTION(clips, path, KG_TEXT), .required = true,
     .help = "Save a video of each event, such as clips/%06d.mp4: the number is the event's frame"},
    {KG_OPTION(clips, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,cross", .help = "The events that start a clip or prolong it"},
    {KG_OPTION(clips, lead_in, KG_TIME), .fallback = "2", .max = 30,
     .help = "Seconds before the event. These frames are held in memory"},
    {KG_OPTION(clips, lead_out, KG_TIME), .fallback = "2", .max = 3600,
     .help = "Seconds after it, or after the end of the motion"},
    {0}};

static const kg_flag flags[] = {{.name = "clips", .value = "PATTERN", .option = "path"}, {0}};

static bool triggers(const clips *self, const kg_event_type *type) {
    return self->types >> kg_event_index(type) & 1;
}

static kg_status plan_clips(kg_stage *stage) {
    const clips *self = stage->state;
    if (!kg_path_is_pattern(self->path))
        return kg_fail(stage->log, KG_INVALID,
                       "the path of clips needs a place for a number, as in clips/%%06d.mp4");
    stage->event_kinds = self->types | 1u << kg_event_index(&kg_signal_lost_event);
    if (triggers(self, &kg_motion_start_event))
        stage->event_kinds |= 1u << kg_event_index(&kg_motion_end_event);
    stage->inputs[PICTURE].wants |= KG_WANT_COLOUR;
    stage->inputs[SOURCE].wants |= KG_WANT_SOUND;
    kg_will_write_numbered(stage, self->path);
    return kg_writer_check_format(&(kg_writer_settings){.path = self->path}, stage->log);
}

static void drop_oldest(clips *self) {
    kept_frame *oldest = &self->kept[self->oldest];
    KG_HOLD(oldest->picture, NULL);
    KG_HOLD(oldest->frame, NULL);
    self->oldest = (self->oldest + 1) % MOST_KEPT;
    self->kept_count--;
}

static bool oldest_is_before(const clips *self, double time) {
    return self->kept_count && self->kept[self->oldest].frame->time < time - 1e-6;
}

// Writes up to `most` frames, and closes the clip when it has reached its end.
static kg_status write_kept(clips *self, int most) {
    for (int i = 0; self->writer && self->kept_count && i < most; i++) {
        const kept_frame *next = &self->kept[self->oldest];
        if (!self->passages && next->frame->time > self->until + 1e-6)
            return kg_writer_close(&self->writer);
        kg_status status =
            kg_writer_write(self->writer, next->picture, kg_video_frame_of(next->frame));
        drop_oldest(self);
        if (status)
            return status;
    }
    return KG_OK;
}

static kg_status end_clip(clips *self) {
    kg_status status = write_kept(self, MOST_KEPT), closed = kg_writer_close(&self->writer);
    return status ? status : closed;
}

static kg_status start_clip(kg_stage *stage, int64_t frame, double time) {
    clips *self = stage->state;
    while (oldest_is_before(self, time - self->lead_in))
        drop_oldest(self);
    char path[KG_PATH_SIZE];
    if (kg_numbered_name(stage, path, self->path, frame))
        return KG_FAILED;
    kg_writer_settings settings = {.path = path, .threads = stage->threads, .stop = stage->stop};
    const kg_input *picture = &stage->inputs[PICTURE];
    kg_video_info info = kg_video_info_of(stage->source, picture->width, picture->height);
    self->saved++;
    return kg_writer_open(&self->writer, &settings, &info, stage->log);
}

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
    if (triggers(self, kind) && !self->writer)
        status = start_clip(stage, event->frame, event->time);
    return !status && kind == &kg_signal_lost_event ? end_clip(self) : status;
}

static kg_status process_clips(kg_stage *stage) {
    clips *self = stage->state;
    kept_frame *newest = &self->kept[(self->oldest + self->kept_count++) % MOST_KEPT];
    KG_HOLD(newest->picture, stage->inputs[PICTURE].product);
    KG_HOLD(newest->frame, stage->frame);
    kg_status status = write_kept(self, CATCHING_UP);
    while (!self->writer && (self->kept_count == MOST_KEPT ||
                             oldest_is_before(self, stage->frame->time - self->lead_in)))
        drop_oldest(self);
    return status;
}

static kg_status finish_clips(kg_stage *stage) {
    return end_clip(stage->state);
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
    .plan = plan_clips,
    .event = note_event,
    .process = process_clips,
    .finish = finish_clips,
    .summarise = summarise_clips,
};
