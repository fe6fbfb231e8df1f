#include "pipeline/graph/catalogue.h"

#include "config/text.h"

#include <string.h>
#include <strings.h>

const kg_stage_type *kg_stage_type_named(const char *name) {
    const kg_stage_type *const *type = kg_stage_types;
    while (*type && strcasecmp((*type)->name, name) != 0)
        type++;
    return *type;
}

const char *kg_usual_name(const kg_stage_type *type) {
    return type->usual_name ? type->usual_name : type->name;
}

bool kg_stage_type_is_source(const kg_stage_type *type) {
    return type && !type->inputs[0].type && !type->reads_records && !type->reads_events;
}

bool kg_product_is(const kg_product_type *type, const kg_product_type *wanted) {
    while (type && type != wanted)
        type = type->extends;
    return type;
}

const kg_flag *kg_flag_find(const char *name, const char *value, const kg_stage_type **type) {
    const kg_flag *found = NULL;
    for (const kg_stage_type *const *each = kg_stage_types; *each; each++) {
        for (const kg_flag *flag = (*each)->flags; flag && flag->name; flag++) {
            if (strcmp(flag->name, name) != 0)
                continue;
            bool claimed = value && flag->accepts && flag->accepts(value);
            if (claimed || !flag->accepts || !found) {
                found = flag;
                *type = *each;
            }
            if (claimed)
                return flag;
        }
    }
    return found;
}

const char *kg_usual_producer(const kg_stage_type *type) {
    return type->flags ? type->flags[0].from : NULL;
}

const kg_stage_type *kg_entry_type(const kg_node *entry) {
    const kg_node *type = kg_node_find(entry, "type");
    return type ? kg_stage_type_named(type->text) : NULL;
}

kg_node *kg_entry_of_type(const kg_node *stages, const kg_stage_type *type) {
    kg_node *entry = stages->first;
    while (entry && kg_entry_type(entry) != type)
        entry = entry->next;
    return entry;
}

kg_node *kg_entry_add(kg_node *stages, const kg_stage_type *type, const char *name,
                      const char *origin, kg_arena *arena) {
    const char *stem = name ? name : kg_usual_name(type);
    name = stem;
    for (int number = 2; !arena->failed && kg_node_find(stages, name); number++)
        name = kg_text_format(arena, "%s%d", stem, number);
    kg_node *entry = kg_node_add(arena, stages, name, KG_NODE_MAP, NULL);
    if (entry)
        entry->origin = origin;
    return kg_node_add(arena, entry, "type", KG_NODE_TEXT, type->name) ? entry : NULL;
}

bool kg_node_is_edit(const kg_node *node) {
    return !node->line && node->origin;
}
