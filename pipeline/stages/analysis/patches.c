#include "pipeline/stages/analysis/patches.h"

#include "models/core/matrix.h"
#include "pipeline/stages/analysis/cfgrbm.h"

#include <math.h>
#include <string.h>

enum { CELLS_AT_ONCE = 32 };

// Grey levels to a standard deviation, and the whitened variance below which a cell fades.
static const float SHOWN_CONTRAST = 48, FAINT = 0.05f;

typedef struct {
    const char *model;
    kg_velocity_model weights;
} patching;

static const kg_option options[] = {
    {KG_OPTION(patching, model, KG_TEXT), .fallback = "builtin",
     .help = "The cfgRBM whose whitening the view 'whitened' shows"},
    {0}};

const kg_product_type kg_patches_product = {.name = "patches", .size = sizeof(kg_patches)};

static void show_cell(const float *values, const kg_plane *shown, int left, int top) {
    float variance = cblas_sdot(KG_PATCH_AREA, values, 1, values, 1) / KG_PATCH_AREA;
    float scale = SHOWN_CONTRAST / sqrtf(variance + FAINT);
    uint8_t greys[KG_PATCH_AREA];
    for (int i = 0; i < KG_PATCH_AREA; i++)
        greys[i] = (uint8_t)kg_clampf(128.5f + scale * values[i], 16, 235);
    // A plane's rows are padded to whole patches.
    for (int y = 0; y < kg_min(KG_PATCH, shown->height - top); y++)
        memcpy(kg_plane_row(shown, top + y) + left, greys + y * KG_PATCH, KG_PATCH);
}

void kg_patches_show_whitened(const kg_patches *patches, const kg_plane *shown) {
    float in_place[KG_PATCH_AREA * KG_PATCH_AREA];
    float cells[CELLS_AT_ONCE][KG_PATCH_AREA], whitened[CELLS_AT_ONCE][KG_PATCH_AREA];
    kg_whitening_in_place(patches->whitening, in_place);
    for (int top = 0; top < shown->height; top += KG_PATCH)
        for (int left = 0; left < shown->width; left += CELLS_AT_ONCE * KG_PATCH) {
            int count = kg_min(CELLS_AT_ONCE, kg_divide_up(shown->width - left, KG_PATCH));
            for (int i = 0; i < count; i++)
                kg_pyramid_patch(patches->pyramid.levels, (left + i * KG_PATCH) * KG_SUBPIXELS,
                                 top * KG_SUBPIXELS, patches->cpu, cells[i]);
            kg_multiply(whitened[0], 0, cells[0], in_place, count, KG_PATCH_AREA, KG_PATCH_AREA);
            for (int i = 0; i < count; i++)
                show_cell(whitened[i], shown, left + i * KG_PATCH, top);
        }
}

static kg_status plan(kg_stage *stage) {
    kg_will_read_model(stage, ((const patching *)stage->state)->model);
    return KG_OK;
}

static kg_status open_patches(kg_stage *stage) {
    patching *self = stage->state;
    return kg_velocity_model_load(&self->weights, self->model, stage->log);
}

static void make_product(kg_stage *stage, void *product) {
    const patching *self = stage->state;
    *(kg_patches *)product =
        (kg_patches){kg_pyramid_alloc(stage->arena, stage->width, stage->height),
                     &self->weights.whitening, stage->compute.cpu};
}

static kg_status process(kg_stage *stage) {
    const kg_frame *frame = stage->inputs[0].product;
    kg_patches *patches = stage->product;
    kg_pyramid_build(&patches->pyramid, &frame->picture.planes[0], &stage->compute);
    return KG_OK;
}

static void close_patches(kg_stage *stage) {
    kg_velocity_model_free(&((patching *)stage->state)->weights);
}

const kg_stage_type kg_patches_stage = {
    .name = "patches",
    .help = "Builds the luma pyramid from which the models take their whitened patches",
    .state_size = sizeof(patching),
    .options = options,
    .inputs = {{&kg_frame_product}},
    .product = &kg_patches_product,
    .plan = plan,
    .open = open_patches,
    .make_product = make_product,
    .process = process,
    .close = close_patches,
};
