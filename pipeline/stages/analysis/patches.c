#include "pipeline/stages/analysis/patches.h"

#include "models/velocity/model.h"

typedef struct {
    const char *model;
    const kg_whitening *whitening;
    kg_velocity_model stand_in; // Loaded only if no velocity stage runs.
} patching;

static const kg_option options[] = {{KG_OPTION(patching, model, KG_TEXT), .retired = true}, {0}};

const kg_product_type kg_patches_product = {.name = "patches", .size = sizeof(kg_patches)};

void kg_patches_use_whitening(const kg_input *patches, const kg_whitening *whitening) {
    patching *self = *(patching *const *)patches->info;
    if (!self->whitening)
        self->whitening = whitening;
}

void kg_patches_show_whitened(const kg_patches *patches, const kg_plane *shown) {
    kg_draw_whitened(patches->whitening, patches->pyramid.levels, shown);
}

static kg_status plan(kg_stage *stage) {
    if (((const patching *)stage->state)->model)
        kg_log(stage->log, KG_LOG_WARNING,
               "%s.model is no longer used: the view 'whitened' shows the velocity stage's model",
               stage->name);
    return KG_OK;
}

static kg_status open_patches(kg_stage *stage) {
    stage->info = &stage->state;
    return KG_OK;
}

static kg_status start(kg_stage *stage) {
    patching *self = stage->state;
    if (self->whitening)
        return KG_OK;
    self->whitening = &self->stand_in.whitening;
    return kg_velocity_model_load(&self->stand_in, "builtin", stage->log);
}

static void make_product(kg_stage *stage, void *product) {
    ((kg_patches *)product)->pyramid = kg_pyramid_alloc(stage->arena, stage->width, stage->height);
}

static kg_status process(kg_stage *stage) {
    const kg_frame *frame = stage->inputs[0].product;
    kg_patches *patches = stage->product;
    patches->whitening = ((const patching *)stage->state)->whitening;
    kg_pyramid_build(&patches->pyramid, &frame->picture.planes[0], &stage->compute);
    return KG_OK;
}

static void close_patches(kg_stage *stage) {
    kg_velocity_model_free(&((patching *)stage->state)->stand_in);
}

const kg_stage_type kg_patches_stage = {
    .name = "patches",
    .help = "Gives the models their whitened patches of luma, at every scale",
    .state_size = sizeof(patching),
    .options = options,
    .inputs = {{&kg_frame_product}},
    .product = &kg_patches_product,
    .plan = plan,
    .open = open_patches,
    .start = start,
    .make_product = make_product,
    .process = process,
    .close = close_patches,
};
