// Writes the views without the footage, for an editor to lay over it.
#include "io/data/image.h"
#include "io/system/pattern.h"
#include "io/write/writer.h"
#include "pipeline/stages/analysis/source.h"
#include "pipeline/stages/outputs/overlay.h"

typedef struct {
    const char *path;
    kg_writer *writer; // Null for numbered pictures.
} layer;

static const kg_option options[] = {
    {KG_OPTION(layer, path, KG_TEXT), .required = true,
     .help = "The views alone, with transparency: a ProRes 4444 .mov, or numbered .png files"},
    {0}};

static const kg_flag flags[] = {{.name = "layer", .value = "FILE", .option = "path"}, {0}};

static bool is_numbered_png(const char *path) {
    return kg_path_is_pattern(path) && kg_path_ends_with(path, ".png") && !kg_path_is_url(path);
}

static kg_status plan_layer(kg_stage *stage) {
    const layer *self = stage->state;
    stage->inputs[0].wants = KG_WANT_LAYER;
    if (is_numbered_png(self->path))
        kg_will_write_numbered(stage, self->path);
    else if (kg_path_ends_with(self->path, ".mov") && !kg_path_is_url(self->path))
        kg_will_write(stage, self->path);
    else
        return kg_fail(stage->log, KG_INVALID,
                       "%s: a layer with transparency goes to a .mov file, or to numbered .png "
                       "files such as layer/%%06d.png",
                       self->path);
    return KG_OK;
}

static kg_status open_layer(kg_stage *stage) {
    layer *self = stage->state;
    if (is_numbered_png(self->path))
        return KG_OK;
    kg_writer_settings settings = {self->path,
                                   .mute = true,
                                   .codec = "prores_aw",
                                   .has_opacity = true,
                                   .threads = stage->threads,
                                   .stop = stage->stop};
    kg_video_info info =
        kg_video_info_of(stage->source, stage->inputs[0].width, stage->inputs[0].height);
    return kg_writer_open(&self->writer, &settings, &info, stage->log);
}

static kg_status process_layer(kg_stage *stage) {
    const layer *self = stage->state;
    const kg_overlay *overlay = stage->inputs[0].product;
    if (self->writer)
        return kg_writer_write(self->writer, &overlay->layer, kg_video_frame_of(stage->frame));
    char name[KG_PATH_SIZE];
    kg_status status = kg_numbered_name(stage, name, self->path, stage->frame->number);
    return status ? status : kg_png_write_picture(name, &overlay->layer, stage->log);
}

static kg_status finish_layer(kg_stage *stage) {
    return kg_writer_close(&((layer *)stage->state)->writer);
}

static void close_layer(kg_stage *stage) {
    finish_layer(stage);
}

const kg_stage_type kg_layer_stage = {
    .name = "layer",
    .help = "Writes the overlay's views alone, with transparency",
    .state_size = sizeof(layer),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_overlay_product}},
    .plan = plan_layer,
    .open = open_layer,
    .process = process_layer,
    .finish = finish_layer,
    .close = close_layer,
};
