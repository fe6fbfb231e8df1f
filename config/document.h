// A YAML document as a tree that remembers where each value came from.
#pragma once

#include "common/memory.h"
#include "common/status.h"

enum { KG_YAML_MOST_BYTES = 1 << 20, KG_YAML_MOST_DEPTH = 32, KG_YAML_MOST_VALUES = 10000 };

typedef enum { KG_NODE_NULL, KG_NODE_TEXT, KG_NODE_LIST, KG_NODE_MAP } kg_node_kind;

// Nodes live in the arena that they were made with.
typedef struct kg_node {
    kg_node_kind kind;
    const char *key;  // For an entry of a map.
    const char *text; // For KG_NODE_TEXT.
    struct kg_node *first, *last, *next;
    const char *origin; // A file's name, or the flag that gave the value.
    int line;           // From 1. Zero where the origin has no lines.
} kg_node;

// Aliases and `<<` are expanded. A duplicate key, a second document, and input beyond the limits
// are refused, as KG_INVALID. An empty document is KG_NODE_NULL.
kg_status kg_document_read(kg_node **root, const char *path, kg_arena *arena, const kg_logger *log);
kg_status kg_document_parse(kg_node **root, const char *text, size_t size, const char *origin,
                            kg_arena *arena, const kg_logger *log);

// The tree as YAML text in the arena. Null if memory runs out, or some text is not UTF-8.
const char *kg_document_print(const kg_node *root, kg_arena *arena);

// Null if `map` is null, is no map, or lacks the key.
kg_node *kg_node_find(const kg_node *map, const char *key);
int kg_node_count(const kg_node *parent);

// These two copy their strings, and give null if the arena has failed or `parent` is null.
kg_node *kg_node_make(kg_arena *arena, kg_node_kind kind, const char *text);
// Appends a node with its parent's origin. `key` is null in a list.
kg_node *kg_node_add(kg_arena *arena, kg_node *parent, const char *key, kg_node_kind kind,
                     const char *text);
void kg_node_append(kg_node *parent, kg_node *child);
// Puts `entry` in the place of the one with its key, or at the end.
void kg_node_put(kg_node *map, kg_node *entry);
void kg_node_remove(kg_node *map, const char *key); // If it has it.
// A deep copy that shares its strings, and belongs to no parent. Null if the arena has failed.
kg_node *kg_node_copy(kg_arena *arena, const kg_node *node);
// Whether YAML reads this, unquoted, as no value.
bool kg_node_means_null(const char *text);

// Logs "ORIGIN:LINE: message" as an error.
__attribute__((format(printf, 3, 4))) void kg_node_log(const kg_node *node, const kg_logger *log,
                                                       const char *format, ...);
#define kg_node_fail(node, log, ...) (kg_node_log(node, log, __VA_ARGS__), KG_INVALID)
