// How the camera moved, and what moves against the background.
#include "pipeline/stages/analysis/camera.h"

#include "pipeline/analysis/movers.h"

#include <string.h>

enum { FRAME, MOTION };

typedef struct {
    bool fixed;
    float least_speed;

    kg_lens lens;
    kg_camera_fitter *fitter;
    kg_camera_fit fit;
    kg_similarity path;
    const kg_frame *previous;
} camera;

static const kg_option options[] = {
    {KG_OPTION(camera, fixed, KG_BOOL), .fallback = "false",
     .help = "The camera cannot move, so even a flow that fills the frame is no background"},
    {KG_OPTION(camera, least_speed, KG_FLOAT), .fallback = "0", .max = 1000,
     .help = "Pixels a frame below which a cell is still; 0 suits the frame's size"},
    {0}};

static void record_similarity(kg_record *record, kg_similarity move, bool known) {
    kg_record_number(record, "dx", known ? move.dx : NAN);
    kg_record_number(record, "dy", known ? move.dy : NAN);
    kg_record_precise(record, "rotation", known ? move.rotation : NAN, 5);
    kg_record_precise(record, "zoom", known ? move.zoom : NAN, 7);
}

static void record_background(const void *product, kg_record *record) {
    const kg_background *background = product;
    bool measured = kg_has_vectors(background->transition),
         known = measured && !background->fit.lost;
    kg_record_group(record, "motion", true);
    kg_record_number(record, "moving", background->moving);
    kg_record_end(record);
    kg_record_group(record, "camera", true);
    record_similarity(record, background->move, known);
    kg_record_number(record, "quality", background->fit.quality);
    kg_record_bool(record, "lost", measured && !known);
    if (background->has_angles) {
        kg_record_number(record, "yaw_deg_s", known ? background->yaw : NAN);
        kg_record_number(record, "pitch_deg_s", known ? background->pitch : NAN);
        kg_record_number(record, "roll_deg_s", known ? background->roll : NAN);
    }
    kg_record_group(record, "path", true);
    record_similarity(record, background->path, true);
    kg_record_end(record);
    kg_record_end(record);
}

const kg_product_type kg_background_product = {
    .name = "camera motion", .size = sizeof(kg_background), .record = record_background};

static kg_status plan_camera(kg_stage *stage) {
    stage->history = 4; // Each fit starts from the one before.
    return KG_OK;
}

static kg_status open_camera(kg_stage *stage) {
    camera *self = stage->state;
    const kg_source_info *source = stage->source;
    self->lens =
        kg_lens_for(source->width, source->height, source->pixel_aspect, source->units.fov);
    self->fitter = kg_camera_fitter_alloc(stage->arena, &self->lens);
    self->path = KG_NO_MOVE;
    if (self->least_speed == 0)
        self->least_speed = kg_least_speed(&self->lens);
    stage->info = &self->lens;
    return KG_OK;
}

static void make_background(kg_stage *stage, void *product) {
    kg_background *background = product;
    background->against = kg_field_alloc(stage->arena, stage->width, stage->height);
}

static void measure(camera *self, const kg_field *field, const kg_frame *frame,
                    kg_background *background) {
    self->fit = self->fixed ? (kg_camera_fit){.quality = 1}
                            : kg_camera_fit_field(self->fitter, field, self->fit.drift);
    background->moving = kg_find_movers(&background->against, field, &frame->picture.planes[0],
                                        &self->previous->picture.planes[0], self->fit.drift,
                                        &self->lens, self->least_speed);
    background->fit = self->fit;
    background->move = kg_drift_similarity(self->fit.drift, &self->lens);
    self->path = kg_similarity_then(self->path, background->move, &self->lens);
}

static void stand_still(camera *self, kg_background *background) {
    const kg_field *against = &background->against;
    size_t size = sizeof(float) * against->columns * against->rows;
    memset(against->u, 0, size);
    memset(against->v, 0, size);
    memset(against->confidence, 0, size);
    if (!kg_has_vectors(background->transition)) {
        self->fit = (kg_camera_fit){0};
        self->path = KG_NO_MOVE;
    }
    background->moving = 0;
    background->fit = (kg_camera_fit){.quality = self->fit.quality, .lost = self->fit.lost};
    background->move = KG_NO_MOVE;
}

// The picture moves against the way that the camera turns.
static void find_angles(const camera *self, const kg_units *units, kg_background *background) {
    double seconds = background->interval * units->second,
           inverse_focal = sqrtf(self->lens.curvature);
    double degrees_a_second = 180 / M_PI / seconds;
    background->has_angles = units->fov > 0;
    background->yaw = -atan(background->fit.drift.shift_x * inverse_focal) * degrees_a_second;
    background->pitch = atan(background->fit.drift.shift_y * inverse_focal) * degrees_a_second;
    background->roll = -background->move.rotation / seconds;
}

static kg_status process_camera(kg_stage *stage) {
    camera *self = stage->state;
    const kg_motion *motion = stage->inputs[MOTION].product;
    kg_background *background = stage->product;
    background->transition = motion->transition;
    background->interval = motion->interval;
    if (motion->transition == KG_TRANSITION_MEASURED && self->previous)
        measure(self, &motion->field, stage->frame, background);
    else
        stand_still(self, background);
    if (stage->frame->is_margin)
        self->path = KG_NO_MOVE;
    background->path = self->path;
    find_angles(self, &stage->source->units, background);
    KG_HOLD(self->previous, stage->frame);
    return KG_OK;
}

const kg_stage_type kg_camera_stage = {
    .name = "camera",
    .help = "Shift, rotation and zoom of the background, and the cells that move against it",
    .state_size = sizeof(camera),
    .options = options,
    .inputs = {[FRAME] = {&kg_frame_product}, [MOTION] = {&kg_motion_product}},
    .product = &kg_background_product,
    .plan = plan_camera,
    .open = open_camera,
    .make_product = make_background,
    .process = process_camera,
};
