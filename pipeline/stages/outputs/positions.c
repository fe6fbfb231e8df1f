// Writes a row for each followed point in each frame.
#include "pipeline/stages/analysis/points.h"

typedef struct {
    const char *path;
    kg_record_file *file;
    kg_record record;
} positions;

static const kg_option options[] = {
    {KG_OPTION(positions, path, KG_TEXT), .required = true,
     .help = "Where each --point is in each frame: .csv, .jsonl, or - for standard output"},
    {0}};

static const kg_flag flags[] = {{"points", .value = "FILE", .option = "path"}, {0}};

static kg_status plan(kg_stage *stage) {
    const positions *self = stage->state;
    kg_will_write(stage, self->path);
    return kg_record_file_check(self->path, stage->log);
}

static kg_status start(kg_stage *stage) {
    positions *self = stage->state;
    return kg_record_file_open(&self->file, self->path, NULL, stage->log);
}

static kg_status process(kg_stage *stage) {
    positions *self = stage->state;
    const kg_points *points = stage->inputs[0].product;
    kg_status status = KG_OK;
    for (int i = 0; i < points->named->count && !status; i++) {
        self->record.count = 0;
        kg_record_moment(&self->record, stage->frame->number, stage->frame->time);
        kg_record_point(&self->record, "point", points, i);
        status = kg_record_file_write(self->file, &self->record);
    }
    return status;
}

static kg_status finish(kg_stage *stage) {
    positions *self = stage->state;
    kg_record_free(&self->record);
    return kg_record_file_close(&self->file);
}

const kg_stage_type kg_positions_stage = {
    .name = "positions",
    .help = "Writes the place of each followed point",
    .state_size = sizeof(positions),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_points_product}},
    .plan = plan,
    .start = start,
    .process = process,
    .finish = finish,
};
