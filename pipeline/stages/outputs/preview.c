#include "io/write/preview.h"
#include "pipeline/stages/analysis/source.h"

typedef struct {
    kg_preview *window;
} preview;

static const kg_option options[] = {{0}};

static const kg_flag flags[] = {
    {"preview", .from = "overlay", .help = "Show the annotated video in a window"}, {0}};

static kg_status plan(kg_stage *stage) {
    stage->inputs[0].wants |= KG_WANT_COLOUR;
    return KG_OK;
}

static kg_status open_preview(kg_stage *stage) {
    preview *self = stage->state;
    kg_video_info info =
        kg_video_info_of(stage->source, stage->inputs[0].width, stage->inputs[0].height);
    return kg_preview_open(&self->window, &info, stage->stop, stage->log);
}

static kg_status process(kg_stage *stage) {
    const preview *self = stage->state;
    return kg_preview_show(self->window, stage->inputs[0].product, stage->frame->time);
}

static void close_preview(kg_stage *stage) {
    kg_preview_close(&((preview *)stage->state)->window);
}

const kg_stage_type kg_preview_stage = {
    .name = "preview",
    .usual_name = "window",
    .help = "Shows pictures in a window",
    .state_size = sizeof(preview),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_picture_product}},
    .plan = plan,
    .open = open_preview,
    .process = process,
    .close = close_preview,
};
