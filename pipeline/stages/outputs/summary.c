// One picture of a whole run: where things moved, over a timeline of motion, surprise and events.
#include "io/data/image.h"
#include "io/system/path.h"
#include "pipeline/draw/cells.h"
#include "pipeline/draw/legend.h"
#include "pipeline/draw/marks.h"
#include "pipeline/draw/timeline.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/zones.h"

#include <stdio.h>

enum { BACKGROUND, LEAST_WIDTH = 640 };

typedef struct {
    const char *path;

    kg_style style;
    kg_timeline *timeline;
    double *seconds; // That each cell has moved for.
    int columns, rows;
    const kg_frame *backdrop;
    float backdrop_contrast;
    const kg_watched *watched;
} summary;

static const kg_option options[] = {
    {KG_OPTION(summary, path, KG_TEXT), .required = true,
     .help = "A .png of the whole run: where things moved, and a timeline"},
    {0}};

static const kg_flag flags[] = {{.name = "summary", .value = "X.png", .option = "path"}, {0}};

static kg_status plan_summary(kg_stage *stage) {
    const summary *self = stage->state;
    if (!kg_path_ends_with(self->path, ".png"))
        return kg_fail(stage->log, KG_INVALID, "cannot write a summary to '%s': use .png",
                       self->path);
    stage->event_kinds = kg_usual_event_kinds | 1u << kg_event_index(&kg_surprise_event);
    kg_will_write(stage, self->path);
    return KG_OK;
}

static kg_status open_summary(kg_stage *stage) {
    summary *self = stage->state;
    self->columns = kg_divide_up(stage->width, KG_CELL);
    self->rows = kg_divide_up(stage->height, KG_CELL);
    self->seconds =
        kg_arena_alloc(stage->arena, (size_t)self->columns * self->rows, sizeof(double));
    self->timeline = kg_arena_alloc(stage->arena, 1, sizeof *self->timeline);
    if (!self->timeline || !kg_style_open(&self->style, kg_max(stage->width, LEAST_WIDTH),
                                          kg_max(stage->height, LEAST_WIDTH * 9 / 8)))
        return kg_out_of_memory(stage->log);
    self->timeline->start = stage->source->start;
    return KG_OK;
}

static kg_status note_event(kg_stage *stage, const kg_stage_event *event) {
    const summary *self = stage->state;
    kg_timeline_add_event(self->timeline, event->time, kg_event_index(event->type));
    return KG_OK;
}

// An early frame, unless a later one shows much more, as after a fade from black.
static void consider_backdrop(summary *self, const kg_frame *frame, const kg_field *field) {
    float contrast = 0;
    for (int i = 0; i < field->columns * field->rows; i += 7)
        contrast += field->contrast[i];
    if (self->backdrop && contrast <= 2 * self->backdrop_contrast)
        return;
    KG_HOLD(self->backdrop, frame);
    self->backdrop_contrast = contrast;
}

static kg_status process_summary(kg_stage *stage) {
    summary *self = stage->state;
    const kg_background *background = stage->inputs[BACKGROUND].product;
    const kg_prediction *prediction = kg_input_of(stage, &kg_prediction_product)->product;
    const kg_motion *motion = kg_input_of(stage, &kg_motion_product)->product;
    KG_HOLD(self->watched, kg_input_of(stage, &kg_watch_product)->product);
    consider_backdrop(self, stage->frame, &motion->field);
    if (background->transition == KG_TRANSITION_DUPLICATE)
        return KG_OK;
    for (int i = 0; i < self->columns * self->rows; i++)
        if (background->against.confidence[i] > 0 && !self->watched->info->ignored_cells[i])
            self->seconds[i] += background->interval;
    kg_timeline_add_frame(self->timeline, stage->frame->time, background->moving,
                          prediction->surprise);
    return KG_OK;
}

static void draw_map(kg_stage *stage, const kg_picture *picture) {
    const summary *self = stage->state;
    int cells = self->columns * self->rows;
    kg_tint tint = kg_tint_alloc(stage->arena, self->columns, self->rows, KG_CELL);
    float *seconds = kg_arena_floats(stage->arena, cells), longest = 0.5f;
    if (stage->arena->failed)
        return;
    for (int i = 0; i < cells; i++) {
        seconds[i] = (float)self->seconds[i];
        longest = kg_larger(longest, seconds[i]);
    }
    kg_draw_copy(picture, &self->backdrop->picture);
    kg_draw_grey(picture, 0.7f);
    kg_draw_levels(picture, &tint, seconds, longest, 0, 0.85f);
    kg_watch watch = self->watched->watch;
    for (int i = 0; i < watch.line_count; i++)
        watch.lines[i].since_last = INFINITY;
    kg_draw_watch(picture, &self->style, &watch);
    char text[KG_LABEL_SIZE];
    snprintf(text, sizeof text, "%.1f s", longest);
    kg_legend_levels(&(kg_legend){.picture = picture, .style = &self->style}, "time in motion", "0",
                     text);
}

static kg_status finish_summary(kg_stage *stage) {
    const summary *self = stage->state;
    if (!self->backdrop)
        return KG_OK;
    int width = kg_max(stage->width, LEAST_WIDTH), top = kg_round_up(stage->height, 2);
    int height = kg_timeline_height(self->timeline, &self->style);
    kg_picture sheet = kg_picture_alloc(stage->arena, width, top + height);
    if (stage->arena->failed)
        return kg_out_of_memory(stage->log);
    sheet.full_range = stage->source->full_range;
    sheet.bt709 = stage->source->bt709;
    kg_draw_clear(&sheet, KG_PANEL);
    kg_picture map = kg_picture_part(
        &sheet, (kg_rect){(width - stage->width) / 4 * 2, 0, stage->width, stage->height});
    kg_picture below = kg_picture_part(&sheet, (kg_rect){0, top, width, height});
    draw_map(stage, &map);
    kg_draw_timeline(&below, &self->style, self->timeline, kg_event_names, KG_SURPRISING);
    return kg_png_write_picture(self->path, &sheet, stage->log);
}

static void close_summary(kg_stage *stage) {
    summary *self = stage->state;
    kg_style_close(&self->style);
}

const kg_stage_type kg_summary_stage = {
    .name = "summary",
    .help = "Writes one picture of the run: where things moved, and a timeline",
    .state_size = sizeof(summary),
    .options = options,
    .flags = flags,
    .inputs = {[BACKGROUND] = {&kg_background_product}},
    .reads_events = true,
    .plan = plan_summary,
    .open = open_summary,
    .event = note_event,
    .process = process_summary,
    .finish = finish_summary,
    .close = close_summary,
};
