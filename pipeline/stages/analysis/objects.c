// Masks and boxes, with a velocity and an identity, for what travels through the scene.
#include "pipeline/stages/analysis/objects.h"

#include "pipeline/analysis/ground/footing.h"
#include "pipeline/analysis/objects/finder.h"
#include "pipeline/analysis/places.h"
#include "pipeline/analysis/regions.h"

enum { BACKGROUND, FRAME };

// While frames are idle, the memory of the scene learns from one in so many seconds.
static const double IDLE_SECONDS = 0.3;

typedef struct {
    kg_shapes ignore;
    kg_object_settings settings;

    kg_objects_info info;
    kg_finder *finder;
    kg_footings *footings; // Null with no ground.
    bool has_started;
    kg_field no_vectors;
    double idled; // Seconds of idle frames that the finder has not been told of.
} objects;

static const char *const evidences[] = {"both", "memory", "vectors", NULL};

static const kg_option finder_options[] = {
    {KG_OPTION(kg_object_settings, min_travel, KG_FLOAT), .fallback = "0", .max = KG_LARGEST_SIDE,
     .help = "Pixels that something must travel to be an object; 0 suits the frame's size"},
    {KG_OPTION(kg_object_settings, min_age, KG_TIME), .fallback = "0.1", .max = 3600,
     .help = "And for how many seconds it must have moved"},
    {KG_OPTION(kg_object_settings, memory, KG_TIME), .fallback = "2", .max = 3600,
     .help = "Seconds that an identity outlasts an occlusion"},
    {KG_OPTION(kg_object_settings, settle, KG_TIME), .fallback = "120", .min = 1, .max = 86400,
     .help = "Seconds at rest after which an object becomes part of the scenery"},
    {KG_OPTION(kg_object_settings, evidence, KG_CHOICE), .fallback = "both", .choices = evidences,
     .help = "Find objects by only the memory of the scene, or only the vectors, to compare them"},
    {0}};

static const kg_option options[] = {
    {KG_OPTION(objects, ignore, KG_SHAPES), .help = "Polygons in which motion is ignored"},
    {KG_OPTION(objects, settings, KG_INLINE), .table = finder_options},
    {0}};

static const kg_flag flags[] = {{.name = "ignore",
                                 .value = "NAME=X,Y,X,Y,...",
                                 .option = "ignore",
                                 .help = "A polygon in which motion is ignored"},
                                {0}};

static kg_xy velocity_of(const kg_object *object, const kg_units *units) {
    kg_xy lengths = units->ground.count ? object->footing.velocity
                                        : (kg_xy){object->velocity.x * units->pixel_width,
                                                  object->velocity.y * units->pixel_height};
    return (kg_xy){kg_travel_speed(units, lengths.x, 1), kg_travel_speed(units, lengths.y, 1)};
}

double kg_object_speed(const kg_object *object, const kg_units *units) {
    kg_xy velocity = velocity_of(object, units);
    return hypot(velocity.x, velocity.y);
}

double kg_object_size(const kg_object *object, const kg_units *units) {
    kg_point size = kg_box_size(object->box);
    return units->ground.count ? object->footing.size
                               : fmax(size.x * units->pixel_width, size.y * units->pixel_height);
}

static kg_xy place_of(const kg_object *object, const kg_units *units) {
    return units->ground.count ? object->footing.place : (kg_xy){NAN, NAN};
}

void kg_record_footing(kg_record *record, const kg_object *object, const kg_units *units) {
    if (!units->ground.count)
        return;
    kg_record_number(record, "ground_x", object->footing.place.x);
    kg_record_number(record, "ground_y", object->footing.place.y);
}

kg_object_result kg_object_result_of(const kg_object *object, const kg_units *units) {
    kg_point velocity = object->unseen > 0 ? (kg_point){NAN, NAN} : object->velocity;
    kg_xy real = object->unseen > 0 ? (kg_xy){NAN, NAN} : velocity_of(object, units);
    return (kg_object_result){.id = object->id,
                              .seen = object->unseen == 0,
                              .x = object->box.left + 0.5,
                              .y = object->box.top + 0.5,
                              .width = object->box.right - object->box.left,
                              .height = object->box.bottom - object->box.top,
                              .u = real.x,
                              .v = real.y,
                              .speed = hypot(real.x, real.y),
                              .direction = kg_units_direction(units, velocity.x, velocity.y),
                              .ground_x = place_of(object, units).x,
                              .ground_y = place_of(object, units).y};
}

static void record_object(const kg_object *tracked, const kg_objects_info *info,
                          kg_record *record) {
    kg_object_result object = kg_object_result_of(tracked, info->units);
    kg_record_group(record, NULL, true);
    kg_record_integer(record, "id", object.id);
    kg_record_bool(record, "seen", object.seen);
    kg_record_precise(record, "x", object.x, 1);
    kg_record_precise(record, "y", object.y, 1);
    kg_record_precise(record, "width", object.width, 1);
    kg_record_precise(record, "height", object.height, 1);
    kg_record_speed(record, info->u_column, object.u);
    kg_record_speed(record, info->v_column, object.v);
    kg_record_speed(record, info->speed_column, object.speed);
    kg_record_precise(record, "direction_deg", object.direction, 1);
    kg_record_footing(record, tracked, info->units);
    kg_record_end(record);
}

static void record_objects(const void *product, kg_record *record) {
    const kg_tracked *tracked = product;
    kg_record_list(record, "objects");
    for (int i = 0; i < tracked->found.count; i++)
        record_object(&tracked->found.objects[i], tracked->info, record);
    kg_record_end(record);
}

const kg_product_type kg_objects_product = {
    .name = "objects", .size = sizeof(kg_tracked), .record = record_objects};

static kg_status plan_objects(kg_stage *stage) {
    objects *self = stage->state;
    kg_objects_info *info = &self->info;
    stage->inputs[FRAME].wants = KG_WANT_COLOUR;
    info->ignored_count = self->ignore.count;
    info->ignored = kg_arena_alloc(stage->arena, info->ignored_count, sizeof *info->ignored);
    for (int i = 0; info->ignored && i < info->ignored_count; i++)
        if (kg_read_polygon(stage, "ignored zone", &self->ignore.values[i], &info->ignored[i]))
            return KG_INVALID;
    return KG_OK;
}

static kg_status open_objects(kg_stage *stage) {
    objects *self = stage->state;
    kg_objects_info *info = &self->info;
    const kg_lens *lens = stage->inputs[BACKGROUND].info;
    int columns = kg_divide_up(stage->width, KG_CELL), rows = kg_divide_up(stage->height, KG_CELL);
    kg_object_settings settings = self->settings;
    if (settings.min_travel == 0)
        settings.min_travel = KG_CELL * kg_coarseness(lens);
    self->finder = kg_finder_alloc(stage->arena, &settings, lens, stage->width, stage->height,
                                   stage->compute.cpu);
    self->no_vectors = kg_field_alloc(stage->arena, stage->width, stage->height);
    info->ignored_cells = kg_arena_alloc(stage->arena, (size_t)columns * rows, sizeof(bool));
    for (int i = 0; !stage->arena->failed && i < info->ignored_count; i++) {
        if (kg_check_in_frame(stage, "ignored zone", self->ignore.values[i].name,
                              &info->ignored[i]))
            return KG_INVALID;
        kg_mark_cells(info->ignored_cells, columns, rows, &info->ignored[i]);
        kg_finder_ignore(self->finder, &info->ignored[i]);
    }
    info->units = &stage->source->units;
    info->u_column = kg_travel_column(info->units, "u", stage->arena);
    info->v_column = kg_travel_column(info->units, "v", stage->arena);
    info->speed_column = kg_travel_column(info->units, "speed", stage->arena);
    if (info->units->ground.count)
        self->footings =
            kg_footings_alloc(stage->arena, &info->units->ground, stage->width, stage->height);
    stage->info = info;
    return KG_OK;
}

static void make_tracked(kg_stage *stage, void *product) {
    if (stage->wanted & KG_WANT_MASK)
        ((kg_tracked *)product)->mask =
            kg_plane_alloc(stage->arena, stage->width, stage->height, 0);
}

static void pass_idle_frame(objects *self, const kg_picture *picture,
                            const kg_background *background) {
    self->idled += background->interval;
    if (self->idled < IDLE_SECONDS)
        return;
    kg_finder_update(self->finder, &(kg_finder_input){.picture = picture,
                                                      .field = &self->no_vectors,
                                                      .against = &self->no_vectors,
                                                      .fixed_to_frame = background->fixed_to_frame,
                                                      .interval = self->idled});
    self->idled = 0;
}

static kg_status process_objects(kg_stage *stage) {
    objects *self = stage->state;
    const kg_background *background = stage->inputs[BACKGROUND].product;
    const kg_picture *picture = &stage->frame->picture;
    kg_tracked *tracked = stage->product;
    if (!self->has_started || !kg_has_vectors(background->transition) ||
        background->motion->edit.is_ending)
        kg_finder_start(self->finder, picture, background->interval);
    else if (background->transition == KG_TRANSITION_MEASURED && background->motion->is_idle)
        pass_idle_frame(self, picture, background);
    else if (background->transition == KG_TRANSITION_MEASURED)
        kg_finder_update(self->finder,
                         &(kg_finder_input){picture, &background->motion->field,
                                            &background->against, background->anchored,
                                            background->parallax, background->fixed_to_frame,
                                            background->interval, background->in_transition});
    self->has_started = true;
    kg_finder_report(self->finder, &tracked->found);
    if (self->footings)
        kg_footings_update(self->footings, &tracked->found,
                           background->transition == KG_TRANSITION_MEASURED ? background->interval
                                                                            : 0);
    if (stage->wanted & KG_WANT_MASK)
        kg_finder_draw_mask(self->finder, &tracked->mask);
    tracked->info = &self->info;
    return KG_OK;
}

const kg_stage_type kg_objects_stage = {
    .name = "objects",
    .help =
        "Finds what travels through the scene: masks and boxes, with a velocity and an identity",
    .state_size = sizeof(objects),
    .options = options,
    .flags = flags,
    .inputs = {[BACKGROUND] = {&kg_background_product}, [FRAME] = {&kg_frame_product}},
    .product = &kg_objects_product,
    .can_idle = true,
    .plan = plan_objects,
    .open = open_objects,
    .make_product = make_tracked,
    .process = process_objects,
};
