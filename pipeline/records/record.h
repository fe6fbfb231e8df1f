// Named values that are described once, and written as JSON Lines or CSV.
//
//     kg_record_group(record, "camera", camera->known);   // If unknown: null, or NaN in CSV
//     kg_record_number(record, "dx", camera->dx);         // The CSV column is camera_dx.
//     kg_record_end(record);
//
// Add the same fields for every frame, whatever their values, because the first record fixes the
// CSV's columns. Only a list may vary: CSV holds its length. A group that is opened twice is one
// group. Strings are not copied, so they must live as long as the run: literals, or options.
#pragma once

#include "common/status.h"
#include "pipeline/analysis/geometry.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    KG_ENTRY_NUMBER,
    KG_ENTRY_INTEGER,
    KG_ENTRY_BOOL,
    KG_ENTRY_TEXT,
    KG_ENTRY_GROUP,
    KG_ENTRY_LIST,
    KG_ENTRY_END,
} kg_entry_kind;

typedef struct {
    kg_entry_kind kind;
    const char *name; // Null in a list.
    double number;    // Also an integer, a bool, or whether a group is known.
    const char *text;
    int decimals;
} kg_entry;

// Zero-initialise. Set `count` to zero to use it again with no allocation.
typedef struct {
    kg_entry *entries;
    int count, capacity;
    bool failed; // Memory ran out.
} kg_record;

void kg_record_free(kg_record *record);

// Rounded to four decimals. NaN and infinities are null.
void kg_record_number(kg_record *record, const char *name, double value);
void kg_record_precise(kg_record *record, const char *name, double value, int decimals);
void kg_record_integer(kg_record *record, const char *name, int64_t value);
void kg_record_bool(kg_record *record, const char *name, bool value);
void kg_record_text(kg_record *record, const char *name, const char *value);
void kg_record_group(kg_record *record, const char *name, bool known);
void kg_record_list(kg_record *record, const char *name);
void kg_record_end(kg_record *record); // Of a group or list.
void kg_record_append(kg_record *record, const kg_record *more);

// The decimals that give a value five figures, for what real units can make very small.
int kg_five_figures(double value);

enum { KG_TIME_DECIMALS = 6 };
void kg_record_moment(kg_record *record, int64_t frame, double time); // Adds "frame" and "time".

// Adds "box": its corner, as `objects` gives it, and its size.
void kg_record_box(kg_record *record, kg_box box);

// To walk the members of a record, group or list: whether there is one at `index`, and where the
// one after it is.
bool kg_record_continues(const kg_record *record, int index);
int kg_record_next(const kg_record *record, int index);

// The first entry of that name outside groups and lists, or null.
const kg_entry *kg_record_find(const kg_record *record, const char *name);
// One line of JSON with no newline, which the caller frees. Null if memory runs out.
char *kg_record_json(const kg_record *record);

typedef struct kg_record_file kg_record_file;

// Whether it is - or a device, such as a shell's /dev/fd/63: its name tells no format.
bool kg_names_stream(const char *path);
// Whether the path is .jsonl, .csv, or a stream, which gets JSON Lines. Logs if it is not.
kg_status kg_record_file_check(const char *path, const kg_logger *log);
// `columns` is null-terminated, and is for records whose fields vary, such as events. If it is
// null, the first record gives the columns.
kg_status kg_record_file_open(kg_record_file **file, const char *path, const char *const *columns,
                              const kg_logger *log);
// Each record reaches the operating system at once, and whole.
kg_status kg_record_file_write(kg_record_file *file, const kg_record *record);
kg_status kg_record_file_close(kg_record_file **file);
