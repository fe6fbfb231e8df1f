// Records as lines of JSON or rows of CSV.
#include "pipeline/records/record.h"

#include "config/text.h"
#include "io/data/output.h"
#include "io/system/path.h"

#include <stdlib.h>
#include <string.h>

struct kg_record_file {
    kg_output *output;
    const kg_logger *log;
    const char *const *columns;
    bool csv, has_header, row_begun;
};

bool kg_names_stream(const char *path) {
    return !strcmp(path, "-") || (!strncmp(path, "/dev/", 5) && !strchr(path, '.'));
}

kg_status kg_record_file_check(const char *path, const kg_logger *log) {
    if (kg_names_stream(path) || (!kg_path_is_url(path) && (kg_path_ends_with(path, ".jsonl") ||
                                                            kg_path_ends_with(path, ".csv"))))
        return KG_OK;
    return kg_fail(log, KG_INVALID, "%s: records go to a .jsonl or .csv file, or to -", path);
}

static void add_text(kg_record_file *file, const char *text) {
    kg_output_add(file->output, text, strlen(text));
}

static void begin_cell(kg_record_file *file) {
    if (file->row_begun)
        add_text(file, ",");
    file->row_begun = true;
}

static kg_status end_row(kg_record_file *file) {
    add_text(file, "\n");
    file->row_begun = false;
    return kg_output_commit(file->output);
}

static void add_quoted(kg_record_file *file, const char *text) {
    bool quoted = strpbrk(text, ",\"\r\n");
    if (quoted)
        add_text(file, "\"");
    // A spreadsheet would run such a cell as a formula.
    if (*text && strchr("=+-@\t\r", *text))
        add_text(file, "'");
    for (; *text; text++)
        kg_output_add(file->output, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
    if (quoted)
        add_text(file, "\"");
}

static void add_names(kg_record_file *file, const kg_record *record, int first, const char *prefix,
                      kg_arena *arena) {
    for (int i = first; kg_record_continues(record, i); i = kg_record_next(record, i)) {
        const char *name = kg_text_format(arena, "%s%s", prefix, record->entries[i].name);
        if (record->entries[i].kind == KG_ENTRY_GROUP) {
            add_names(file, record, i + 1, kg_text_format(arena, "%s_", name), arena);
        } else {
            begin_cell(file);
            add_quoted(file, name);
        }
    }
}

static void add_value(kg_record_file *file, const kg_record *record, int index) {
    const kg_entry *entry = &record->entries[index];
    double number = entry->number;
    if (entry->kind == KG_ENTRY_LIST) {
        number = 0;
        for (int i = index + 1; kg_record_continues(record, i); i = kg_record_next(record, i))
            number++;
    }
    char digits[KG_DECIMAL_SIZE];
    if (entry->kind == KG_ENTRY_TEXT)
        add_quoted(file, entry->text ? entry->text : "");
    else
        kg_output_add(file->output, digits,
                      kg_text_decimal(digits, number, entry->decimals) - digits);
}

static void add_values(kg_record_file *file, const kg_record *record, int first, bool known) {
    for (int i = first; kg_record_continues(record, i); i = kg_record_next(record, i)) {
        if (record->entries[i].kind == KG_ENTRY_GROUP) {
            add_values(file, record, i + 1, known && record->entries[i].number != 0);
            continue;
        }
        begin_cell(file);
        if (known)
            add_value(file, record, i);
        else if (record->entries[i].kind != KG_ENTRY_TEXT)
            add_text(file, "NaN");
    }
}

static kg_status write_header(kg_record_file *file, const kg_record *record) {
    kg_arena arena = {0};
    add_names(file, record, 0, "", &arena);
    kg_status status = arena.failed ? kg_out_of_memory(file->log) : end_row(file);
    kg_arena_free(&arena);
    file->has_header = true;
    return status;
}

// The entry of that name, or for GROUP_NAME that of a group. -1 if there is none.
static int find_column(const kg_record *record, int first, const char *column) {
    for (int i = first; kg_record_continues(record, i); i = kg_record_next(record, i)) {
        const kg_entry *entry = &record->entries[i];
        size_t length = strlen(entry->name);
        if (strcmp(entry->name, column) == 0)
            return i;
        if (entry->kind == KG_ENTRY_GROUP && !strncmp(entry->name, column, length) &&
            column[length] == '_')
            return find_column(record, i + 1, column + length + 1);
    }
    return -1;
}

static kg_status write_csv(kg_record_file *file, const kg_record *record) {
    kg_status status = file->has_header ? KG_OK : write_header(file, record);
    if (status)
        return status;
    if (!file->columns)
        add_values(file, record, 0, true);
    for (int i = 0; file->columns && file->columns[i]; i++) {
        int entry = find_column(record, 0, file->columns[i]);
        begin_cell(file);
        if (entry >= 0)
            add_value(file, record, entry);
    }
    return end_row(file);
}

kg_status kg_record_file_open(kg_record_file **handle, const char *path, const char *const *columns,
                              const kg_logger *log) {
    kg_record_file *file = *handle = calloc(1, sizeof *file);
    if (!file)
        return kg_out_of_memory(log);
    *file =
        (kg_record_file){.log = log, .columns = columns, .csv = kg_path_ends_with(path, ".csv")};
    kg_status status = kg_output_open(&file->output, path, log);
    if (!status && file->csv && columns) {
        for (int i = 0; columns[i]; i++) {
            begin_cell(file);
            add_quoted(file, columns[i]);
        }
        file->has_header = true;
        status = end_row(file);
    }
    if (status)
        kg_record_file_close(handle);
    return status;
}

kg_status kg_record_file_write(kg_record_file *file, const kg_record *record) {
    if (record->failed)
        return kg_out_of_memory(file->log);
    if (file->csv)
        return write_csv(file, record);
    char *json = kg_record_json(record);
    if (!json)
        return kg_fail(file->log, KG_FAILED, "cannot write a record: its text is not UTF-8");
    add_text(file, json);
    free(json);
    return end_row(file);
}

kg_status kg_record_file_close(kg_record_file **file) {
    kg_status status = *file ? kg_output_close(&(*file)->output) : KG_OK;
    free(*file);
    *file = NULL;
    return status;
}
