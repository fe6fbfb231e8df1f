// Saves a picture for each event, and names it in the event's record.
#include "io/data/destination.h"
#include "io/data/image.h"
#include "pipeline/stage.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *path;
    unsigned types;

    const kg_picture *latest; // For an event that comes with no frame.
    int64_t number;           // Of that picture's frame.
    char name[KG_PATH_SIZE];  // Of its snapshot, if it has one yet.
    int saved;
} snapshots;

static const kg_option options[] = {
    {KG_OPTION(snapshots, path, KG_TEXT), .required = true,
     .help = "Save a picture for each event, such as shots/%06d.jpg or shots/{clock}.jpg"},
    {KG_OPTION(snapshots, types, KG_CHOICES), .choices = kg_event_names,
     .fallback = "motion_start,motion_end,cross", .help = "The events that get one"},
    {0}};

static const kg_flag flags[] = {{.name = "snapshots", .value = "PATTERN", .option = "path"}, {0}};

static bool is_jpeg(const char *path) {
    return kg_path_ends_with(path, ".jpg") || kg_path_ends_with(path, ".jpeg");
}

static kg_status plan_snapshots(kg_stage *stage) {
    const snapshots *self = stage->state;
    if (!kg_path_is_series(self->path) ||
        !(is_jpeg(self->path) || kg_path_ends_with(self->path, ".png")))
        return kg_fail(stage->log, KG_INVALID,
                       "%s: snapshots are .jpg or .png files with a number or the time, such as "
                       "shots/%%06d.jpg or shots/{clock}.jpg",
                       self->path);
    stage->event_kinds = self->types;
    stage->inputs[0].wants |= KG_WANT_COLOUR;
    kg_will_record(stage, self->path, false);
    return KG_OK;
}

static kg_status take_picture(kg_stage *stage) {
    snapshots *self = stage->state;
    if (!stage->inputs[0].product || (self->latest && self->number == stage->frame->number))
        return KG_OK;
    KG_HOLD(self->latest, stage->inputs[0].product);
    self->number = stage->frame->number;
    *self->name = '\0';
    return KG_OK;
}

// The events of one frame share a picture.
static kg_status save_snapshot(kg_stage *stage, const kg_stage_event *event) {
    snapshots *self = stage->state;
    take_picture(stage);
    if (self->latest && !*self->name) {
        kg_status status = kg_numbered_name(stage, self->name, self->path, self->number);
        if (!status)
            status = (is_jpeg(self->name) ? kg_jpeg_write_picture : kg_png_write_picture)(
                self->name, self->latest, stage->log);
        if (status)
            return status;
        self->saved += access(self->name, F_OK) == 0;
    }
    if (access(self->name, F_OK) == 0) // Not if the disk is full.
        kg_event_add_file(stage, event, self->name);
    return KG_OK;
}

static void summarise_snapshots(const kg_stage *stage, char *text, size_t size) {
    const snapshots *self = stage->state;
    snprintf(text, size, "%d snapshot%s", self->saved, self->saved == 1 ? "" : "s");
}

const kg_stage_type kg_snapshots_stage = {
    .name = "snapshots",
    .help = "Saves a picture for each event",
    .state_size = sizeof(snapshots),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_picture_product}},
    .reads_events = true,
    .file_field = "snapshot",
    .can_idle = true,
    .plan = plan_snapshots,
    .event = save_snapshot,
    .process = take_picture,
    .summarise = summarise_snapshots,
};
