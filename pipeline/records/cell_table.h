// A CSV file with a row for each cell of each frame: frame, time, x and y, then the cell's values.
// These are too many to go through kg_record.
#pragma once

#include "models/velocity/field.h"
#include "pipeline/stage.h"

enum { KG_MOST_CELL_VALUES = 8 };

typedef struct kg_cell_table kg_cell_table;

typedef struct {
    double number;
    int decimals;
} kg_cell_value;

// Whether the path names such a table, and not a NumPy array.
bool kg_names_cell_table(const char *path);
// For `plan`: declares a path that must name one or the other. `contents` is for the message.
kg_status kg_will_write_cells(kg_stage *stage, const char *path, const char *contents);

// `names` are those of the values, between commas. `columns` is the cells in a row.
kg_status kg_cell_table_open(kg_cell_table **table, const char *path, const char *names,
                             int columns, kg_arena *arena, const kg_logger *log);
// A frame is begun, given every cell row by row, and then written whole.
void kg_cell_table_begin(kg_cell_table *table, const kg_frame *frame);
void kg_cell_table_add(kg_cell_table *table, const kg_cell_value *values, int count);
kg_status kg_cell_table_commit(kg_cell_table *table);
// Accepts a null table.
kg_status kg_cell_table_close(kg_cell_table *table);

// ---- The table of vectors ----

// As outputs give it, and as it lies in a NumPy array.
typedef struct {
    float u, v, confidence;
} kg_cell_vector;

kg_cell_vector kg_cell_vector_at(const kg_motion *motion, int index);
const char *kg_vector_columns(const kg_units *units, kg_arena *arena);
// A whole frame.
kg_status kg_cell_table_add_vectors(kg_cell_table *table, const kg_frame *frame,
                                    const kg_motion *motion, const kg_units *units);
