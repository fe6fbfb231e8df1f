// Writes each cell's divergence and curl.
#include "pipeline/analysis/gradients.h"
#include "io/data/arrays.h"
#include "pipeline/records/cell_table.h"
#include "pipeline/stages/analysis/cfgrbm.h"

#include <math.h>

typedef struct {
    const char *path;

    int shape[3];
    float *values;
    kg_npy *array;
    kg_cell_table *table;
} gradients;

static const kg_option options[] = {
    {KG_OPTION(gradients, path, KG_TEXT), .required = true,
     .help = "Divergence and curl a second for each cell: .npy, .csv, or - for CSV"},
    {0}};

static const kg_flag flags[] = {{.name = "gradients", .value = "FILE", .option = "path"}, {0}};

static kg_status plan_gradients(kg_stage *stage) {
    return kg_will_write_cells(stage, ((const gradients *)stage->state)->path, "gradients");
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
    if (kg_names_cell_table(self->path))
        return kg_cell_table_open(&self->table, self->path, "divergence_per_s,curl_per_s",
                                  kg_divide_up(stage->width, KG_CELL), stage->arena, stage->log);
    return kg_npy_open(&self->array, self->path, self->shape, 3, stage->log);
}

static kg_status write_rows(const gradients *self, const kg_frame *frame, int cells) {
    kg_cell_table_begin(self->table, frame);
    for (int i = 0; i < cells; i++) {
        float divergence = self->values[2 * i], curl = self->values[2 * i + 1];
        kg_cell_value values[] = {{divergence, kg_five_figures(divergence)},
                                  {curl, kg_five_figures(curl)}};
        kg_cell_table_add(self->table, values, KG_COUNT(values));
    }
    return kg_cell_table_commit(self->table);
}

static kg_status process_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    const kg_motion *motion = stage->inputs[0].product;
    const kg_units *units = &stage->source->units;
    int cells = motion->field.columns * motion->field.rows;
    kg_field_gradients(&motion->field, (float)units->pixel_aspect, self->values);
    float rate = motion->transition == KG_TRANSITION_MEASURED
                     ? (float)(1 / (motion->interval * units->second))
                     : NAN;
    for (int i = 0; i < 2 * cells; i++)
        self->values[i] *= rate;
    return self->array ? kg_npy_append(self->array, self->values, 1)
                       : write_rows(self, stage->frame, cells);
}

static kg_status finish_gradients(kg_stage *stage) {
    gradients *self = stage->state;
    return self->array ? kg_npy_close(&self->array) : kg_cell_table_close(self->table);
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
