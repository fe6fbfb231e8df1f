// Numbers are taken from the records that the data files are made of, so the two cannot disagree.
#include "pipeline/api/results.h"

#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/hgae.h"
#include "pipeline/stages/analysis/objects.h"

#include <math.h>
#include <string.h>

enum { PREDICTION, MOTION, CAMERA, OBJECTS };

// Where a record's entry goes in a struct. A name that ends in _ is followed by a unit.
typedef struct member {
    const char *name;
    kg_entry_kind kind;
    size_t offset;
    const struct member *inner; // For a group, whose members go to the same struct.
} member;

#define NUMBER(structure, name, field)                                                             \
    { name, KG_ENTRY_NUMBER, offsetof(structure, field), NULL }
#define SAME(structure, field, kind)                                                               \
    { #field, KG_ENTRY_##kind, offsetof(structure, field), NULL }
#define GROUP(name, ...)                                                                           \
    {                                                                                              \
        name, KG_ENTRY_GROUP, 0, (const member[]) {                                                \
            __VA_ARGS__, {                                                                         \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

static const member MEAN_MEMBERS[] = {GROUP("motion", NUMBER(kg_vectors_result, "u", mean_u),
                                            NUMBER(kg_vectors_result, "v", mean_v),
                                            SAME(kg_vectors_result, interval, NUMBER)),
                                      {0}};

static const member CAMERA_MEMBERS[] = {
    GROUP("motion", SAME(kg_camera_result, moving, NUMBER)),
    GROUP("camera", SAME(kg_camera_result, dx, NUMBER), SAME(kg_camera_result, dy, NUMBER),
          SAME(kg_camera_result, rotation, NUMBER), SAME(kg_camera_result, zoom, NUMBER),
          SAME(kg_camera_result, quality, NUMBER), SAME(kg_camera_result, lost, BOOL),
          NUMBER(kg_camera_result, "yaw_", yaw), NUMBER(kg_camera_result, "pitch_", pitch),
          NUMBER(kg_camera_result, "roll_", roll),
          GROUP("path", NUMBER(kg_camera_result, "dx", path_dx),
                NUMBER(kg_camera_result, "dy", path_dy),
                NUMBER(kg_camera_result, "rotation", path_rotation),
                NUMBER(kg_camera_result, "zoom", path_zoom))),
    {0}};

static const member PREDICTION_MEMBERS[] = {GROUP("prediction",
                                                  SAME(kg_prediction_result, psnr, NUMBER),
                                                  SAME(kg_prediction_result, psnr_repeat, NUMBER),
                                                  SAME(kg_prediction_result, surprise, NUMBER)),
                                            {0}};

static const member OBJECT_MEMBERS[] = {SAME(kg_object_result, id, INTEGER),
                                        SAME(kg_object_result, seen, BOOL),
                                        SAME(kg_object_result, x, NUMBER),
                                        SAME(kg_object_result, y, NUMBER),
                                        SAME(kg_object_result, width, NUMBER),
                                        SAME(kg_object_result, height, NUMBER),
                                        NUMBER(kg_object_result, "u_", u),
                                        NUMBER(kg_object_result, "v_", v),
                                        NUMBER(kg_object_result, "speed_", speed),
                                        NUMBER(kg_object_result, "direction_", direction),
                                        {0}};

static const member EVENT_MEMBERS[] = {
    SAME(kg_event, type, TEXT),       SAME(kg_event, frame, INTEGER),
    SAME(kg_event, time, NUMBER),     SAME(kg_event, zone, TEXT),
    SAME(kg_event, line, TEXT),       SAME(kg_event, object, INTEGER),
    SAME(kg_event, direction, TEXT),  NUMBER(kg_event, "speed_", speed),
    SAME(kg_event, duration, NUMBER), SAME(kg_event, change, NUMBER),
    SAME(kg_event, surprise, NUMBER), {0}};

// The index of the entry for `wanted` among the members that start at `first`, or the record's end.
static int find(const kg_record *record, int first, const member *wanted) {
    size_t size = strlen(wanted->name);
    size += wanted->name[size - 1] != '_';
    for (int i = first; kg_record_continues(record, i); i = kg_record_next(record, i))
        if (record->entries[i].kind == wanted->kind &&
            !strncmp(record->entries[i].name, wanted->name, size))
            return i;
    return record->count;
}

static void copy_members(void *target, const member *members, const kg_record *record, int first) {
    for (const member *each = members; each->name; each++) {
        int index = find(record, first, each);
        kg_entry entry = index < record->count ? record->entries[index] : (kg_entry){0};
        void *field = (char *)target + each->offset;
        if (each->kind == KG_ENTRY_GROUP)
            copy_members(target, each->inner, record, entry.number ? index + 1 : record->count);
        else if (each->kind == KG_ENTRY_NUMBER)
            *(double *)field = entry.name ? entry.number : NAN;
        else if (each->kind == KG_ENTRY_INTEGER)
            *(int64_t *)field = (int64_t)entry.number;
        else if (each->kind == KG_ENTRY_BOOL)
            *(bool *)field = entry.number != 0;
        else
            *(const char **)field = entry.text;
    }
}

static const kg_record *record_of(kg_stage *stage, int input) {
    kg_record *record = &((kg_results *)stage->state)->record;
    record->count = 0;
    stage->inputs[input].type->record(stage->inputs[input].product, record);
    return record;
}

static void ask_for(kg_input *input, bool needed) {
    input->needed = needed;
    input->unused = !needed;
}

static kg_status plan(kg_stage *stage) {
    unsigned give = ((kg_results *)stage->state)->give;
    stage->event_kinds = give & KG_GIVE_EVENTS ? ~0u : 0;
    ask_for(&stage->inputs[MOTION], true);
    ask_for(&stage->inputs[CAMERA], give & KG_GIVE_CAMERA);
    ask_for(&stage->inputs[OBJECTS], give & KG_GIVE_OBJECTS);
    ask_for(&stage->inputs[PREDICTION], give & (KG_GIVE_PREDICTION | KG_GIVE_PREDICTED_COLOUR));
    stage->inputs[PREDICTION].wants = give & KG_GIVE_PREDICTED_COLOUR ? KG_WANT_COLOUR : 0;
    return KG_OK;
}

static void grow_events(kg_stage *stage, int capacity) {
    kg_results *self = stage->state;
    kg_event **list = kg_arena_alloc(stage->arena, capacity, sizeof(kg_event *));
    kg_event *added = kg_arena_alloc(stage->arena, capacity - self->event_capacity, sizeof *added);
    if (stage->arena->failed)
        return;
    for (int i = 0; i < capacity; i++)
        list[i] = i < self->event_capacity ? self->events[i] : added++;
    self->events = list;
    self->event_capacity = capacity;
}

static kg_status open_results(kg_stage *stage) {
    enum { ENTRIES_AN_OBJECT = 16 };
    kg_results *self = stage->state;
    int cells = kg_divide_up(stage->width, KG_CELL) * kg_divide_up(stage->height, KG_CELL);
    float *unknown = kg_arena_floats(stage->arena, cells);
    for (int i = 0; unknown && i < cells; i++)
        unknown[i] = NAN;
    self->unknown = unknown;
    self->zeros = kg_arena_floats(stage->arena, cells);
    for (int i = 0; i < KG_MOST_OBJECTS; i++)
        self->object_list[i] = &self->objects[i];
    grow_events(stage, KG_RESERVED_EVENTS);
    for (int i = 0; i < KG_MOST_OBJECTS * ENTRIES_AN_OBJECT; i++) // Only to make the room.
        kg_record_end(&self->record);
    return self->record.failed ? kg_out_of_memory(stage->log) : KG_OK;
}

void kg_results_clear(kg_results *results) {
    results->result = (kg_result){.frame = results->result.frame,
                                  .time = results->result.time,
                                  .objects = results->object_list,
                                  .events = (const kg_event *const *)results->events};
}

static kg_status take_event(kg_stage *stage, const kg_stage_event *event) {
    kg_results *self = stage->state;
    if (self->result.event_count == self->event_capacity)
        grow_events(stage, 2 * self->event_capacity);
    if (stage->arena->failed || event->record.failed)
        return kg_out_of_memory(stage->log);
    self->result.events = (const kg_event *const *)self->events;
    copy_members(self->events[self->result.event_count++], EVENT_MEMBERS, &event->record, 0);
    return KG_OK;
}

static void take_vectors(kg_stage *stage) {
    kg_results *self = stage->state;
    const kg_motion *motion = stage->inputs[MOTION].product;
    const kg_field *field = &motion->field;
    bool known = kg_has_vectors(motion->transition);
    kg_hold(&self->held_motion, motion);
    self->vectors = (kg_vectors_result){.columns = field->columns,
                                        .rows = field->rows,
                                        .u = known ? field->u : self->unknown,
                                        .v = known ? field->v : self->unknown,
                                        .confidence = known ? field->confidence : self->zeros};
    copy_members(&self->vectors, MEAN_MEMBERS, record_of(stage, MOTION), 0);
    self->result.vectors = &self->vectors;
    self->result.cut = motion->transition == KG_TRANSITION_CUT;
    self->result.duplicate = motion->transition == KG_TRANSITION_DUPLICATE;
}

static void take_prediction(kg_stage *stage) {
    kg_results *self = stage->state;
    const kg_prediction *prediction = stage->inputs[PREDICTION].product;
    kg_hold(&self->held_prediction, prediction);
    for (int i = 0; i < KG_COUNT(prediction->picture.planes); i++) {
        self->prediction.planes[i] = prediction->picture.planes[i].pixels;
        self->prediction.strides[i] = prediction->picture.planes[i].stride;
    }
    copy_members(&self->prediction, PREDICTION_MEMBERS, record_of(stage, PREDICTION), 0);
    self->result.prediction = &self->prediction;
}

static void take_objects(kg_stage *stage) {
    kg_results *self = stage->state;
    const kg_record *list = record_of(stage, OBJECTS);
    for (int i = 1; kg_record_continues(list, i); i = kg_record_next(list, i))
        copy_members(&self->objects[self->result.object_count++], OBJECT_MEMBERS, list, i + 1);
}

static kg_status process(kg_stage *stage) {
    kg_results *self = stage->state;
    self->result.frame = stage->frame->number;
    self->result.time = stage->frame->time;
    take_vectors(stage);
    if (stage->inputs[CAMERA].product) {
        copy_members(&self->camera, CAMERA_MEMBERS, record_of(stage, CAMERA), 0);
        self->result.camera = &self->camera;
    }
    if (stage->inputs[PREDICTION].product)
        take_prediction(stage);
    if (stage->inputs[OBJECTS].product)
        take_objects(stage);
    return self->record.failed ? kg_out_of_memory(stage->log) : KG_OK;
}

static void close_results(kg_stage *stage) {
    kg_record_free(&((kg_results *)stage->state)->record);
}

const kg_stage_type kg_results_stage = {
    .name = "results",
    .inputs = {{&kg_prediction_product, true},
               {&kg_motion_product},
               {&kg_background_product, true},
               {&kg_objects_product, true}},
    .reads_events = true,
    .plan = plan,
    .open = open_results,
    .event = take_event,
    .process = process,
    .close = close_results,
};
