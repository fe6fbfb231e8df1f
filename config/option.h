// Each setting is declared once, as a row of a table. The row feeds YAML, --set, help and docs.
//
//     typedef struct { int levels; const char *model; } settings;
//     static const kg_option options[] = {
//         {KG_OPTION(settings, levels, KG_INT), .fallback = "4", .min = 1, .max = 8,
//          .help = "Levels of the pyramid"},
//         {KG_OPTION(settings, model, KG_TEXT), .fallback = "builtin", .help = "A model file"},
//         {0}};
#pragma once

#include "config/document.h"

#include <stddef.h>

// With the C type of the field. A list is a YAML list, or text with commas.
typedef enum {
    KG_BOOL,    // bool
    KG_INT,     // int
    KG_FLOAT,   // float
    KG_DOUBLE,  // double
    KG_TIME,    // double seconds, from 12.5, 1:02.5 or 1:00:02
    KG_TEXT,    // const char *
    KG_CHOICE,  // int or an enum: an index into `choices`
    KG_CHOICES, // unsigned: bit n for choices[n]
    KG_NUMBERS, // kg_numbers
    KG_TEXTS,   // kg_texts, also null-terminated. Text is one item, and is not split at commas.
    KG_SHAPES,  // kg_shapes, from a map of names to lists of numbers. A flag adds NAME=1,2,3.
    KG_GROUP,   // A struct described by `table`, from a nested map.
    KG_INLINE,  // A struct described by `table`, whose rows count as rows of this table.
} kg_option_type;

typedef struct {
    int count;
    const double *values;
} kg_numbers;

typedef struct {
    int count;
    const char *const *values;
} kg_texts;

typedef struct {
    const char *name;
    kg_numbers numbers;
} kg_shape;

typedef struct {
    int count;
    const kg_shape *values;
} kg_shapes;

typedef struct kg_option {
    const char *name; // Null ends the table.
    kg_option_type type;
    size_t offset;
    const char *fallback;       // The default, as a user types it. Null leaves the field as it is.
    const char *help;           // One short line with no full stop.
    double min, max;            // Inclusive, for every number. Unchecked if both are zero.
    const char *const *choices; // Null-terminated.
    const struct kg_option *table;
    const char *first_fallback; // That of release 0.1.0, if it was another. Its receipts need it.
    bool required;
    bool retired; // Still read, so that its stage can migrate it and warn, but never written or
                  // listed.
                  // Such rows come last.
} kg_option;

#define KG_OPTION(structure, field, option_type)                                                   \
    .name = #field, .type = (option_type), .offset = offsetof(structure, field)

// Sets every field from `map`, or from its default. `map` may be null. Strings and lists live in
// the arena. A mistake is KG_INVALID, logged with its file, its line and the nearest valid name.
kg_status kg_options_read(const kg_option *table, void *target, const kg_node *map, kg_arena *arena,
                          const kg_logger *log);

// One value, as a user types it.
kg_status kg_option_parse(const kg_option *row, void *field, const char *text, kg_arena *arena,
                          const kg_logger *log);

// The items of a list as options read it: inner lists are flattened, a lone value is one item, and
// if `split`, text is cut at commas.
kg_status kg_node_items(kg_node **items, const kg_node *node, bool split, kg_arena *arena,
                        const kg_logger *log);

// Adds the fields to `map`, such that reading it gives them back.
void kg_options_write(const kg_option *table, const void *source, kg_node *map, kg_arena *arena);
// The same as YAML text in the arena. Null if memory runs out.
const char *kg_options_print(const kg_option *table, const void *source, kg_arena *arena);

// Row number `index`, counting through KG_INLINE tables, with its offset from the outer struct.
// False after the last.
bool kg_option_at(const kg_option *table, int index, kg_option *row);
bool kg_option_find(const kg_option *table, const char *name, kg_option *row);
// What the option accepts, such as "whole number, 1 to 8". In the arena.
const char *kg_option_describe(const kg_option *row, kg_arena *arena);
