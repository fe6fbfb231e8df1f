// Looking up types of stage and their flags, and stages in a document.
#pragma once

#include "pipeline/stage.h"

const kg_stage_type *kg_stage_type_named(const char *name); // Null if there is none.
const char *kg_usual_name(const kg_stage_type *type);
bool kg_stage_type_is_source(const kg_stage_type *type);
bool kg_product_is(const kg_product_type *type, const kg_product_type *wanted);

// The flag that takes `value`, or any of that name if `value` is null. Null if there is none.
const kg_flag *kg_flag_find(const char *name, const char *value, const kg_stage_type **type);
// The type of stage that one of this type reads when `from` is left out, if its flags name one.
const char *kg_usual_producer(const kg_stage_type *type);

// An entry is a stage's map in a document's `stages`. Null if its type is missing or unknown.
const kg_stage_type *kg_entry_type(const kg_node *entry);
kg_node *kg_entry_of_type(const kg_node *stages, const kg_stage_type *type); // The first, or null.
// `name` may be null, and gets a number if it is taken. Null if the arena has failed.
kg_node *kg_entry_add(kg_node *stages, const kg_stage_type *type, const char *name,
                      const char *origin, kg_arena *arena);
// Whether a flag or --set gave the node.
bool kg_node_is_edit(const kg_node *node);
