// Writes each cell's vector, as a NumPy array or as CSV.
#include "io/data/arrays.h"
#include "pipeline/records/cell_table.h"
#include "pipeline/stages/analysis/cfgrbm.h"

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
    const char *names = kg_vector_columns(&stage->source->units, stage->arena);
    return kg_cell_table_open(&self->table, self->path, names, columns, stage->arena, stage->log);
}

static kg_status process(kg_stage *stage) {
    vectors *self = stage->state;
    const kg_motion *motion = kg_reported_motion(stage->inputs[0].product);
    if (self->table)
        return kg_cell_table_add_vectors(self->table, stage->frame, motion, &stage->source->units);
    for (int i = 0; i < motion->field.rows * motion->field.columns; i++)
        ((kg_cell_vector *)self->cells)[i] = kg_cell_vector_at(motion, i);
    return kg_npy_append(self->array, self->cells, 1);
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
