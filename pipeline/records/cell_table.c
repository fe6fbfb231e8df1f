#include "pipeline/records/cell_table.h"

#include "common/numbers.h"
#include "config/text.h"
#include "io/data/output.h"
#include "io/system/path.h"

#include <string.h>

enum { FIELD_SIZE = KG_DECIMAL_SIZE + 1, LINE_SIZE = (4 + KG_MOST_CELL_VALUES) * FIELD_SIZE };

struct kg_cell_table {
    kg_output *output;
    int columns, column, row;
    char moment[2 * FIELD_SIZE];
    size_t moment_size;
    char *end;
    char lines[]; // For one row of cells.
};

bool kg_names_cell_table(const char *path) {
    return kg_path_ends_with(path, ".csv") || kg_names_stream(path);
}

kg_status kg_will_write_cells(kg_stage *stage, const char *path, const char *contents) {
    if (kg_path_is_url(path) || !(kg_names_cell_table(path) || kg_path_ends_with(path, ".npy")))
        return kg_fail(stage->log, KG_INVALID, "%s: %s go to a .npy or .csv file", path, contents);
    kg_will_write(stage, path);
    return KG_OK;
}

kg_status kg_cell_table_open(kg_cell_table **table, const char *path, const char *names,
                             int columns, kg_arena *arena, const kg_logger *log) {
    kg_cell_table *self = *table =
        kg_arena_alloc(arena, 1, sizeof *self + (size_t)columns * LINE_SIZE);
    if (!self)
        return kg_out_of_memory(log);
    self->columns = columns;
    self->end = self->lines;
    kg_status status = kg_output_open(&self->output, path, log);
    if (status)
        return status;
    kg_output_print(self->output, "frame,time,x,y,%s\n", names);
    return kg_output_commit(self->output);
}

static char *put(char *place, double number, int decimals) {
    place = kg_text_decimal(place, number, decimals);
    *place = ',';
    return place + 1;
}

void kg_cell_table_begin(kg_cell_table *table, const kg_frame *frame) {
    char *end = put(put(table->moment, (double)frame->number, 0), frame->time, KG_TIME_DECIMALS);
    table->moment_size = end - table->moment;
    table->row = 0;
}

void kg_cell_table_add(kg_cell_table *table, const kg_cell_value *values, int count) {
    memcpy(table->end, table->moment, table->moment_size);
    char *place = put(table->end + table->moment_size, (table->column + 0.5) * KG_CELL, 0);
    place = put(place, (table->row + 0.5) * KG_CELL, 0);
    for (int i = 0; i < count; i++)
        place = put(place, values[i].number, values[i].decimals);
    place[-1] = '\n';
    table->end = place;
    if (++table->column < table->columns)
        return;
    kg_output_add(table->output, table->lines, place - table->lines);
    table->end = table->lines;
    table->column = 0;
    table->row++;
}

kg_status kg_cell_table_commit(kg_cell_table *table) {
    return kg_output_commit(table->output);
}

kg_status kg_cell_table_close(kg_cell_table *table) {
    return table ? kg_output_close(&table->output) : KG_OK;
}

const char *kg_vector_columns(const kg_units *units, kg_arena *arena) {
    const char *speed = kg_units_column(units, "speed", arena);
    return kg_text_format(arena, "u,v,%s,class_u,class_v,confidence", speed);
}

kg_cell_vector kg_cell_vector_at(const kg_motion *motion, int index) {
    const kg_field *field = &motion->field;
    if (!kg_has_vectors(motion->transition))
        return (kg_cell_vector){NAN, NAN, 0};
    return (kg_cell_vector){field->u[index], field->v[index], field->confidence[index]};
}

kg_status kg_cell_table_add_vectors(kg_cell_table *table, const kg_frame *frame,
                                    const kg_motion *motion, const kg_units *units) {
    // Lengths may be in a unit that is far larger than a pixel, and frames may be hours apart.
    double seconds = fmax(motion->interval * units->second, 1);
    int speed_decimals = 3 + kg_max(0, (int)ceil(-log10(units->pixel_width / seconds)));
    kg_cell_table_begin(table, frame);
    for (int i = 0; i < motion->field.rows * motion->field.columns; i++) {
        kg_cell_vector at = kg_cell_vector_at(motion, i);
        double speed = kg_units_speed(units, at.u, at.v, motion->interval);
        kg_cell_value values[] = {
            {at.u, 4},        {at.v, 4},        {speed, kg_min(speed_decimals, 9)},
            {rintf(at.u), 0}, {rintf(at.v), 0}, {at.confidence, 4}};
        kg_cell_table_add(table, values, KG_COUNT(values));
    }
    return kg_cell_table_commit(table);
}
