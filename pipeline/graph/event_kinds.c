#include "pipeline/graph/event_kinds.h"

#include "common/numbers.h"
#include "config/text.h"
#include "pipeline/graph/catalogue.h"

#include <stdio.h>
#include <string.h>

// These only fix an order, which columns, colours and receipts depend on. What they leave out
// follows them, in the order of its declaration.
static const char *const FIRST_KINDS[] = {"motion_start", "motion_end", "cross",
                                          "cut",          "lighting",   "surprise",
                                          "signal_lost",  "signal_back"};
static const char *const FIRST_FIELDS[] = {"type",     "frame",  "time",      "zone",
                                           "line",     "object", "direction", "speed_",
                                           "duration", "change", "surprise"};
static const char *const FIRST_STAGES[] = {"zones", "lighting", "hgae", "cfgrbm"};

enum { LONGEST_NAME = 32, MOST_COLUMNS = KG_MOST_EVENT_KINDS * KG_MOST_EVENT_FIELDS };

const char *kg_event_names[KG_MOST_EVENT_KINDS + 1];
char kg_usual_events[KG_MOST_EVENT_KINDS * LONGEST_NAME];
unsigned kg_usual_event_kinds = ~0u;
static const char *field_names[MOST_COLUMNS + 1];
static const char *stage_names[KG_MOST_INPUTS + 1];

static int place_in(const char *const *names, const char *name) {
    int place = 0;
    while (names[place] && strcmp(names[place], name) != 0)
        place++;
    return place;
}

// A kind that finds no room has no index, and kg_events_check refuses it.
static void add_name(const char **names, int most, const char *name) {
    int place = place_in(names, name);
    if (place < most)
        names[place] = name;
}

// A box is a group, with a column for each member.
static void add_field(const char *name) {
    static const char *const OF_BOX[] = {"box_x", "box_y", "box_width", "box_height"};
    if (strcmp(name, "box") != 0)
        add_name(field_names, MOST_COLUMNS, name);
    else
        for (int i = 0; i < KG_COUNT(OF_BOX); i++)
            add_name(field_names, MOST_COLUMNS, OF_BOX[i]);
}

static void gather_from(const kg_stage_type *stage) {
    for (int i = 0; i < KG_MOST_EVENT_TYPES && stage->events[i]; i++) {
        const kg_event_type *type = stage->events[i];
        add_name(kg_event_names, KG_MOST_EVENT_KINDS, type->name);
        if (stage->events_on_request && kg_event_index(type) < KG_MOST_EVENT_KINDS)
            kg_usual_event_kinds &= ~(1u << kg_event_index(type));
        for (int field = 0; field < KG_MOST_EVENT_FIELDS && type->fields[field].name; field++)
            add_field(type->fields[field].name);
    }
    if (stage->file_field)
        add_name(field_names, MOST_COLUMNS, stage->file_field);
    // Every stage reads the source in any case.
    if (stage->events[0] && stage->product && !kg_stage_type_is_source(stage))
        add_name(stage_names, KG_MOST_INPUTS, stage->name);
}

// Option tables point at the lists, so they must be whole before anything runs.
__attribute__((constructor)) static void gather(void) {
    memcpy(kg_event_names, FIRST_KINDS, sizeof FIRST_KINDS);
    memcpy(field_names, FIRST_FIELDS, sizeof FIRST_FIELDS);
    memcpy(stage_names, FIRST_STAGES, sizeof FIRST_STAGES);
    for (const kg_stage_type *const *stage = kg_stage_types; *stage; stage++)
        gather_from(*stage);
    add_field("clock");
    add_field("source");
    for (int i = 0; kg_event_names[i]; i++)
        if (kg_usual_event_kinds >> i & 1)
            snprintf(strchr(kg_usual_events, 0), LONGEST_NAME, "%s%s", i ? "," : "",
                     kg_event_names[i]);
}

int kg_event_index(const kg_event_type *type) {
    return place_in(kg_event_names, type->name);
}

unsigned kg_events_emitted_by(const kg_stage_type *type) {
    unsigned kinds = 0;
    for (int i = 0; i < KG_MOST_EVENT_TYPES && type->events[i]; i++)
        kinds |= 1u << kg_event_index(type->events[i]);
    return kinds;
}

static bool declares_input(const kg_stage_type *reader, const kg_product_type *product) {
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        if (reader->inputs[i].type == product)
            return true;
    return false;
}

int kg_event_inputs(const kg_stage_type *reader, kg_input_type *inputs, unsigned *kinds) {
    int count = 0;
    for (int i = 0; reader->reads_events && stage_names[i]; i++) {
        const kg_stage_type *type = kg_stage_type_named(stage_names[i]);
        if (!type || type == reader || declares_input(reader, type->product))
            continue;
        inputs[count] = (kg_input_type){type->product, .optional = true};
        kinds[count++] = kg_events_emitted_by(type);
    }
    return count;
}

static bool takes_unit(const char *name) {
    return name[strlen(name) - 1] == '_';
}

const kg_event_field *kg_event_field_of(const kg_event_type *type, const kg_entry *entry) {
    for (int i = 0; i < KG_MOST_EVENT_FIELDS && type->fields[i].name; i++) {
        const char *name = type->fields[i].name;
        if (!strncmp(entry->name, name, strlen(name) + !takes_unit(name)))
            return &type->fields[i];
    }
    return NULL;
}

const char **kg_event_columns(const kg_units *units, kg_arena *arena) {
    const char **columns = kg_arena_alloc(arena, KG_COUNT(field_names), sizeof *columns);
    for (int i = 0; columns && field_names[i]; i++) {
        const char *name = columns[i] = field_names[i];
        if (takes_unit(name))
            columns[i] =
                kg_travel_column(units, kg_text_copy(arena, name, strlen(name) - 1), arena);
    }
    return columns;
}
