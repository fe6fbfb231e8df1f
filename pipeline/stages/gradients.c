// Writes each cell's divergence and curl.
#include "io/arrays.h"
#include "io/path.h"
#include "pipeline/answers/camera.h"
#include "pipeline/answers/regions.h"
#include "pipeline/stages/cfgrbm.h"

typedef struct {
    const char *path;

    int shape[3];
    float *values;
    kg_npy *array;
    kg_record_file *table;
    kg_record row;
} gradients;

static const kg_option options[] = {
    {KG_OPTION(gradients, path, KG_TEXT), .required = true,
     .help = "Divergence and curl a second for each cell: .npy or .csv"},
    {0}};

static const kg_flag flags[] = {{.name = "gradients", .value = "FILE", .option = "path"}, {0}};

static kg_status plan_gradients(kg_stage *stage) {
    const gradients *self = stage->state;
    if (!kg_path_ends_with(self->path, ".npy") && !kg_path_ends_with(self->path, ".csv"))
        return kg_fail(stage->log, KG_INVALID, "cannot write gradients to '%s': use .npy or .csv",
                       self->path);
    kg_will_write(stage, self->path);
    return KG_OK;
}

static kg_status open_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    self->shape[0] = kg_divide_up(stage->height, KG_CELL);
    self->shape[1] = kg_divide_up(stage->width, KG_CELL);
    self->shape[2] = 2;
    self->values = kg_arena_floats(stage->arena, (size_t)2 * self->shape[0] * self->shape[1]);
    return KG_OK;
}

static kg_status start_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    if (kg_path_ends_with(self->path, ".npy"))
        return kg_npy_open(&self->array, self->path, self->shape, 3, stage->log);
    return kg_record_file_open(&self->table, self->path, NULL, stage->log);
}

static kg_status write_rows(gradients *self, const kg_frame *frame, int columns, int cells) {
    kg_status status = KG_OK;
    for (int i = 0; i < cells && !status; i++) {
        kg_point centre = kg_cell_centre(i % columns, i / columns);
        self->row.count = 0;
        kg_record_integer(&self->row, "frame", frame->number);
        kg_record_precise(&self->row, "time", frame->time, 6);
        kg_record_number(&self->row, "x", centre.x);
        kg_record_number(&self->row, "y", centre.y);
        kg_record_speed(&self->row, "divergence_per_s", self->values[2 * i]);
        kg_record_speed(&self->row, "curl_per_s", self->values[2 * i + 1]);
        status = kg_record_file_write(self->table, &self->row);
    }
    return status;
}

static kg_status process_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    const kg_motion *motion = stage->inputs[0].product;
    const kg_units *units = &stage->clip->units;
    int cells = motion->field.columns * motion->field.rows;
    kg_field_gradients(&motion->field, (float)units->pixel_aspect, self->values);
    float rate =
        motion->step == KG_STEP_MEASURED ? (float)(1 / (motion->interval * units->second)) : NAN;
    for (int i = 0; i < 2 * cells; i++)
        self->values[i] *= rate;
    return self->array ? kg_npy_append(self->array, self->values, 1)
                       : write_rows(self, stage->frame, motion->field.columns, cells);
}

static kg_status finish_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    kg_record_free(&self->row);
    return self->array ? kg_npy_close(&self->array) : kg_record_file_close(&self->table);
}

const kg_stage_type kg_gradients_stage = {
    .name = "gradients",
    .help = "Writes the divergence and curl of the motion",
    .state_size = sizeof(gradients),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_motion_product}},
    .plan = plan_gradients,
    .open = open_gradients,
    .start = start_gradients,
    .process = process_gradients,
    .finish = finish_gradients,
};
