#include "pipeline/records/record.h"

#include "common/numbers.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void kg_record_free(kg_record *record) {
    free(record->entries);
    *record = (kg_record){0};
}

static void add(kg_record *record, kg_entry entry) {
    if (record->count == record->capacity && !record->failed) {
        int capacity = 2 * record->capacity + 16;
        kg_entry *entries = realloc(record->entries, capacity * sizeof *entries);
        record->failed = !entries;
        if (entries) {
            record->entries = entries;
            record->capacity = capacity;
        }
    }
    if (!record->failed)
        record->entries[record->count++] = entry;
}

void kg_record_precise(kg_record *record, const char *name, double value, int decimals) {
    add(record, (kg_entry){KG_ENTRY_NUMBER, name, .number = value, .decimals = decimals});
}

void kg_record_number(kg_record *record, const char *name, double value) {
    kg_record_precise(record, name, value, 4);
}

void kg_record_integer(kg_record *record, const char *name, int64_t value) {
    add(record, (kg_entry){KG_ENTRY_INTEGER, name, .number = (double)value});
}

void kg_record_bool(kg_record *record, const char *name, bool value) {
    add(record, (kg_entry){KG_ENTRY_BOOL, name, .number = value});
}

void kg_record_text(kg_record *record, const char *name, const char *value) {
    add(record, (kg_entry){KG_ENTRY_TEXT, name, .text = value});
}

void kg_record_group(kg_record *record, const char *name, bool known) {
    add(record, (kg_entry){KG_ENTRY_GROUP, name, .number = known});
}

void kg_record_list(kg_record *record, const char *name) {
    add(record, (kg_entry){KG_ENTRY_LIST, name, .number = true});
}

void kg_record_end(kg_record *record) {
    add(record, (kg_entry){.kind = KG_ENTRY_END});
}

void kg_record_append(kg_record *record, const kg_record *more) {
    for (int i = 0; i < more->count; i++)
        add(record, more->entries[i]);
    record->failed |= more->failed;
}

int kg_five_figures(double value) {
    return isnormal(value) ? kg_clamp(4 - (int)floor(log10(fabs(value))), 1, 12) : 1;
}

void kg_record_moment(kg_record *record, int64_t frame, double time) {
    kg_record_integer(record, "frame", frame);
    kg_record_precise(record, "time", time, KG_TIME_DECIMALS);
}

int kg_record_next(const kg_record *record, int index) {
    int depth = 0;
    do {
        kg_entry_kind kind = record->entries[index++].kind;
        depth += (kind == KG_ENTRY_GROUP || kind == KG_ENTRY_LIST) - (kind == KG_ENTRY_END);
    } while (depth > 0 && index < record->count);
    return index;
}

bool kg_record_continues(const kg_record *record, int index) {
    return index < record->count && record->entries[index].kind != KG_ENTRY_END;
}

const kg_entry *kg_record_find(const kg_record *record, const char *name) {
    for (int i = 0; kg_record_continues(record, i); i = kg_record_next(record, i))
        if (!strcmp(record->entries[i].name, name))
            return &record->entries[i];
    return NULL;
}

static json_t *json_of_number(const kg_entry *entry) {
    double scale = pow(10, entry->decimals);
    double rounded = round(entry->number * scale) / scale + 0.0; // Adding zero turns -0 into 0.
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

static json_t *json_of_entry(const kg_record *record, int index);

// Takes over `value`. A group that is opened again gains the new members.
static int set_member(json_t *object, const char *name, json_t *value) {
    json_t *earlier = json_object_get(object, name);
    if (!value || !json_is_object(earlier))
        return json_object_set_new(object, name, value);
    int failed = json_is_object(value) ? json_object_update_recursive(earlier, value) : 0;
    json_decref(value);
    return failed;
}

static json_t *json_of_members(const kg_record *record, int first, bool list) {
    json_t *parent = list ? json_array() : json_object();
    for (int i = first; kg_record_continues(record, i); i = kg_record_next(record, i)) {
        json_t *value = json_of_entry(record, i);
        if (list ? json_array_append_new(parent, value)
                 : set_member(parent, record->entries[i].name, value)) {
            json_decref(parent);
            return NULL;
        }
    }
    return parent;
}

static json_t *json_of_entry(const kg_record *record, int index) {
    const kg_entry *entry = &record->entries[index];
    switch (entry->kind) {
    case KG_ENTRY_NUMBER:
        return json_of_number(entry);
    case KG_ENTRY_INTEGER:
        return json_integer((json_int_t)entry->number);
    case KG_ENTRY_BOOL:
        return json_boolean(entry->number != 0);
    case KG_ENTRY_TEXT:
        return entry->text ? json_string(entry->text) : json_null();
    default:
        return entry->number != 0 ? json_of_members(record, index + 1, entry->kind == KG_ENTRY_LIST)
                                  : json_null();
    }
}

char *kg_record_json(const kg_record *record) {
    json_t *object = record->failed ? NULL : json_of_members(record, 0, false);
    char *text = json_dumps(object, JSON_REAL_PRECISION(15));
    json_decref(object);
    return text;
}

void kg_record_box(kg_record *record, kg_box box) {
    kg_record_group(record, "box", true);
    kg_record_precise(record, "x", box.left + 0.5, 1);
    kg_record_precise(record, "y", box.top + 0.5, 1);
    kg_record_precise(record, "width", box.right - box.left, 1);
    kg_record_precise(record, "height", box.bottom - box.top, 1);
    kg_record_end(record);
}
