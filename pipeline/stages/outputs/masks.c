// Writes each frame's objects, white on black, without loss.
#include "io/data/image.h"
#include "io/system/pattern.h"
#include "io/write/writer.h"
#include "pipeline/stages/analysis/objects.h"
#include "pipeline/stages/analysis/source.h"

#include <string.h>

typedef struct {
    const char *path;
    kg_writer *writer; // Null for numbered pictures.
    kg_plane chroma;
} masks;

static const kg_option options[] = {
    {KG_OPTION(masks, path, KG_TEXT), .required = true,
     .help = "Objects, white on black: a lossless .y4m or .mkv, or numbered .png files"},
    {0}};

static const kg_flag flags[] = {{.name = "masks", .value = "FILE", .option = "path"}, {0}};

static bool is_video(const char *path) {
    return kg_path_ends_with(path, ".y4m") || kg_path_ends_with(path, ".mkv");
}

static kg_status plan_masks(kg_stage *stage) {
    const masks *self = stage->state;
    bool is_numbered = kg_path_is_pattern(self->path) && kg_path_ends_with(self->path, ".png");
    if (kg_path_is_url(self->path) || !(is_numbered || is_video(self->path)))
        return kg_fail(stage->log, KG_INVALID,
                       "%s: masks go to a .y4m or .mkv file, or to numbered .png files such as "
                       "masks/%%06d.png",
                       self->path);
    (is_numbered ? kg_will_write_numbered : kg_will_write)(stage, self->path);
    stage->inputs[0].wants = KG_WANT_MASK;
    return KG_OK;
}

static kg_status open_masks(kg_stage *stage) {
    masks *self = stage->state;
    if (!is_video(self->path))
        return KG_OK;
    self->chroma = kg_plane_alloc(stage->arena, kg_divide_up(stage->width, 2),
                                  kg_divide_up(stage->height, 2), 0);
    for (int y = 0; !stage->arena->failed && y < self->chroma.height; y++)
        memset(kg_plane_row(&self->chroma, y), 128, self->chroma.width);
    kg_writer_settings settings = {self->path, .mute = true, .threads = stage->threads,
                                   .codec = kg_path_ends_with(self->path, ".mkv") ? "ffv1" : NULL,
                                   .stop = stage->stop};
    kg_video_info info = kg_video_info_of(stage->source, stage->width, stage->height);
    info.full_range = true;
    info.extras = NULL; // The input's colours and sound do not apply.
    return kg_writer_open(&self->writer, &settings, &info, stage->log);
}

static kg_status process_masks(kg_stage *stage) {
    const masks *self = stage->state;
    const kg_tracked *tracked = stage->inputs[0].product;
    if (self->writer) {
        kg_picture picture = {{tracked->mask, self->chroma, self->chroma}, .full_range = true};
        return kg_writer_write(self->writer, &picture,
                               &(kg_video_frame){.time = stage->frame->time});
    }
    char name[KG_PATH_SIZE];
    kg_status status = kg_numbered_name(stage, name, self->path, stage->frame->number);
    return status ? status : kg_png_write_grey(name, &tracked->mask, stage->log);
}

static kg_status finish_masks(kg_stage *stage) {
    return kg_writer_close(&((masks *)stage->state)->writer);
}

static void close_masks(kg_stage *stage) {
    finish_masks(stage);
}

const kg_stage_type kg_masks_stage = {
    .name = "masks",
    .help = "Writes each frame's objects, white on black",
    .state_size = sizeof(masks),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_objects_product}},
    .can_idle = true,
    .plan = plan_masks,
    .open = open_masks,
    .process = process_masks,
    .finish = finish_masks,
    .close = close_masks,
};
