// Writes each cell's vector, as a NumPy array or as CSV.
#include "config/text.h"
#include "io/data/arrays.h"
#include "pipeline/records/cell_table.h"
#include "pipeline/stages/analysis/cfgrbm.h"

#include <math.h>

enum { CHANNELS = 3 };

typedef struct {
    const char *path;
    kg_npy *array;
    kg_cell_table *table;
    float *cells; // One frame of the array.
} vectors;

static const kg_option options[] = {
    {KG_OPTION(vectors, path, KG_TEXT), .required = true,
     .help = "A .npy or .csv file, or - for CSV on standard output"},
    {0}};

static const kg_flag flags[] = {{"vectors", .value = "FILE", .option = "path",
                                 .help = "Each 8x8 cell's vector and confidence: .npy or .csv"},
                                {0}};

static kg_status plan(kg_stage *stage) {
    return kg_will_write_cells(stage, ((const vectors *)stage->state)->path, "vectors");
}

static kg_status start(kg_stage *stage) {
    vectors *self = stage->state;
    int rows = kg_divide_up(stage->height, KG_CELL), columns = kg_divide_up(stage->width, KG_CELL);
    if (!kg_names_cell_table(self->path)) {
        self->cells = kg_arena_floats(stage->arena, (size_t)rows * columns * CHANNELS);
        return kg_npy_open(&self->array, self->path, (int[]){rows, columns, CHANNELS}, 3,
                           stage->log);
    }
    const char *speed = kg_units_column(&stage->source->units, "speed", stage->arena);
    const char *names = kg_text_format(stage->arena, "u,v,%s,class_u,class_v,confidence", speed);
    return kg_cell_table_open(&self->table, stage, self->path, names);
}

typedef struct {
    float u, v, confidence;
} cell;

static cell cell_at(const kg_motion *motion, int index) {
    const kg_field *field = &motion->field;
    if (!kg_has_vectors(motion->transition))
        return (cell){NAN, NAN, 0};
    return (cell){field->u[index], field->v[index], field->confidence[index]};
}

static kg_status append_array(vectors *self, const kg_motion *motion) {
    for (int i = 0; i < motion->field.rows * motion->field.columns; i++)
        ((cell *)self->cells)[i] = cell_at(motion, i);
    return kg_npy_append(self->array, self->cells, 1);
}

static kg_status append_table(const kg_stage *stage, const kg_motion *motion) {
    const vectors *self = stage->state;
    const kg_units *units = &stage->source->units;
    // Lengths may be in a unit that is far larger than a pixel.
    int speed_decimals = 3 + kg_max(0, (int)ceil(-log10(units->pixel_width * units->second)));
    kg_cell_table_begin(self->table, stage->frame);
    for (int i = 0; i < motion->field.rows * motion->field.columns; i++) {
        cell at = cell_at(motion, i);
        double speed = kg_units_speed(units, at.u, at.v, motion->interval);
        kg_cell_value values[] = {{at.u, 4},        {at.v, 4},        {speed, speed_decimals},
                                  {rintf(at.u), 0}, {rintf(at.v), 0}, {at.confidence, 4}};
        kg_cell_table_add(self->table, values, KG_COUNT(values));
    }
    return kg_cell_table_commit(self->table);
}

static kg_status process(kg_stage *stage) {
    vectors *self = stage->state;
    const kg_motion *motion = stage->inputs[0].product;
    return self->array ? append_array(self, motion) : append_table(stage, motion);
}

static kg_status finish(kg_stage *stage) {
    vectors *self = stage->state;
    return self->array ? kg_npy_close(&self->array) : kg_cell_table_close(self->table);
}

const kg_stage_type kg_vectors_stage = {
    .name = "vectors",
    .help = "Writes the vector and confidence of each 8x8 cell",
    .state_size = sizeof(vectors),
    .options = options,
    .flags = flags,
    .inputs = {{&kg_motion_product}},
    .plan = plan,
    .start = start,
    .process = process,
    .finish = finish,
};
