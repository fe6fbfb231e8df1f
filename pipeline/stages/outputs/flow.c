// Writes the dense flow from each frame to the next.
#include "io/data/arrays.h"
#include "io/system/path.h"
#include "io/system/pattern.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/patches.h"

enum { PATCHES, MOTION };

typedef struct {
    const char *path;
    bool has_previous;
    int64_t previous_number;
} flow;

static const kg_option options[] = {{KG_OPTION(flow, path, KG_TEXT), .required = true,
                                     .help = "Numbered .flo files, such as flow/%06d.flo"},
                                    {0}};

static const kg_flag flags[] = {{"flow", .value = "DIR/%06d.flo", .option = "path",
                                 .help = "Dense flow: file n is from frame n to the next"},
                                {0}};

static kg_status plan(kg_stage *stage) {
    const flow *self = stage->state;
    if (!kg_path_is_pattern(self->path) || !kg_path_ends_with(self->path, ".flo"))
        return kg_fail(stage->log, KG_INVALID,
                       "%s: dense flow needs numbered .flo files, such as flow/%%06d.flo",
                       self->path);
    kg_will_write_numbered(stage, self->path);
    stage->inputs[MOTION].wants = KG_WANT_FLOW;
    stage->history = 1; // For the frame past the end, which the last field leads to.
    return KG_OK;
}

static kg_status write_field(kg_stage *stage, int64_t number) {
    const flow *self = stage->state;
    const kg_motion_and_flow *measured = stage->inputs[MOTION].product;
    char name[KG_PATH_SIZE];
    if (kg_numbered_name(stage, name, self->path, number))
        return KG_FAILED;
    return kg_flo_write(name, measured->forward.vectors, stage->width, stage->height, stage->log);
}

static kg_status process(kg_stage *stage) {
    flow *self = stage->state;
    const kg_comparison *comparison = &stage->source->comparison;
    const kg_frame *frame = stage->frame;
    if (comparison->pairs || kg_has_reference(comparison))
        return frame->is_margin ? KG_OK : write_field(stage, frame->number - comparison->pairs);
    kg_status status = self->has_previous ? write_field(stage, self->previous_number) : KG_OK;
    self->has_previous = !stage->frame->is_margin;
    self->previous_number = stage->frame->number;
    return status;
}

const kg_stage_type kg_flow_stage = {
    .name = "flow",
    .help = "Writes a vector for every pixel, from each frame to the next",
    .state_size = sizeof(flow),
    .options = options,
    .flags = flags,
    // Pipelines name the patches in its `from`, though only the motion is read.
    .inputs = {[PATCHES] = {&kg_patches_product}, [MOTION] = {&kg_motion_product}},
    .plan = plan,
    .process = process,
};
