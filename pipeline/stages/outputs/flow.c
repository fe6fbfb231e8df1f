// Writes the dense flow from each frame to the next.
#include "io/data/arrays.h"
#include "io/system/path.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/patches.h"

#include <math.h>

enum { PATCHES, MOTION };

typedef struct {
    const char *path;
    kg_velocity *velocity;
    float *field;
    const kg_patches *previous;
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
    stage->history = 1; // For the frame past the end, which the last field leads to.
    return KG_OK;
}

// The velocity stage looks back from each frame, and this one must look forwards, so it runs the
// same model with the same settings the other way.
static kg_status open_flow(kg_stage *stage) {
    flow *self = stage->state;
    const kg_velocity_setup *setup = stage->inputs[MOTION].info;
    self->velocity = kg_velocity_alloc(stage->arena, &setup->weights, &setup->settings,
                                       stage->width, stage->height, stage->compute);
    self->field = kg_arena_floats(stage->arena, 2 * (size_t)stage->width * stage->height);
    return KG_OK;
}

static void fill_field(const kg_stage *stage, float value) {
    const flow *self = stage->state;
    for (size_t i = 0; i < 2 * (size_t)stage->width * stage->height; i++)
        self->field[i] = value;
}

static kg_status write_field(kg_stage *stage, const kg_patches *patches, kg_transition transition) {
    flow *self = stage->state;
    if (transition == KG_TRANSITION_MEASURED) {
        kg_velocity_estimate(self->velocity, &self->previous->pyramid, &patches->pyramid);
        kg_velocity_dense(self->velocity, self->field);
    } else {
        fill_field(stage, transition == KG_TRANSITION_DUPLICATE ? 0 : NAN);
    }
    char name[KG_PATH_SIZE];
    if (!kg_path_numbered(name, self->path, self->previous_number))
        return kg_fail(stage->log, KG_FAILED, "%s: the name is too long", self->path);
    return kg_flo_write(name, self->field, stage->width, stage->height, stage->log);
}

static kg_status process(kg_stage *stage) {
    flow *self = stage->state;
    const kg_patches *patches = stage->inputs[PATCHES].product;
    const kg_motion *motion = stage->inputs[MOTION].product;
    kg_status status = self->previous ? write_field(stage, patches, motion->transition) : KG_OK;
    KG_HOLD(self->previous, stage->frame->is_margin ? NULL : patches);
    self->previous_number = stage->frame->number;
    return status;
}

const kg_stage_type kg_flow_stage = {
    .name = "flow",
    .help = "Writes a vector for every pixel, from each frame to the next",
    .state_size = sizeof(flow),
    .options = options,
    .flags = flags,
    .inputs = {[PATCHES] = {&kg_patches_product}, [MOTION] = {&kg_motion_product}},
    .plan = plan,
    .open = open_flow,
    .process = process,
};
