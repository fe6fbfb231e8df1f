// Writes each cell's vector, as a NumPy array or as CSV.
#include "config/text.h"
#include "io/arrays.h"
#include "io/output.h"
#include "io/path.h"
#include "pipeline/stages/cfgrbm.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 3, CSV_COLUMNS = 10, CSV_ROW_SIZE = CSV_COLUMNS * (KG_DECIMAL_SIZE + 1) };

typedef struct {
    const char *path;
    kg_npy *array;
    kg_output *table;
    float *cells; // One frame of the array.
    char *text;   // The table's lines for one row of cells.
} vectors;

static const kg_option options[] = {
    {KG_OPTION(vectors, path, KG_TEXT), .required = true,
     .help = "A .npy or .csv file, or - for CSV on standard output"},
    {0}};

static const kg_flag flags[] = {{"vectors", .value = "FILE", .option = "path",
                                 .help = "Each 8x8 cell's vector and confidence: .npy or .csv"},
                                {0}};

static bool is_table(const char *path) {
    return kg_path_ends_with(path, ".csv") || kg_names_stream(path);
}

static kg_status plan(kg_stage *stage) {
    const vectors *self = stage->state;
    if (kg_path_is_url(self->path) ||
        !(is_table(self->path) || kg_path_ends_with(self->path, ".npy")))
        return kg_fail(stage->log, KG_INVALID, "%s: vectors go to a .npy or .csv file", self->path);
    kg_will_write(stage, self->path);
    return KG_OK;
}

static kg_status start(kg_stage *stage) {
    vectors *self = stage->state;
    int rows = kg_divide_up(stage->height, KG_CELL), columns = kg_divide_up(stage->width, KG_CELL);
    if (!is_table(self->path)) {
        self->cells = kg_arena_floats(stage->arena, (size_t)rows * columns * CHANNELS);
        return kg_npy_open(&self->array, self->path, (int[]){rows, columns, CHANNELS}, 3,
                           stage->log);
    }
    self->text = kg_arena_alloc(stage->arena, columns, CSV_ROW_SIZE);
    kg_status status = kg_output_open(&self->table, self->path, stage->log);
    if (status)
        return status;
    kg_output_print(self->table, "frame,time,x,y,u,v,%s,class_u,class_v,confidence\n",
                    kg_units_column(&stage->clip->units, "speed", stage->arena));
    return kg_output_commit(self->table);
}

typedef struct {
    float u, v, confidence;
} cell;

static cell cell_at(const kg_motion *motion, int index) {
    const kg_field *field = &motion->field;
    if (motion->step == KG_STEP_START || motion->step == KG_STEP_CUT)
        return (cell){NAN, NAN, 0};
    return (cell){field->u[index], field->v[index], field->confidence[index]};
}

static kg_status append_array(vectors *self, const kg_motion *motion) {
    for (int i = 0; i < motion->field.rows * motion->field.columns; i++)
        ((cell *)self->cells)[i] = cell_at(motion, i);
    return kg_npy_append(self->array, self->cells, 1);
}

static char *put(char *place, double value, int decimals) {
    place = kg_text_decimal(place, value, decimals);
    *place = ',';
    return place + 1;
}

static kg_status append_table(const kg_stage *stage, const kg_motion *motion) {
    const vectors *self = stage->state;
    char moment[2 * (KG_DECIMAL_SIZE + 1)];
    size_t moment_size =
        put(put(moment, (double)stage->frame->number, 0), stage->frame->time, KG_TIME_DECIMALS) -
        moment;
    // Lengths may be in a unit that is far larger than a pixel.
    int speed_decimals =
        3 +
        kg_max(0, (int)ceil(-log10(stage->clip->units.pixel_width * stage->clip->units.second)));
    for (int row = 0; row < motion->field.rows; row++) {
        char *place = self->text;
        for (int column = 0; column < motion->field.columns; column++) {
            cell at = cell_at(motion, row * motion->field.columns + column);
            place = (char *)memcpy(place, moment, moment_size) + moment_size;
            place = put(put(place, (column + 0.5) * KG_CELL, 0), (row + 0.5) * KG_CELL, 0);
            place = put(put(place, at.u, 4), at.v, 4);
            place = put(place, kg_units_speed(&stage->clip->units, at.u, at.v, motion->interval),
                        speed_decimals);
            place = put(put(put(place, rintf(at.u), 0), rintf(at.v), 0), at.confidence, 4);
            place[-1] = '\n';
        }
        kg_output_add(self->table, self->text, place - self->text);
    }
    return kg_output_commit(self->table);
}

static kg_status process(kg_stage *stage) {
    vectors *self = stage->state;
    const kg_motion *motion = stage->inputs[0].product;
    return self->array ? append_array(self, motion) : append_table(stage, motion);
}

static kg_status finish(kg_stage *stage) {
    vectors *self = stage->state;
    return self->array ? kg_npy_close(&self->array) : kg_output_close(&self->table);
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
