// Follows chosen points from the first frame on.
#include "pipeline/stages/analysis/points.h"

#include "pipeline/stages/analysis/cfgrbm.h"
#include "pipeline/stages/analysis/patches.h"

enum { PATCHES, MOTION };

typedef struct {
    kg_shapes points;
    kg_follower *followers;
    bool has_started;
} following;

static const kg_option options[] = {
    {KG_OPTION(following, points, KG_SHAPES),
     .help = "Named points to follow, each as its x and y in the first frame"},
    {0}};

static const kg_flag flags[] = {
    {"point", .value = "NAME=X,Y", .option = "points",
     .help = "A point to follow from the first frame; give one or more"},
    {0}};

void kg_record_point(kg_record *record, const char *key, const kg_points *points, int index) {
    const kg_sighting *sighting = &points->sightings[index];
    kg_record_text(record, key, points->named->values[index].name);
    kg_record_number(record, "x", sighting->place.x);
    kg_record_number(record, "y", sighting->place.y);
    kg_record_bool(record, "visible", sighting->visible);
    kg_record_number(record, "confidence", sighting->confidence);
}

static void record(const void *product, kg_record *fields) {
    const kg_points *points = product;
    kg_record_list(fields, "points");
    for (int i = 0; i < points->named->count; i++) {
        kg_record_group(fields, NULL, true);
        kg_record_point(fields, "name", points, i);
        kg_record_end(fields);
    }
    kg_record_end(fields);
}

const kg_product_type kg_points_product = {
    .name = "points", .size = sizeof(kg_points), .record = record};

static kg_status plan(kg_stage *stage) {
    const kg_shapes *points = &((const following *)stage->state)->points;
    if (!points->count)
        return kg_fail(stage->log, KG_INVALID,
                       "there are no points to follow; give each as --point NAME=X,Y");
    for (const kg_shape *point = points->values; point < points->values + points->count; point++)
        if (point->numbers.count != 2)
            return kg_fail(stage->log, KG_INVALID,
                           "the point '%s' needs two numbers, X,Y, and has %d", point->name,
                           point->numbers.count);
    return KG_OK;
}

static kg_status open_points(kg_stage *stage) {
    following *self = stage->state;
    if (stage->source->comparison.pairs)
        return kg_fail(stage->log, KG_INVALID,
                       "points cannot be followed from one pair to the next");
    for (int i = 0; i < self->points.count; i++) {
        const kg_shape *point = &self->points.values[i];
        double x = point->numbers.values[0], y = point->numbers.values[1];
        if (x < -0.5 || y < -0.5 || x > stage->width - 0.5 || y > stage->height - 0.5)
            return kg_fail(stage->log, KG_INVALID, "the point '%s' lies outside the %dx%d frame",
                           point->name, stage->width, stage->height);
    }
    self->followers = kg_arena_alloc(stage->arena, self->points.count, sizeof *self->followers);
    stage->info = &self->points;
    return KG_OK;
}

static void make_product(kg_stage *stage, void *product) {
    const following *self = stage->state;
    *(kg_points *)product = (kg_points){
        &self->points, kg_arena_alloc(stage->arena, self->points.count, sizeof(kg_sighting))};
}

typedef struct {
    const following *self;
    kg_point_frame frame;
    kg_sighting *sightings;
} frame_job;

static void follow(void *context, int index, int worker) {
    (void)worker;
    const frame_job *job = context;
    kg_follower *follower = &job->self->followers[index];
    const double *given = job->self->points.values[index].numbers.values;
    job->sightings[index] = job->self->has_started
                                ? kg_follower_step(follower, &job->frame)
                                : kg_follower_start(follower, &job->frame,
                                                    (kg_point){(float)given[0], (float)given[1]});
}

static kg_status process(kg_stage *stage) {
    following *self = stage->state;
    const kg_patches *patches = stage->inputs[PATCHES].product;
    const kg_velocity_setup *setup = stage->inputs[MOTION].info;
    frame_job job = {self,
                     kg_point_frame_of(&patches->pyramid, stage->inputs[MOTION].product,
                                       &setup->weights, stage->compute.cpu),
                     ((kg_points *)stage->product)->sightings};
    kg_pool_run(stage->compute.pool, self->points.count, follow, &job);
    self->has_started = true;
    return KG_OK;
}

const kg_stage_type kg_points_stage = {
    .name = "points",
    .help = "Follows chosen points, and tells when they are hidden",
    .state_size = sizeof(following),
    .options = options,
    .flags = flags,
    .inputs = {[PATCHES] = {&kg_patches_product}, [MOTION] = {&kg_motion_product}},
    .product = &kg_points_product,
    .plan = plan,
    .open = open_points,
    .make_product = make_product,
    .process = process,
};
