#include "pipeline/records/cell_table.h"

#include "common/numbers.h"
#include "config/text.h"
#include "io/data/output.h"
#include "io/system/path.h"
#include "models/velocity/field.h"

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

kg_status kg_cell_table_open(kg_cell_table **table, const kg_stage *stage, const char *path,
                             const char *names) {
    int columns = kg_divide_up(stage->width, KG_CELL);
    kg_cell_table *self = *table =
        kg_arena_alloc(stage->arena, 1, sizeof *self + (size_t)columns * LINE_SIZE);
    if (!self)
        return kg_out_of_memory(stage->log);
    self->columns = columns;
    self->end = self->lines;
    kg_status status = kg_output_open(&self->output, path, stage->log);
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
