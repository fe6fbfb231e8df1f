// Serves a page with the picture, the counts, the health and the events, for drawing zones on.
#include "common/clock.h"
#include "io/data/image.h"
#include "pipeline/draw/views.h"
#include "pipeline/page/drawing.h"
#include "pipeline/page/server.h"
#include "pipeline/run/outputs.h"
#include "pipeline/run/run.h"

#include <inttypes.h>
#include <stdio.h>

enum { THUMBNAIL_SIDE = 320 };
static const double LONGEST_STEP = 1; // Seconds for which a frame of a time lapse is shown.
static const double MOST_LATE = 0.1;  // After a longer hold-up a file goes on with no rush.

typedef struct {
    kg_access_settings access;
    unsigned view, views;
    kg_view_settings settings;

    kg_board *board;
    kg_views *painter; // From the first frame on, since a camera that is down has no size.
    const kg_frame *shown;
    kg_lazy_jpeg *thumbnail; // Of the frame that is coming, if it has events.
    int64_t pictures;
    bool is_paced;
    double due; // When `shown` was to be shown, by kg_seconds().
} page;

static const kg_option options[] = {
    {KG_OPTION(page, access, KG_INLINE), .table = kg_access_options},
    {KG_OPTION(page, view, KG_CHOICES), .fallback = "arrows,objects", .choices = kg_view_names,
     .help = "What is drawn at first"},
    {KG_OPTION(page, views, KG_CHOICES), .choices = kg_view_names,
     .fallback = "whitened,flow,confidence,classes,trails,arrows,objects,hud",
     .help = "What else can be chosen; the others cost time even while nobody watches"},
    {KG_OPTION(page, settings, KG_INLINE), .table = kg_view_options},
    {0}};

static const kg_flag flags[] = {
    {.name = "serve", .value = "[ADDRESS:]PORT", .option = "address"},
    {.name = "password-file", .value = "FILE", .option = "password_file"},
    {0}};

static unsigned offered(const page *self) {
    return self->view | self->views;
}

static kg_status plan_page(kg_stage *stage) {
    page *self = stage->state;
    kg_input *inputs = stage->inputs;
    self->settings.hides_zones = true;
    kg_status status = kg_views_plan(stage, offered(self), &self->settings);
    // Nothing costly is to run merely in case someone looks.
    inputs[KG_DRAWN_PREDICTION].unused |= !inputs[KG_DRAWN_PREDICTION].needed;
    inputs[KG_DRAWN_UNUSUAL].unused |= !inputs[KG_DRAWN_UNUSUAL].needed;
    inputs[KG_DRAWN_MOTION].wants = 0;
    const int counted[] = {KG_DRAWN_MOTION, KG_DRAWN_OBJECTS, KG_DRAWN_ZONES};
    for (int i = 0; i < KG_COUNT(counted); i++)
        inputs[counted[i]] = (kg_input){.needed = true, .wants = inputs[counted[i]].wants};
    stage->event_kinds = kg_usual_event_kinds;
    if (self->access.password_file)
        kg_will_read(stage, self->access.password_file);
    return status ? status : kg_access_check(&self->access, stage->log);
}

static json_t *names_of(unsigned views) {
    json_t *names = json_array();
    for (kg_view view = KG_VIEWS; view-- > 0;)
        if (kg_shows(views, view))
            json_array_append_new(names, json_string(kg_view_names[view]));
    return names;
}

static void describe(const kg_stage *stage) {
    const page *self = stage->state;
    const kg_source_info *source = stage->source;
    double aspect = source->width ? source->units.pixel_aspect * source->width / source->height : 0;
    json_t *setup = json_pack("{so so si si sf sf sf sb}", "views", names_of(offered(self)), "view",
                              names_of(self->view), "width", source->width, "height",
                              source->height, "aspect", aspect, "start", source->start, "end",
                              source->end, "can_replay", kg_can_run_again(stage));
    kg_drawing_describe(setup, stage);
    kg_board_describe(self->board, setup, offered(self));
}

static kg_status open_page(kg_stage *stage) {
    page *self = stage->state;
    kg_status status = kg_page_join(&self->board, stage, &self->access);
    if (status)
        return status;
    // With no size yet, it is a camera that is down.
    self->is_paced = stage->source->width && !stage->source->live && kg_is_only_output(stage);
    kg_board_attach(self->board);
    kg_board_set_playback(self->board, self->is_paced ? KG_PLAYING : KG_UNPACED);
    describe(stage);
    return KG_OK;
}

static kg_status begin_frames(kg_stage *stage) {
    page *self = stage->state;
    if (!(self->painter = kg_views_open(&self->settings, stage->source, stage->arena)))
        return kg_out_of_memory(stage->log);
    describe(stage);
    if (self->is_paced)
        kg_log(stage->log, KG_LOG_INFO,
               "The file plays while the page is open. Ctrl-C ends the run");
    return KG_OK;
}

// Null if memory runs out, and then the event has no picture.
static kg_lazy_jpeg *make_thumbnail(const kg_picture *picture) {
    int width = picture->planes[0].width, height = picture->planes[0].height;
    kg_fit_within(&width, &height, THUMBNAIL_SIDE);
    kg_lazy_jpeg *thumbnail = kg_lazy_jpeg_make(width, height, picture);
    if (thumbnail && !kg_picture_resize(&thumbnail->picture, picture))
        kg_lazy_jpeg_hold(&thumbnail, NULL);
    return thumbnail;
}

static kg_status note_event(kg_stage *stage, const kg_stage_event *event) {
    page *self = stage->state;
    const kg_frame *frame = stage->frame ? stage->frame : self->shown;
    if (frame && !self->thumbnail)
        self->thumbnail = make_thumbnail(&frame->picture);
    kg_board_note_event(self->board, event, self->thumbnail);
    if (!stage->frame)
        kg_lazy_jpeg_hold(&self->thumbnail, NULL);
    return KG_OK;
}

static void draw(const kg_stage *stage, unsigned views) {
    page *self = stage->state;
    self->pictures++;
    kg_lazy_jpeg *drawn =
        kg_lazy_jpeg_make(stage->source->width, stage->source->height, &self->shown->picture);
    if (drawn)
        kg_views_draw(self->painter, views, &drawn->picture);
    kg_board_deliver(self->board, views, drawn);
    kg_lazy_jpeg_hold(&drawn, NULL);
}

// Draws the frame that is shown for whoever asks, until a paced file is to go on.
static void dwell(const kg_stage *stage) {
    const page *self = stage->state;
    for (unsigned views; kg_board_await_order(self->board, self->due, stage->stop, &views);)
        draw(stage, views);
}

// At most one picture, however many browsers there are.
static kg_status show_frame(const kg_stage *stage) {
    const page *self = stage->state;
    unsigned followed = offered(self), views; // A paced file may pause, and be asked for any.
    if (!self->is_paced && !kg_board_is_watched(self->board, &followed))
        return KG_OK;
    kg_status status = kg_views_follow(self->painter, followed, stage);
    if (!status && kg_board_find_order(self->board, followed, &views))
        draw(stage, views);
    return status;
}

static kg_status process_page(kg_stage *stage) {
    page *self = stage->state;
    if (!self->painter && begin_frames(stage))
        return KG_FAILED;
    if (self->is_paced && self->shown) {
        self->due += fmin(stage->frame->time - self->shown->time, LONGEST_STEP);
        dwell(stage);
        if (*stage->stop)
            return KG_END;
    }
    if (kg_seconds() > self->due + MOST_LATE)
        self->due = kg_seconds();
    KG_HOLD(self->shown, stage->frame);
    kg_lazy_jpeg_hold(&self->thumbnail, NULL);
    const kg_tracked *tracked = stage->inputs[KG_DRAWN_OBJECTS].product;
    const kg_watched *watched = stage->inputs[KG_DRAWN_ZONES].product;
    kg_board_note_frame(self->board, stage->frame, &tracked->found, &watched->watch);
    return show_frame(stage);
}

// A paced file stays at its last frame, so that zones can still be drawn.
static kg_status finish_page(kg_stage *stage) {
    const page *self = stage->state;
    if (self->is_paced && *stage->stop)
        return KG_END; // That is how it ends, and no interruption.
    if (!self->is_paced || !self->shown)
        return KG_OK;
    kg_board_set_playback(self->board, KG_AT_END);
    dwell(stage);
    if (kg_board_playback(self->board) == KG_REPLAYING)
        kg_run_again(stage);
    return KG_OK;
}

static void summarise_page(const kg_stage *stage, char *text, size_t size) {
    const page *self = stage->state;
    snprintf(text, size, "%" PRId64 " picture%s drawn for the page", self->pictures,
             self->pictures == 1 ? "" : "s");
}

static void close_page(kg_stage *stage) {
    page *self = stage->state;
    if (self->board)
        kg_board_detach(self->board);
    kg_lazy_jpeg_hold(&self->thumbnail, NULL);
    kg_views_close(&self->painter);
}

const kg_stage_type kg_page_stage = {
    .name = "page",
    .help = "Serves a page with the picture, the counts and the events, for drawing zones on",
    .state_size = sizeof(page),
    .options = options,
    .flags = flags,
    .inputs = {KG_VIEW_INPUTS},
    .reads_events = true,
    .frameless = true,
    .can_idle = true,
    .plan = plan_page,
    .open = open_page,
    .event = note_event,
    .process = process_page,
    .finish = finish_page,
    .summarise = summarise_page,
    .close = close_page,
};
