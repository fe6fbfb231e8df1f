// Numbers come from the same functions as the records' do, so that the two cannot disagree.
#include "pipeline/api/results.h"

#include "pipeline/graph/event_kinds.h"
#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/points.h"
#include "pipeline/stages/analysis/unusual.h"
#include "pipeline/stages/analysis/zones.h"
#include "pipeline/stages/outputs/overlay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PREDICTION, MOTION, CAMERA, OBJECTS, OVERLAY, FRAME, POINTS, UNUSUAL };
enum {
    GIVEN_BY_DEFAULT =
        KG_GIVE_VECTORS | KG_GIVE_CAMERA | KG_GIVE_PREDICTION | KG_GIVE_OBJECTS | KG_GIVE_EVENTS,
    ALL_THAT_IS_GIVEN = 2 * KG_GIVE_MASK - 1,
};

kg_status kg_results_choose(kg_results *results, unsigned give, const kg_logger *log) {
    if (give & ~ALL_THAT_IS_GIVEN)
        return kg_fail(log, KG_INVALID, "'give' has a bit that this libkinegate does not know");
    results->give = give ? give : GIVEN_BY_DEFAULT;
    if (give & KG_GIVE_MASK)
        results->give |= KG_GIVE_OBJECTS;
    return KG_OK;
}

kg_status kg_results_begin(kg_results *results, const kg_logger *log) {
    if (!results->filling && (results->filling = kg_result_store_take(&results->store)))
        results->filling->result.unusual = NAN;
    return results->filling ? KG_OK : kg_out_of_memory(log);
}

static void ask_for(kg_input *input, bool needed) {
    input->needed = needed;
    input->unused = !needed;
}

static kg_status plan(kg_stage *stage) {
    unsigned give = ((kg_results *)stage->state)->give;
    kg_input *inputs = stage->inputs;
    unsigned of_prediction =
        1u << kg_event_index(&kg_surprise_event) | 1u << kg_event_index(&kg_unusual_event);
    stage->event_kinds = give & KG_GIVE_EVENTS ? kg_usual_event_kinds | of_prediction : 0;
    ask_for(&inputs[CAMERA], give & KG_GIVE_CAMERA);
    ask_for(&inputs[OBJECTS], give & KG_GIVE_OBJECTS);
    ask_for(&inputs[OVERLAY], give & KG_GIVE_OVERLAY);
    ask_for(&inputs[PREDICTION], give & (KG_GIVE_PREDICTION | KG_GIVE_PREDICTED_COLOUR));
    ask_for(&inputs[UNUSUAL], inputs[PREDICTION].needed);
    inputs[OBJECTS].wants = give & KG_GIVE_MASK ? KG_WANT_MASK : 0;
    inputs[PREDICTION].wants = give & KG_GIVE_PREDICTED_COLOUR ? KG_WANT_COLOUR : 0;
    inputs[MOTION].wants = (give & KG_GIVE_FLOW ? KG_WANT_FLOW : 0) |
                           (give & KG_GIVE_BACKWARD_FLOW ? KG_WANT_BACKWARD_FLOW : 0) |
                           (give & KG_GIVE_FLOW_CONFIDENCE ? KG_WANT_FLOW_CONFIDENCE : 0);
    return KG_OK;
}

// Room for all that a frame can give, so that a push need not allocate.
static kg_status open_results(kg_stage *stage) {
    enum {
        FLOATS_A_CELL = 8,
        BYTES_AN_OBJECT = 128,
        BYTES_AN_EVENT = 256,
        BYTES_A_POINT = 192,
        BYTES_BESIDES = 2048
    };
    kg_results *self = stage->state;
    size_t cells =
        (size_t)kg_divide_up(stage->width, KG_CELL) * kg_divide_up(stage->height, KG_CELL);
    const kg_shapes *points = stage->inputs[POINTS].type ? stage->inputs[POINTS].info : NULL;
    self->store.block_size =
        (points ? (size_t)points->count * BYTES_A_POINT : 0) +
        cells * FLOATS_A_CELL * sizeof(float) + BYTES_BESIDES +
        (self->give & KG_GIVE_OBJECTS ? KG_MOST_OBJECTS * BYTES_AN_OBJECT : 0) +
        (self->give & KG_GIVE_EVENTS ? KG_RESERVED_EVENTS * BYTES_AN_EVENT : 0);
    return kg_results_begin(self, stage->log);
}

static void set_member(kg_event *event, const kg_event_field *field, const kg_entry *entry) {
    void *member = (char *)event + field->member;
    if (entry->kind == KG_ENTRY_TEXT)
        *(const char **)member = entry->text;
    else if (entry->kind == KG_ENTRY_INTEGER)
        *(int64_t *)member = (int64_t)entry->number;
    else
        *(double *)member = entry->number;
}

// A box's group has x, y, width and height, in that order.
static void set_box(kg_event *event, const kg_entry *group) {
    double *members[] = {&event->x, &event->y, &event->width, &event->height};
    for (int i = 0; i < KG_COUNT(members); i++)
        *members[i] = group ? group[i + 1].number : NAN;
}

kg_status kg_results_add_event(kg_stage *stage, kg_counted *target, const kg_stage_event *emitted) {
    const kg_record *record = &emitted->record;
    bool has_json = ((kg_results *)stage->state)->give & KG_GIVE_JSON;
    char *json = has_json ? kg_record_json(record) : NULL;
    kg_event event = {.type = emitted->type->name,
                      .frame = emitted->frame,
                      .time = emitted->time,
                      .speed = NAN,
                      .duration = NAN,
                      .change = NAN,
                      .surprise = NAN,
                      .json = json,
                      .ground_x = NAN,
                      .ground_y = NAN,
                      .unusual = NAN};
    set_box(&event, record->failed ? NULL : kg_record_find(record, "box"));
    for (int i = 0; kg_record_continues(record, i); i = kg_record_next(record, i)) {
        const kg_event_field *field = kg_event_field_of(emitted->type, &record->entries[i]);
        if (field && field->member)
            set_member(&event, field, &record->entries[i]);
    }
    kg_counted_insert_event(target, target->result.event_count, &event);
    bool failed = record->failed || target->overflow.failed || (has_json && !json);
    free(json);
    return failed ? kg_out_of_memory(stage->log) : KG_OK;
}

static kg_status take_event(kg_stage *stage, const kg_stage_event *event) {
    kg_results *self = stage->state;
    kg_status status = kg_results_begin(self, stage->log);
    return status ? status : kg_results_add_event(stage, self->filling, event);
}

#define KEEP(counted, value) kg_counted_copy(counted, &(value), sizeof(value))

// Each cell's values side by side, as in a .npy file. A channel that is null gives NaN.
static float *interleave(kg_counted *counted, int cells, const float *const *channels, int count) {
    float *values = kg_counted_alloc(counted, sizeof(float) * cells * count);
    for (int channel = 0; values && channel < count; channel++)
        for (int i = 0; i < cells; i++)
            values[i * count + channel] = channels[channel] ? channels[channel][i] : NAN;
    return values;
}

static const kg_flow_result *flow_of(kg_counted *counted, const kg_flow *flow) {
    kg_flow_result result = {flow->vectors, flow->confidence};
    return flow->vectors ? KEEP(counted, result) : NULL;
}

static void take_motion(kg_results *self, const kg_motion_and_flow *product) {
    kg_counted *counted = self->filling;
    const kg_motion *motion = kg_reported_motion(product);
    const kg_field *field = &motion->field;
    int cells = field->columns * field->rows;
    kg_counted_borrow(counted, product);
    kg_vectors_result vectors = kg_motion_summary(motion);
    vectors.u = field->u;
    vectors.v = field->v;
    vectors.confidence = field->confidence;
    if (!kg_has_vectors(motion->transition))
        vectors.u = vectors.v = interleave(counted, cells, (const float *[]){NULL}, 1);
    vectors.cells =
        interleave(counted, cells, (const float *[]){vectors.u, vectors.v, vectors.confidence}, 3);
    kg_result *result = &counted->result;
    result->vectors = KEEP(counted, vectors);
    result->cut = product->motion.transition == KG_TRANSITION_CUT;
    result->duplicate = product->motion.transition == KG_TRANSITION_DUPLICATE;
    if (self->give & KG_GIVE_FLOW)
        result->flow = flow_of(counted, &product->forward);
    if (self->give & KG_GIVE_BACKWARD_FLOW)
        result->backward_flow = flow_of(counted, &product->backward);
}

static const uint8_t *rgb_of(kg_counted *counted, kg_scaler *scaler, const kg_picture *picture) {
    enum { OVERSHOOT = 64 }; // libswscale may write past the last row's end.
    int width = picture->planes[0].width, height = picture->planes[0].height;
    AVFrame from = {0}, to = {.linesize = {3 * width}};
    kg_av_view(&from, picture);
    kg_layout layout = {width, height, AV_PIX_FMT_RGB24, true, AVCOL_SPC_UNSPECIFIED};
    to.data[0] = kg_counted_alloc(counted, (size_t)3 * width * height + OVERSHOOT);
    counted->overflow.failed |= !to.data[0] || kg_scaler_prepare(scaler, &from, &layout) < 0 ||
                                kg_scale_into(scaler, &from, &to) < 0;
    return to.data[0];
}

// The product of that input starts with a kg_picture.
static kg_picture_result picture_of(kg_stage *stage, int input) {
    kg_results *self = stage->state;
    kg_picture picture = *(const kg_picture *)stage->inputs[input].product;
    kg_counted_borrow(self->filling, stage->inputs[input].product);
    picture.full_range = stage->source->full_range;
    picture.bt709 = stage->source->bt709;
    kg_picture_result result = {picture.planes[0].width, picture.planes[0].height,
                                .full_range = picture.full_range, .bt709 = picture.bt709};
    for (int i = 0; i < KG_COUNT(picture.planes); i++) {
        result.planes[i] = picture.planes[i].pixels;
        result.strides[i] = picture.planes[i].stride;
    }
    if (self->give & KG_GIVE_RGB && picture.planes[1].pixels)
        result.rgb = rgb_of(self->filling, &self->scalers[input], &picture);
    return result;
}

static const kg_picture_result *take_picture(kg_stage *stage, int input) {
    kg_picture_result picture = picture_of(stage, input);
    return KEEP(((kg_results *)stage->state)->filling, picture);
}

static const float *pairs_of(kg_counted *counted, const kg_prediction *prediction,
                             const float *first, const float *second) {
    const float *channels[] = {prediction->scored ? first : NULL,
                               prediction->scored ? second : NULL};
    return interleave(counted, prediction->columns * prediction->rows, channels, 2);
}

static void take_prediction(kg_stage *stage, kg_counted *counted) {
    const kg_prediction *made = stage->inputs[PREDICTION].product;
    kg_picture_result picture = picture_of(stage, PREDICTION);
    kg_prediction_result prediction = {
        .psnr = made->scored ? made->psnr : NAN,
        .psnr_repeat = made->scored ? made->psnr_repeat : NAN,
        .surprise = made->scored ? made->surprise : NAN,
        .cell_surprise = pairs_of(counted, made, made->cell_error, made->cell_surprise),
        .acceleration = pairs_of(counted, made, made->acceleration_u, made->acceleration_v),
        .rgb = picture.rgb};
    memcpy(prediction.planes, picture.planes, sizeof picture.planes);
    memcpy(prediction.strides, picture.strides, sizeof picture.strides);
    counted->result.prediction = KEEP(counted, prediction);
}

static void take_objects(kg_counted *counted, const kg_tracked *tracked) {
    int count = tracked->found.count;
    const kg_object_result **list = kg_counted_alloc(counted, count * sizeof(kg_object_result *));
    for (int i = 0; list && i < count; i++) {
        kg_object_result object =
            kg_object_result_of(&tracked->found.objects[i], tracked->info->units);
        list[i] = KEEP(counted, object);
    }
    counted->result.objects = list;
    counted->result.object_count = count;
}

static void take_mask(kg_counted *counted, const kg_tracked *tracked) {
    kg_counted_borrow(counted, tracked);
    counted->result.mask = tracked->mask.pixels;
    counted->result.mask_stride = tracked->mask.stride;
}

static void take_points(kg_counted *counted, const kg_points *points) {
    int count = points->named->count;
    const kg_point_result **list = kg_counted_alloc(counted, count * sizeof(kg_point_result *));
    for (int i = 0; list && i < count; i++) {
        const kg_sighting *seen = &points->sightings[i];
        const char *name = points->named->values[i].name;
        kg_point_result point = {kg_counted_copy(counted, name, strlen(name) + 1), seen->place.x,
                                 seen->place.y, seen->confidence, seen->visible};
        list[i] = KEEP(counted, point);
    }
    counted->result.points = list;
    counted->result.point_count = count;
}

static void take_json(kg_stage *stage, kg_counted *counted) {
    kg_record *record = &((kg_results *)stage->state)->record;
    const kg_input *inputs = stage->inputs;
    const kg_input *reporters[] = {&inputs[MOTION],
                                   &inputs[PREDICTION],
                                   &inputs[CAMERA],
                                   &inputs[OBJECTS],
                                   kg_input_of(stage, &kg_watch_product),
                                   &inputs[POINTS],
                                   &inputs[UNUSUAL]};
    record->count = 0;
    kg_record_moment(record, stage->frame->number, stage->frame->time);
    for (int i = 0; i < KG_COUNT(reporters); i++)
        if (reporters[i]->product && reporters[i]->type->record)
            reporters[i]->type->record(reporters[i]->product, record);
    for (int i = 0; i < KG_COUNT(reporters); i++)
        if (reporters[i]->product && reporters[i]->type->record_last)
            reporters[i]->type->record_last(reporters[i]->product, record);
    char *json = kg_record_json(record);
    counted->result.json = json ? kg_counted_copy(counted, json, strlen(json) + 1) : NULL;
    counted->overflow.failed |= !json;
    free(json);
}

static kg_status process(kg_stage *stage) {
    kg_results *self = stage->state;
    const kg_input *inputs = stage->inputs;
    if (kg_results_begin(self, stage->log))
        return KG_FAILED;
    kg_counted *counted = self->filling;
    kg_result *result = &counted->result;
    result->frame = stage->frame->number;
    result->time = stage->frame->time;
    result->width = stage->source->width;
    result->height = stage->source->height;
    take_motion(self, inputs[MOTION].product);
    if (inputs[CAMERA].product) {
        kg_camera_result camera = kg_camera_result_of(inputs[CAMERA].product);
        result->camera = KEEP(counted, camera);
    }
    if (inputs[PREDICTION].product)
        take_prediction(stage, counted);
    if (inputs[UNUSUAL].product)
        result->unusual = ((const kg_unusual *)inputs[UNUSUAL].product)->bits;
    if (inputs[OBJECTS].product)
        take_objects(counted, inputs[OBJECTS].product);
    if (inputs[OBJECTS].product && self->give & KG_GIVE_MASK)
        take_mask(counted, inputs[OBJECTS].product);
    if (inputs[POINTS].product)
        take_points(counted, inputs[POINTS].product);
    if (inputs[OVERLAY].product)
        result->overlay = take_picture(stage, OVERLAY);
    if (self->give & KG_GIVE_IMAGE)
        result->image = take_picture(stage, FRAME);
    if (self->give & KG_GIVE_JSON)
        take_json(stage, counted);
    return counted->overflow.failed ? kg_out_of_memory(stage->log) : KG_OK;
}

static void close_results(kg_stage *stage) {
    kg_results *self = stage->state;
    kg_counted_release(&self->filling);
    kg_result_store_close(&self->store);
    kg_record_free(&self->record);
    for (int i = 0; i < KG_COUNT(self->scalers); i++)
        kg_scaler_close(&self->scalers[i]);
}

const kg_stage_type kg_results_stage = {
    .name = "results",
    .inputs = {[PREDICTION] = {&kg_prediction_product, true},
               [MOTION] = {&kg_motion_product},
               [CAMERA] = {&kg_background_product, true},
               [OBJECTS] = {&kg_objects_product, true},
               [OVERLAY] = {&kg_overlay_product, true},
               [POINTS] = {&kg_points_product, true},
               [UNUSUAL] = {&kg_unusual_product, true},
               [FRAME] = {&kg_frame_product}},
    .reads_events = true,
    .plan = plan,
    .open = open_results,
    .event = take_event,
    .process = process,
    .close = close_results,
};
