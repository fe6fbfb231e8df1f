// Watches polygons and lines, and raises motion_start, motion_end and cross.
#include "pipeline/stages/analysis/zones.h"

#include "pipeline/analysis/passage.h"
#include "pipeline/analysis/places.h"

#include <stdio.h>

enum { MOTION, BACKGROUND, OBJECTS };

typedef struct {
    int serial;
    double since;
} visitor;

// A zone, or the whole frame if there are none.
typedef struct {
    kg_polygon polygon;
    bool *cells;
    int cell_count;
    kg_passage passage;
    kg_box last_box;                   // Of what moved in it last.
    visitor visitors[KG_MOST_OBJECTS]; // By the objects' slots.
} area;

typedef struct {
    kg_shapes zones, lines;
    double hold, min_size, max_size, min_speed, max_speed, min_duration;
    unsigned directions;

    kg_watch watch;
    area *areas;
    int area_count;
    kg_tripwire *wires;
    float least_speed, *moving_confidence;
} watcher;

static const kg_option options[] = {
    {KG_OPTION(watcher, zones, KG_SHAPES), .help = "Polygons to watch; with none, the whole frame"},
    {KG_OPTION(watcher, lines, KG_SHAPES), .help = "Lines to count the crossings of"},
    {KG_OPTION(watcher, hold, KG_TIME), .fallback = "1", .max = 3600,
     .help = "Seconds without motion that end a passage"},
    {KG_OPTION(watcher, min_size, KG_DOUBLE), .fallback = "0", .max = 1e12,
     .help = "Only objects whose longer side is at least this, in pixels or the real unit"},
    {KG_OPTION(watcher, max_size, KG_DOUBLE), .fallback = "0", .max = 1e12,
     .help = "And at most this; 0 is any"},
    {KG_OPTION(watcher, min_speed, KG_DOUBLE), .fallback = "0", .max = 1e12,
     .help = "Only objects at least this fast, in the unit of their speeds"},
    {KG_OPTION(watcher, max_speed, KG_DOUBLE), .fallback = "0", .max = 1e12,
     .help = "And at most this; 0 is any"},
    {KG_OPTION(watcher, directions, KG_CHOICES), .fallback = "right,down,left,up",
     .choices = kg_heading_names, .help = "Only objects that go, or cross, these ways"},
    {KG_OPTION(watcher, min_duration, KG_TIME), .fallback = "0", .max = 86400,
     .help = "Only objects that have been followed for this many seconds"},
    {0}};

static const kg_flag flags[] = {
    {.name = "zone", .value = "NAME=X,Y,X,Y,...", .option = "zones", .help = "A polygon to watch"},
    {.name = "line",
     .value = "NAME=X1,Y1,X2,Y2",
     .option = "lines",
     .help = "A line to count the crossings of"},
    {0}};

static void record_zone(const kg_watched *watched, const kg_zone_state *zone, kg_record *record) {
    const kg_objects_info *info = watched->info;
    const kg_units *units = info->units;

    double interval = zone->all.weight > 0.01f ? watched->interval : NAN;
    // Cells are taken to lie on the ground, so those of a tall thing would seem too fast.
    double speed = units->ground.count && !isnan(zone->objects_speed)
                       ? zone->objects_speed
                       : kg_travel_speed(units, zone->lengths.speed, watched->interval);
    kg_record_group(record, zone->name, true);
    kg_record_speed(record, info->u_column, kg_travel_speed(units, zone->lengths.mean.x, interval));
    kg_record_speed(record, info->v_column, kg_travel_speed(units, zone->lengths.mean.y, interval));
    kg_record_speed(record, info->speed_column, speed);
    kg_record_precise(record, "direction_deg",
                      kg_units_direction(units, zone->movers.mean.x, zone->movers.mean.y), 1);
    kg_record_number(record, "moving", zone->moving);
    kg_record_integer(record, "objects", zone->objects);
    kg_record_bool(record, "active", zone->active);
    kg_record_end(record);
}

static void record_watch(const void *product, kg_record *record) {
    const kg_watched *watched = product;
    const kg_watch *watch = &watched->watch;
    for (int i = 0; i < watch->zone_count; i++) {
        kg_record_group(record, "zones", true);
        record_zone(watched, &watch->zones[i], record);
        kg_record_end(record);
    }
    for (int i = 0; i < watch->line_count; i++) {
        const kg_line_state *line = &watch->lines[i];
        kg_record_group(record, "lines", true);
        kg_record_group(record, line->name, true);
        for (int way = 0; way < 2; way++)
            kg_record_integer(record, kg_heading_names[line->forwards + 2 * way],
                              line->counts[way]);
        kg_record_end(record);
        kg_record_end(record);
    }
}

static void record_dwell(const void *product, kg_record *record) {
    const kg_watch *watch = &((const kg_watched *)product)->watch;
    for (int i = 0; i < watch->zone_count; i++) {
        kg_record_group(record, "zones", true);
        kg_record_group(record, watch->zones[i].name, true);
        kg_record_number(record, "dwell", watch->zones[i].dwell);
        kg_record_end(record);
        kg_record_end(record);
    }
}

const kg_product_type kg_watch_product = {.name = "zones",
                                          .size = sizeof(kg_watched),
                                          .record = record_watch,
                                          .record_last = record_dwell};

static kg_status plan_lines(kg_stage *stage) {
    watcher *self = stage->state;
    for (int i = 0; i < self->lines.count; i++) {
        kg_polygon ends;
        if (kg_read_line(stage, &self->lines.values[i], &ends))
            return KG_INVALID;
        kg_tripwire *wire = &self->wires[i];
        wire->from = ends.corners[0];
        wire->to = ends.corners[1];
        self->watch.lines[self->watch.line_count++] =
            (kg_line_state){self->lines.values[i].name, wire->from, wire->to,
                            kg_tripwire_forwards(wire), .since_last = INFINITY};
    }
    return KG_OK;
}

static kg_status plan_zones(kg_stage *stage) {
    watcher *self = stage->state;
    if (self->zones.count > KG_MOST_ZONES || self->lines.count > KG_MOST_LINES)
        return kg_fail(stage->log, KG_INVALID, "stage '%s' can watch %d zones and %d lines at most",
                       stage->name, KG_MOST_ZONES, KG_MOST_LINES);
    if ((self->max_size > 0 && self->max_size < self->min_size) ||
        (self->max_speed > 0 && self->max_speed < self->min_speed))
        return kg_fail(stage->log, KG_INVALID, "stage '%s' has a maximum below its minimum",
                       stage->name);
    self->area_count = kg_max(self->zones.count, 1);
    self->areas = kg_arena_alloc(stage->arena, self->area_count, sizeof *self->areas);
    self->wires = kg_arena_alloc(stage->arena, self->lines.count, sizeof *self->wires);
    if (stage->arena->failed)
        return kg_out_of_memory(stage->log);
    for (int i = 0; i < self->zones.count; i++) {
        if (kg_read_polygon(stage, "zone", &self->zones.values[i], &self->areas[i].polygon))
            return KG_INVALID;
        self->watch.zones[self->watch.zone_count++] =
            (kg_zone_state){.name = self->zones.values[i].name, .polygon = &self->areas[i].polygon};
    }
    return plan_lines(stage);
}

static kg_status open_zones(kg_stage *stage) {
    watcher *self = stage->state;
    const kg_objects_info *info = stage->inputs[OBJECTS].info;
    int columns = kg_divide_up(stage->width, KG_CELL), rows = kg_divide_up(stage->height, KG_CELL);
    self->least_speed = kg_least_speed(stage->inputs[BACKGROUND].info);
    self->moving_confidence = kg_arena_floats(stage->arena, (size_t)columns * rows);
    for (int i = 0; i < self->watch.zone_count; i++) {
        area *zone = &self->areas[i];
        if (kg_check_in_frame(stage, "zone", self->watch.zones[i].name, &zone->polygon))
            return KG_INVALID;
        if (!(zone->cells = kg_arena_alloc(stage->arena, (size_t)columns * rows, sizeof(bool))))
            return kg_out_of_memory(stage->log);
        kg_mark_cells(zone->cells, columns, rows, &zone->polygon);
        for (int cell = 0; cell < columns * rows; cell++) {
            zone->cells[cell] &= !info->ignored_cells[cell];
            zone->cell_count += zone->cells[cell];
        }
    }
    for (int i = 0; i < self->watch.line_count; i++) {
        const kg_line_state *line = &self->watch.lines[i];
        if (kg_check_in_frame(stage, "line", line->name, &(kg_polygon){2, {line->from, line->to}}))
            return KG_INVALID;
    }
    return KG_OK;
}

// What is unknown passes only where there is no limit.
static bool in_range(double value, double least, double most) {
    return (least == 0 || value >= least) && (most == 0 || value <= most);
}

static bool passes_filters(const watcher *self, const kg_units *units, const kg_object *object,
                           kg_heading heading) {
    return object->age >= self->min_duration && (self->directions >> heading & 1) &&
           in_range(kg_object_size(object, units), self->min_size, self->max_size) &&
           in_range(kg_object_speed(object, units), self->min_speed, self->max_speed);
}

// A good part of the object is in the zone, or it covers a good part of the zone.
static bool is_in(const area *zone, const kg_field *grid, const kg_object *object) {
    if (!zone->cells)
        return true;
    float shared = (float)kg_count_marked(zone->cells, grid->columns, grid->rows, object->box);
    float own = kg_box_area(object->box) / (KG_CELL * KG_CELL);
    return shared > 0 && shared >= 0.3f * kg_smaller(own, (float)zone->cell_count);
}

#define OBJECT_FIELDS                                                                              \
    KG_EVENT_MEMBER(object), KG_EVENT_MEMBER(direction), {"speed_", offsetof(kg_event, speed)},    \
        {.name = "box"}, KG_EVENT_MEMBER(ground_x), KG_EVENT_MEMBER(ground_y)
const kg_event_type kg_motion_start_event = {"motion_start",
                                             {KG_EVENT_MEMBER(zone), OBJECT_FIELDS}};
const kg_event_type kg_motion_end_event = {
    "motion_end", {KG_EVENT_MEMBER(zone), KG_EVENT_MEMBER(duration), {.name = "box"}}};
const kg_event_type kg_cross_event = {"cross", {KG_EVENT_MEMBER(line), OBJECT_FIELDS}};

static void describe_object(kg_stage *stage, kg_record *event, const kg_object *object,
                            kg_heading heading) {
    const kg_objects_info *info = stage->inputs[OBJECTS].info;
    kg_record_integer(event, "object", object->id);
    kg_record_text(event, "direction", kg_heading_names[heading]);
    kg_record_speed(event, info->speed_column, kg_object_speed(object, info->units));
    kg_record_box(event, object->box);
    kg_record_footing(event, object, info->units);
}

static void end_passage(kg_stage *stage, int index) {
    watcher *self = stage->state;
    const area *zone = &self->areas[index];
    kg_record *event =
        kg_emit_at(stage, &kg_motion_end_event, zone->passage.last_frame, zone->passage.last_time);
    if (zone->cells)
        kg_record_text(event, "zone", self->watch.zones[index].name);
    kg_record_number(event, "duration", zone->passage.last_time - zone->passage.started);
    kg_record_box(event, zone->last_box);
    self->watch.zones[index].active = false;
}

static void note_movement(kg_stage *stage, int index, const kg_object *object, kg_heading heading) {
    watcher *self = stage->state;
    area *zone = &self->areas[index];
    kg_zone_state *state = &self->watch.zones[index];
    const kg_frame *frame = stage->frame;
    kg_point size = {(float)stage->width, (float)stage->height};
    if (state->active && kg_passage_hides(&zone->passage, object, size, frame->time))
        end_passage(stage, index);
    if (!state->active) {
        state->active = true;
        zone->passage = (kg_passage){.started = frame->time};
        kg_record *event = kg_emit(stage, &kg_motion_start_event);
        if (zone->cells)
            kg_record_text(event, "zone", state->name);
        describe_object(stage, event, object, heading);
    }
    zone->last_box = object->box;
    kg_passage_extend(&zone->passage, object, size, frame->number, frame->time);
}

static void watch_zone(kg_stage *stage, int index, const kg_objects *found, const kg_field *grid) {
    watcher *self = stage->state;
    area *zone = &self->areas[index];
    kg_zone_state *state = &self->watch.zones[index];
    double now = stage->frame->time;
    if (state->active && stage->frame->restart)
        end_passage(stage, index);
    state->objects = 0;
    state->dwell = 0;
    double speeds = 0;
    int measured = 0;
    for (const kg_object *object = found->objects; object < found->objects + found->count;
         object++) {
        visitor *visit = &zone->visitors[object->slot];
        bool is_inside = is_in(zone, grid, object);
        if (!is_inside || visit->serial != object->serial)
            *visit = (visitor){is_inside ? object->serial : 0, now};
        kg_heading heading = kg_heading_of(object->velocity);
        if (!is_inside || object->unseen > 0 ||
            !passes_filters(self, &stage->source->units, object, heading))
            continue;
        state->objects++;
        double speed = kg_object_speed(object, &stage->source->units);
        measured += !isnan(speed);
        speeds += isnan(speed) ? 0 : speed;
        state->dwell = fmax(state->dwell, now - visit->since);
        if (object->resting == 0)
            note_movement(stage, index, object, heading);
    }
    state->objects_speed = measured ? speeds / measured : NAN;
    if (state->active && now - zone->passage.last_time > self->hold)
        end_passage(stage, index);
}

static void watch_line(kg_stage *stage, int index, const kg_objects *found) {
    watcher *self = stage->state;
    kg_line_state *line = &self->watch.lines[index];
    for (const kg_object *object = found->objects; object < found->objects + found->count;
         object++) {
        // An object that is too young for the filter has its crossing counted once it is not.
        kg_heading way = object->age < self->min_duration
                             ? KG_NOWHERE
                             : kg_tripwire_watch(&self->wires[index], object);
        if (way == KG_NOWHERE || !passes_filters(self, &stage->source->units, object, way))
            continue;
        line->counts[way != line->forwards]++;
        line->since_last = 0;
        kg_record *event = kg_emit(stage, &kg_cross_event);
        kg_record_text(event, "line", line->name);
        describe_object(stage, event, object, way);
    }
}

static kg_surface_motion in_lengths(const kg_zone_state *state, const kg_units *units,
                                    const kg_field *field, const kg_field *moving,
                                    const bool *cells) {
    if (!units->ground.count)
        return (kg_surface_motion){
            {state->all.mean.x * units->pixel_width, state->all.mean.y * units->pixel_height},
            state->movers.speed * units->pixel_height};
    kg_xy mean = kg_surface_measure(&units->ground, field, cells).mean;
    double speed = kg_surface_measure(&units->ground, moving, cells).speed;
    if (isnan(speed)) // It creeps, or is still.
        speed = state->movers.weight > 0 ? hypot(mean.x, mean.y) : 0;
    return (kg_surface_motion){mean, speed};
}

static void measure_zones(watcher *self, const kg_units *units, const kg_field *field,
                          const kg_field *against) {
    kg_field moving = kg_keep_moving(field, against, self->least_speed, self->moving_confidence);
    float aspect = (float)(units->pixel_width / units->pixel_height);
    for (int i = 0; i < self->watch.zone_count; i++) {
        const bool *cells = self->areas[i].cells;
        kg_zone_state *state = &self->watch.zones[i];
        state->all = kg_region_measure(field, cells, aspect);
        state->movers = kg_region_speed(&moving, field, cells, aspect);
        state->lengths = in_lengths(state, units, field, &moving, cells);
        state->moving = kg_share_confident(against, cells);
    }
}

static kg_status process_zones(kg_stage *stage) {
    watcher *self = stage->state;
    const kg_motion *motion = stage->inputs[MOTION].product;
    const kg_background *background = stage->inputs[BACKGROUND].product;
    const kg_tracked *tracked = stage->inputs[OBJECTS].product;
    if (self->watch.zone_count)
        measure_zones(self, &stage->source->units, &motion->field, &background->against);
    for (int i = 0; i < self->area_count; i++)
        watch_zone(stage, i, &tracked->found, &motion->field);
    for (int i = 0; i < self->watch.line_count; i++) {
        self->watch.lines[i].since_last += motion->interval;
        watch_line(stage, i, &tracked->found);
    }
    bool measured = motion->transition == KG_TRANSITION_MEASURED;
    *(kg_watched *)stage->product =
        (kg_watched){self->watch, measured ? motion->interval : NAN, tracked->info};
    return KG_OK;
}

static kg_status finish_zones(kg_stage *stage) {
    const watcher *self = stage->state;
    for (int i = 0; i < self->area_count; i++)
        if (self->watch.zones[i].active)
            end_passage(stage, i);
    return KG_OK;
}

static void summarise_zones(const kg_stage *stage, char *text, size_t size) {
    const kg_watch *watch = &((const watcher *)stage->state)->watch;
    size_t used = 0;
    for (int i = 0; i < watch->line_count && used < size; i++) {
        const kg_line_state *line = &watch->lines[i];
        used += snprintf(text + used, size - used, "%s%s %d %s and %d %s", i ? ", " : "",
                         line->name, line->counts[0], kg_heading_names[line->forwards],
                         line->counts[1], kg_heading_names[line->forwards + 2]);
    }
}

const kg_stage_type kg_zones_stage = {
    .name = "zones",
    .help = "Watches polygons and lines: speeds, passages and crossings",
    .state_size = sizeof(watcher),
    .options = options,
    .flags = flags,
    .inputs = {[MOTION] = {&kg_motion_product},
               [BACKGROUND] = {&kg_background_product},
               [OBJECTS] = {&kg_objects_product}},
    .product = &kg_watch_product,
    .events = {&kg_motion_start_event, &kg_motion_end_event, &kg_cross_event},
    .can_idle = true,
    .plan = plan_zones,
    .open = open_zones,
    .process = process_zones,
    .finish = finish_zones,
    .summarise = summarise_zones,
};
