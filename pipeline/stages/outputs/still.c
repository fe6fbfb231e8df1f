// Writes the first frame under a grid of coordinates, with any zones and lines.
#include "io/data/image.h"
#include "io/system/path.h"
#include "io/system/pattern.h"
#include "pipeline/draw/contrast.h"
#include "pipeline/draw/marks.h"
#include "pipeline/stages/analysis/source.h"
#include "pipeline/stages/analysis/zones.h"

enum { FRAME, OBJECTS, ZONES };

typedef struct {
    const char *path;
    bool grid;

    kg_style style;
    kg_picture picture;
} still;

static const kg_option options[] = {
    {KG_OPTION(still, path, KG_TEXT), .required = true, .help = "The .png to write"},
    {KG_OPTION(still, grid, KG_BOOL), .fallback = "true", .help = "Draw the coordinates"},
    {0}};

static bool is_png(const char *path) {
    return kg_path_ends_with(path, ".png") && !kg_path_is_pattern(path);
}

static const kg_flag flags[] = {{.name = "output",
                                 .letter = 'o',
                                 .value = "X.png",
                                 .option = "path",
                                 .help = "One frame with a grid of coordinates, for placing zones",
                                 .accepts = is_png},
                                {0}};

static kg_status plan_still(kg_stage *stage) {
    const still *self = stage->state;
    if (!kg_path_ends_with(self->path, ".png"))
        return kg_fail(stage->log, KG_INVALID, "cannot write a still to '%s': use .png",
                       self->path);
    kg_will_write(stage, self->path);
    return KG_OK;
}

static kg_status open_still(kg_stage *stage) {
    still *self = stage->state;
    self->picture = kg_picture_alloc(stage->arena, stage->width, stage->height);
    self->picture.full_range = stage->source->full_range;
    self->picture.bt709 = stage->source->bt709;
    bool has_fonts = kg_style_open(&self->style, stage->width, stage->height);
    return has_fonts ? KG_OK : kg_out_of_memory(stage->log);
}

static kg_status process_still(kg_stage *stage) {
    still *self = stage->state;
    const kg_watched *watched = stage->inputs[ZONES].product;
    const kg_objects_info *objects = stage->inputs[OBJECTS].info;
    kg_draw_copy(&self->picture, &stage->frame->picture);
    kg_shown_levels contrast = {0};
    if (kg_video_info_of(stage->source, 0, 0).images)
        kg_shown_levels_follow(&contrast, self->picture.planes);
    kg_draw_contrast(&self->picture, &contrast);
    if (self->grid)
        kg_draw_grid(&self->picture, &self->style);
    if (objects)
        kg_draw_ignored(&self->picture, &self->style, objects->ignored, objects->ignored_count);
    if (watched)
        kg_draw_watch(&self->picture, &self->style, &watched->watch);
    kg_status status = kg_png_write_picture(self->path, &self->picture, stage->log);
    return status ? status : KG_END;
}

static void close_still(kg_stage *stage) {
    still *self = stage->state;
    kg_style_close(&self->style);
}

const kg_stage_type kg_still_stage = {
    .name = "still",
    .help = "Writes the first frame with a grid of coordinates, and any zones and lines",
    .state_size = sizeof(still),
    .options = options,
    .flags = flags,
    .inputs = {[FRAME] = {&kg_frame_product},
               [OBJECTS] = {&kg_objects_product, true},
               [ZONES] = {&kg_watch_product, true}},
    .plan = plan_still,
    .open = open_still,
    .process = process_still,
    .close = close_still,
};
