#include "pipeline/stages/analysis/hgae.h"

#include "models/prediction/predictor.h"
#include "pipeline/analysis/sequence_file.h"
#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/patches.h"

#include <stdio.h>

enum { PATCHES, MOTION };

// The least step in grey level that is a surprise by itself, as it is in a plain, quiet scene.
static const float STARTLING_LIGHT = 5;
// Damage to part of a frame shifts the light too, but by less than this share of the RMS error.
static const float LIGHTS_SHARE = 0.7f;

typedef struct {
    const char *model;
    int horizon;

    kg_predictor_model weights;
    kg_video_sequence_model sequence;
    int reported_units;
    kg_predictor *predictor;
    bool surprised;
    double psnr_sum, repeat_sum;
    int64_t scored;
} hgae;

static const kg_option options[] = {
    {KG_OPTION(hgae, model, KG_TEXT), .fallback = "builtin",
     .help = "An hgae or sequence model from train or adapt, or builtin"},
    {KG_OPTION(hgae, horizon, KG_INT), .fallback = "1", .min = 1, .max = KG_LONGEST_HORIZON,
     .help = "Predict each frame from those at least this many before it"},
    {0}};

static const kg_flag flags[] = {{.name = "horizon", .value = "K", .option = "horizon"},
                                {.name = "predictor", .value = "MODEL", .option = "model"},
                                {0}};

static void record(const void *product, kg_record *fields) {
    const kg_prediction *prediction = product;
    kg_record_group(fields, "prediction", prediction->scored);
    kg_record_number(fields, "psnr", prediction->psnr);
    kg_record_number(fields, "psnr_repeat", prediction->psnr_repeat);
    kg_record_number(fields, "surprise", prediction->surprise);
    kg_record_end(fields);
}

const kg_product_type kg_prediction_product = {.name = "prediction",
                                               .size = sizeof(kg_prediction),
                                               .extends = &kg_picture_product,
                                               .record = record};

const kg_event_type kg_surprise_event = {"surprise", {KG_EVENT_MEMBER(surprise)}};

static kg_status plan(kg_stage *stage) {
    const hgae *self = stage->state;
    kg_will_read_model(stage, self->model);
    stage->history = self->horizon + 11; // What its observer remembers has faded by then.
    return KG_OK;
}

static kg_status load_model(kg_stage *stage, kg_predictor_settings *settings) {
    hgae *self = stage->state;
    kg_model_file *file = NULL;
    const char *name =
        strcmp(self->model, "builtin") == 0 ? "builtin:" KG_PREDICTOR_KIND : self->model;
    kg_status status = kg_model_file_open(&file, name, NULL, stage->log);
    if (!status && strcmp(kg_model_file_kind(file), KG_SEQUENCE_KIND) == 0) {
        settings->sequence = &self->sequence;
        status = kg_sequence_file_read(&self->sequence, file, stage->arena, stage->log);
    } else if (!status) {
        settings->model = &self->weights;
        status = kg_predictor_model_read(&self->weights, file, stage->arena, stage->log);
    }
    kg_model_file_close(&file);
    return status;
}

static kg_status open_hgae(kg_stage *stage) {
    hgae *self = stage->state;
    kg_predictor_settings settings = {.width = stage->width,
                                      .height = stage->height,
                                      .horizon = self->horizon,
                                      .colour = stage->wanted & KG_WANT_COLOUR,
                                      .only_errors =
                                          stage->wanted & ~stage->unwanted & KG_WANT_ONLY_ERRORS,
                                      .compute = stage->compute};
    kg_status status = load_model(stage, &settings);
    if (status != KG_OK)
        return status;
    self->predictor = kg_predictor_alloc(stage->arena, &settings);
    self->reported_units = stage->wanted & KG_WANT_MAPPINGS ? self->weights.sizes.units : 0;
    stage->info = &self->reported_units;
    return KG_OK;
}

static void make_product(kg_stage *stage, void *product) {
    const hgae *self = stage->state;
    kg_prediction *prediction = product;
    *prediction =
        kg_prediction_alloc(stage->arena, stage->width, stage->height, self->reported_units);
    if (stage->wanted & KG_WANT_COLOUR)
        prediction->picture = kg_picture_alloc(stage->arena, stage->width, stage->height);
    else
        prediction->picture.planes[0] =
            kg_plane_alloc(stage->arena, stage->width, stage->height, 0);
}

// That is for the lighting stage to report.
static bool is_change_of_light(const kg_motion *motion, const kg_prediction *prediction) {
    float error = 255 * powf(10, -prediction->psnr / 20);
    return fabsf(motion->light) >= kg_larger(STARTLING_LIGHT, LIGHTS_SHARE * error);
}

static kg_status process(kg_stage *stage) {
    hgae *self = stage->state;
    kg_prediction *prediction = stage->product;
    const kg_patches *patches = stage->inputs[PATCHES].product;
    const kg_motion *motion = stage->inputs[MOTION].product;
    kg_picture frame = stage->frame->picture;
    frame.planes[0] = patches->pyramid.levels[0];
    kg_predictor_push(self->predictor, &frame, motion, stage->frame->time, prediction);
    if (!stage->frame->is_margin) {
        self->scored += prediction->scored;
        self->psnr_sum += prediction->psnr;
        self->repeat_sum += prediction->psnr_repeat;
    }
    bool surprised = prediction->surprise >= KG_SURPRISING;
    if (surprised && !self->surprised && !is_change_of_light(motion, prediction))
        kg_record_number(kg_emit(stage, &kg_surprise_event), "surprise", prediction->surprise);
    self->surprised = surprised;
    return KG_OK;
}

static void summarise(const kg_stage *stage, char *text, size_t size) {
    const hgae *self = stage->state;
    if (self->scored)
        snprintf(text, size, "prediction %.1f dB (repeating %.1f)",
                 self->psnr_sum / (double)self->scored, self->repeat_sum / (double)self->scored);
}

const kg_stage_type kg_hgae_stage = {
    .name = "hgae",
    .usual_name = "next",
    .help = "Predicts each frame from earlier ones, and scores the surprise",
    .state_size = sizeof(hgae),
    .options = options,
    .flags = flags,
    .inputs = {[PATCHES] = {&kg_patches_product}, [MOTION] = {&kg_motion_product}},
    .product = &kg_prediction_product,
    .events = {&kg_surprise_event},
    .events_on_request = true,
    .plan = plan,
    .open = open_hgae,
    .make_product = make_product,
    .process = process,
    .summarise = summarise};
