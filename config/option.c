// Option tables: finding and describing rows, and writing values out. values.c reads them in.
#include "config/option.h"

#include "config/text.h"

#include <string.h>

static bool find_row(const kg_option *table, int *index, kg_option *row) {
    for (; table && table->name; table++) {
        if (table->type == KG_INLINE) {
            if (!find_row(table->table, index, row))
                continue;
            row->offset += table->offset;
            return true;
        }
        if ((*index)-- == 0) {
            *row = *table;
            return true;
        }
    }
    return false;
}

bool kg_option_at(const kg_option *table, int index, kg_option *row) {
    return find_row(table, &index, row);
}

bool kg_option_find(const kg_option *table, const char *name, kg_option *row) {
    for (int i = 0; kg_option_at(table, i, row); i++)
        if (!strcmp(row->name, name))
            return true;
    return false;
}

const char *kg_option_describe(const kg_option *row, kg_arena *arena) {
    static const char *const NAMES[] = {[KG_BOOL] = "true or false",
                                        [KG_INT] = "a whole number",
                                        [KG_FLOAT] = "a number",
                                        [KG_DOUBLE] = "a number",
                                        [KG_TIME] = "seconds or H:M:S",
                                        [KG_TEXT] = "text",
                                        [KG_CHOICE] = "one of",
                                        [KG_CHOICES] = "any of",
                                        [KG_NUMBERS] = "a list of numbers",
                                        [KG_TEXTS] = "a list of texts",
                                        [KG_SHAPES] = "names with lists of numbers",
                                        [KG_GROUP] = "a map of options"};
    const char *name = NAMES[row->type];
    if (row->choices)
        return kg_text_format(arena, "%s %s", name, kg_text_join(arena, row->choices));
    if (row->min == 0 && row->max == 0)
        return name;
    const char *least = kg_text_of_number(arena, row->min, true);
    if (row->max >= 1e9)
        return kg_text_format(arena, "%s, at least %s", name, least);
    return kg_text_format(arena, "%s from %s to %s", name, least,
                          kg_text_of_number(arena, row->max, true));
}

static void write_numbers(kg_node *map, const char *key, kg_numbers numbers, kg_arena *arena) {
    kg_node *list = kg_node_add(arena, map, key, KG_NODE_LIST, NULL);
    for (int i = 0; i < numbers.count; i++)
        kg_node_add(arena, list, NULL, KG_NODE_TEXT,
                    kg_text_of_number(arena, numbers.values[i], false));
}

static void write_collection(const kg_option *row, const void *field, kg_node *map,
                             kg_arena *arena) {
    if (row->type == KG_NUMBERS) {
        write_numbers(map, row->name, *(const kg_numbers *)field, arena);
        return;
    }
    bool list = row->type == KG_CHOICES || row->type == KG_TEXTS;
    kg_node *node = kg_node_add(arena, map, row->name, list ? KG_NODE_LIST : KG_NODE_MAP, NULL);
    const kg_texts *texts = field;
    const kg_shapes *shapes = field;
    if (row->type == KG_GROUP)
        kg_options_write(row->table, field, node, arena);
    for (int i = 0; row->type == KG_CHOICES && row->choices[i]; i++)
        if (*(const unsigned *)field >> i & 1)
            kg_node_add(arena, node, NULL, KG_NODE_TEXT, row->choices[i]);
    for (int i = 0; row->type == KG_TEXTS && i < texts->count; i++)
        kg_node_add(arena, node, NULL, KG_NODE_TEXT, texts->values[i]);
    for (int i = 0; row->type == KG_SHAPES && i < shapes->count; i++)
        write_numbers(node, shapes->values[i].name, shapes->values[i].numbers, arena);
}

// Null for a number that is unset: one with no default, left outside its range.
static const char *number_text(const kg_option *row, double value, kg_arena *arena) {
    bool ranged = row->min != 0 || row->max != 0;
    bool unset = !row->fallback && value == 0 && ranged && (row->min > 0 || row->max < 0);
    return unset ? NULL : kg_text_of_number(arena, value, row->type == KG_FLOAT);
}

static void write_field(const kg_option *row, const void *field, kg_node *map, kg_arena *arena) {
    const char *text;
    switch (row->type) {
    case KG_BOOL:
        text = *(const bool *)field ? "true" : "false";
        break;
    case KG_INT:
        text = number_text(row, *(const int *)field, arena);
        break;
    case KG_FLOAT:
        text = number_text(row, *(const float *)field, arena);
        break;
    case KG_DOUBLE:
    case KG_TIME:
        text = number_text(row, *(const double *)field, arena);
        break;
    case KG_TEXT:
        text = *(const char *const *)field;
        break;
    case KG_CHOICE:
        text = row->choices[*(const int *)field];
        break;
    default:
        write_collection(row, field, map, arena);
        return;
    }
    if (text)
        kg_node_add(arena, map, row->name, KG_NODE_TEXT, text);
}

void kg_options_write(const kg_option *table, const void *source, kg_node *map, kg_arena *arena) {
    kg_option row;
    for (int i = 0; kg_option_at(table, i, &row); i++)
        if (!row.retired)
            write_field(&row, (const char *)source + row.offset, map, arena);
}

const char *kg_options_print(const kg_option *table, const void *source, kg_arena *arena) {
    kg_node *map = kg_node_make(arena, KG_NODE_MAP, NULL);
    kg_options_write(table, source, map, arena);
    return kg_document_print(map, arena);
}
