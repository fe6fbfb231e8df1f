// How the camera moved, and what moves against the background.
#include "pipeline/stages/analysis/camera.h"

#include "pipeline/analysis/background/captions.h"
#include "pipeline/analysis/background/election.h"
#include "pipeline/analysis/background/movers.h"
#include "pipeline/analysis/background/path.h"
#include "pipeline/analysis/regions.h"
#include "pipeline/stages/analysis/patches.h"

#include <string.h>

enum { FRAME, MOTION, PATCHES };
enum { KEY_PATCHES = 128, KEY_LEVELS = 3 };

// A path that has moved no part of the frame by this many pixels is at rest.
static const float LEAST_STEP = 0.1f;
// A scene with depth soon looks unlike any key frame, unless it moves fewer pixels a frame than
// this.
static const float SLOW_TRAVEL = 2;

typedef struct {
    bool fixed;
    float least_speed;

    bool anchors; // Without this, the paths are plain sums.
    kg_lens lens;
    kg_camera_fitter *fitter;
    kg_camera_fit fit;
    float parallax;
    kg_captions captions;
    kg_camera_path *watched;  // Passes over idle frames, so that `anchored` never depends on them.
    kg_camera_path *reported; // Null unless those are measured.
    kg_similarity registered; // The sum of the `anchored` steps given so far.
    const kg_frame *previous;
    const kg_patches *previous_patches;
} camera;

static const kg_option options[] = {
    {KG_OPTION(camera, fixed, KG_BOOL), .fallback = "false",
     .help = "The camera cannot move, so even a flow that fills the frame is no background"},
    {KG_OPTION(camera, least_speed, KG_FLOAT), .fallback = "0", .max = 1000,
     .help = "Pixels a frame below which a cell is still; 0 suits the frame's size"},
    {0}};

kg_camera_result kg_camera_result_of(const kg_background *background) {
    bool measured = kg_has_vectors(background->transition),
         known = measured && !background->fit.lost;
    bool has_angles = known && background->has_angles;
    kg_similarity move = known ? background->move : (kg_similarity){NAN, NAN, NAN, NAN};
    return (kg_camera_result){.dx = move.dx,
                              .dy = move.dy,
                              .rotation = move.rotation,
                              .zoom = move.zoom,
                              .path_dx = background->path.dx,
                              .path_dy = background->path.dy,
                              .path_rotation = background->path.rotation,
                              .path_zoom = background->path.zoom,
                              .yaw = has_angles ? background->yaw : NAN,
                              .pitch = has_angles ? background->pitch : NAN,
                              .roll = has_angles ? background->roll : NAN,
                              .quality = background->fit.quality,
                              .moving = background->moving,
                              .lost = measured && !known};
}

// Against a scene with depth, `against` holds only the part of a vector that no depth explains.
static float subject_speed(const kg_background *background) {
    const kg_field *field = &background->motion->field, *against = &background->against;
    const kg_lens *lens = background->lens;
    if (background->parallax < 1)
        return kg_region_measure(against, NULL, lens->aspect).speed;
    float sum = 0, weight = 1e-6f;
    for (int i = 0; i < field->columns * field->rows; i++) {
        if (against->confidence[i] == 0)
            continue;
        kg_point behind = kg_drift_at(background->fit.drift, lens,
                                      kg_cell_centre(i % field->columns, i / field->columns));
        sum += against->confidence[i] *
               kg_length((field->u[i] - behind.x) * lens->aspect, field->v[i] - behind.y);
        weight += against->confidence[i];
    }
    return sum / weight;
}

kg_mean_speeds kg_mean_speeds_of(const kg_background *background) {
    if (background->transition != KG_TRANSITION_MEASURED)
        return kg_has_vectors(background->transition) ? (kg_mean_speeds){0, 0}
                                                      : (kg_mean_speeds){NAN, NAN};
    const kg_field *field = &background->motion->field, *against = &background->against;
    float aspect = (float)background->units->pixel_aspect;
    kg_region_motion all = background->is_still ? kg_region_speed(against, field, NULL, aspect)
                                                : kg_region_measure(field, NULL, aspect);
    double a_pixel = kg_units_speed(background->units, 0, 1, background->interval);
    return (kg_mean_speeds){a_pixel * all.speed, a_pixel * subject_speed(background)};
}

static void record_speeds(const void *product, kg_record *record) {
    const kg_background *background = product;
    kg_mean_speeds speeds = kg_mean_speeds_of(background);
    kg_record_speed(record, background->speed_column, speeds.in_picture);
    kg_record_speed(record, background->subject_column, speeds.of_subject);
}

static void record_similarity(kg_record *record, kg_similarity move) {
    kg_record_number(record, "dx", move.dx);
    kg_record_number(record, "dy", move.dy);
    kg_record_precise(record, "rotation", move.rotation, 5);
    kg_record_precise(record, "zoom", move.zoom, 7);
}

static void record_background(const void *product, kg_record *record) {
    const kg_background *background = product;
    kg_camera_result result = kg_camera_result_of(background);
    kg_record_group(record, "motion", true);
    kg_record_number(record, "moving", result.moving);
    kg_record_end(record);
    kg_record_group(record, "camera", true);
    record_similarity(record, (kg_similarity){result.dx, result.dy, result.rotation, result.zoom});
    kg_record_number(record, "quality", result.quality);
    kg_record_bool(record, "lost", result.lost);
    if (background->has_angles) {
        kg_record_number(record, "yaw_deg_s", result.yaw);
        kg_record_number(record, "pitch_deg_s", result.pitch);
        kg_record_number(record, "roll_deg_s", result.roll);
    }
    kg_record_group(record, "path", true);
    record_similarity(record, background->path);
    kg_record_end(record);
    kg_record_end(record);
}

const kg_product_type kg_background_product = {.name = "camera motion",
                                               .size = sizeof(kg_background),
                                               .record = record_background,
                                               .record_last = record_speeds};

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
    self->captions =
        kg_captions_alloc(stage->arena, &self->lens, kg_divide_up(stage->width, KG_CELL),
                          kg_divide_up(stage->height, KG_CELL));
    kg_key_frame_settings key = {KEY_PATCHES,
                                 .levels = stage->inputs[PATCHES].type ? KEY_LEVELS : 1};
    self->watched = kg_camera_path_alloc(stage->arena, &self->lens, key, false);
    if (stage->measures_idle)
        self->reported = kg_camera_path_alloc(stage->arena, &self->lens, key, false);
    self->anchors = !(stage->wanted & ~stage->unwanted & KG_WANT_NO_PATH);
    self->registered = KG_NO_MOVE;
    if (self->least_speed == 0)
        self->least_speed = kg_least_speed(&self->lens);
    stage->info = &self->lens;
    return KG_OK;
}

static int cell_count(const kg_background *background) {
    return background->against.columns * background->against.rows;
}

static void make_background(kg_stage *stage, void *product) {
    kg_background *background = product;
    background->against = kg_field_alloc(stage->arena, stage->width, stage->height);
    background->fixed_to_frame = kg_arena_alloc(stage->arena, cell_count(background), sizeof(bool));
    background->lens = stage->info;
    background->units = &stage->source->units;
    background->speed_column = kg_units_column(background->units, "speed", stage->arena);
    background->subject_column = kg_units_column(background->units, "subject_speed", stage->arena);
}

static void clear_background(void *product) {
    KG_HOLD(((kg_background *)product)->motion, NULL);
}

// The luma, and its smaller levels if there are any.
static const kg_plane *levels_of(const kg_frame *frame, const kg_patches *patches) {
    return patches ? patches->pyramid.levels : frame->picture.planes;
}

static void follow_camera(camera *self, const kg_field *field, const kg_plane *now,
                          const kg_plane *before, kg_background *background) {
    kg_bounds picture = kg_within_bars(now);
    self->fit =
        kg_camera_fit_field(self->fitter, field, picture, self->captions.fixed, self->fit.drift);
    const kg_samples *voters = kg_camera_voters(self->fitter);
    kg_rigid_scene scene = kg_rigid_scene_fit(voters, self->fit, &self->lens);
    kg_find_movers(&background->against, field, now, before, &scene, self->least_speed);
    if (kg_drift_reach(self->fit.drift, &self->lens) > kg_least_speed(&self->lens))
        kg_captions_learn(&self->captions, field, &background->against, picture);
    kg_camera_step step = {before, now, field, self->fit.drift, picture, self->captions.fixed};
    bool can_anchor =
        self->anchors && !self->fit.lost &&
        (!scene.has_depth || kg_drift_reach(self->fit.drift, &self->lens) < SLOW_TRAVEL);
    kg_camera_path_add(self->watched, &step, can_anchor);
    if (self->reported)
        kg_camera_path_add(self->reported, &step, can_anchor);
    self->parallax = scene.parallax;
    background->slack = scene.slack;
}

static void measure(camera *self, const kg_field *field, const kg_plane *now,
                    kg_background *background) {
    const kg_plane *before = levels_of(self->previous, self->previous_patches);
    if (self->fixed) {
        self->fit = (kg_camera_fit){.quality = 1};
        kg_find_movers(&background->against, field, now, before, &(kg_rigid_scene){0},
                       self->least_speed);
    } else {
        follow_camera(self, field, now, before, background);
    }
    background->fit = self->fit;
    background->move = kg_drift_similarity(self->fit.drift, &self->lens);
}

static void restart_path(camera *self) {
    kg_camera_path_restart(self->watched);
    if (self->reported)
        kg_camera_path_restart(self->reported);
    self->registered = KG_NO_MOVE;
}

static void stand_still(camera *self, kg_background *background) {
    const kg_field *against = &background->against;
    size_t size = sizeof(float) * cell_count(background);
    memset(against->u, 0, size);
    memset(against->v, 0, size);
    memset(against->confidence, 0, size);
    if (!kg_has_vectors(background->transition)) {
        self->fit = (kg_camera_fit){0};
        self->parallax = 0;
        restart_path(self);
        kg_captions_forget(&self->captions);
    }
    background->fit = (kg_camera_fit){.quality = self->fit.quality, .lost = self->fit.lost};
    background->move = KG_NO_MOVE;
}

// What little the camera did in an idle frame is reported, but no later frame starts from it.
static void measure_idle(camera *self, const kg_field *field, const kg_plane *now,
                         kg_background *background) {
    self->fit.drift = (kg_drift){0};
    stand_still(self, background);
    if (!self->reported || self->fixed)
        return;
    kg_bounds picture = kg_within_bars(now);
    kg_camera_fit fit =
        kg_camera_fit_field(self->fitter, field, picture, self->captions.fixed, self->fit.drift);
    kg_camera_step step = {levels_of(self->previous, self->previous_patches),
                           now,
                           field,
                           fit.drift,
                           picture,
                           self->captions.fixed};
    kg_camera_path_add(self->reported, &step, self->anchors && !fit.lost);
    background->fit = fit;
    background->move = kg_drift_similarity(fit.drift, &self->lens);
}

static void report_movers(const camera *self, kg_background *background) {
    float *confidence = background->against.confidence;
    int cells = cell_count(background), moving = 0;
    memcpy(background->fixed_to_frame, self->captions.fixed, cells);
    for (int i = 0; i < cells; i++) {
        confidence[i] = background->fixed_to_frame[i] ? 0 : confidence[i];
        moving += confidence[i] > 0;
    }
    // In a dissolve or a wipe, one shot moves against the other. Passing headlights can look like a
    // dissolve, so a few movers before a still camera are believed.
    background->is_still =
        kg_drift_reach(self->fit.drift, &self->lens) < kg_least_speed(&self->lens);
    kg_edit edit = background->motion->edit;
    background->in_transition =
        edit.is_certain || (edit.in_progress && (!background->is_still || 10 * moving > cells));
    if (background->in_transition)
        memset(confidence, 0, sizeof(float) * cells);
    background->moving = background->in_transition ? 0 : (float)moving / (float)cells;
}

static void report_path(camera *self, kg_background *background) {
    const kg_lens *lens = &self->lens;
    kg_similarity path = kg_camera_path_total(self->watched);
    background->path = self->reported ? kg_camera_path_total(self->reported) : path;
    kg_similarity step =
        kg_similarity_then(kg_similarity_inverse(self->registered, lens), path, lens);
    background->anchored = kg_similarity_drift(step, lens);
    if (kg_drift_reach(background->anchored, lens) < LEAST_STEP)
        background->anchored = (kg_drift){0};
    else
        self->registered = path;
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
    const kg_plane *now = levels_of(stage->frame, stage->inputs[PATCHES].product);
    KG_HOLD(background->motion, motion);
    background->transition = motion->transition;
    background->slack = 0;
    background->interval = motion->interval;
    if (motion->transition != KG_TRANSITION_MEASURED || !self->previous)
        stand_still(self, background);
    else if (motion->is_idle)
        measure_idle(self, &motion->field, now, background);
    else
        measure(self, &motion->field, now, background);
    // Among large steps, a small one can pass for a repeat.
    if (motion->transition == KG_TRANSITION_DUPLICATE && self->reported)
        kg_camera_path_add(self->reported, &(kg_camera_step){.now = now}, false);
    if (stage->frame->is_margin)
        restart_path(self);
    report_movers(self, background);
    report_path(self, background);
    background->parallax = self->parallax;
    find_angles(self, &stage->source->units, background);
    KG_HOLD(self->previous, stage->frame);
    KG_HOLD(self->previous_patches, stage->inputs[PATCHES].product);
    return KG_OK;
}

const kg_stage_type kg_camera_stage = {
    .name = "camera",
    .help = "Shift, rotation and zoom of the background, and the cells that move against it",
    .state_size = sizeof(camera),
    .options = options,
    .inputs = {[FRAME] = {&kg_frame_product},
               [MOTION] = {&kg_motion_product},
               [PATCHES] = {&kg_patches_product, .optional = true}},
    .product = &kg_background_product,
    .can_idle = true,
    .plan = plan_camera,
    .open = open_camera,
    .make_product = make_background,
    .clear_product = clear_background,
    .process = process_camera,
};
