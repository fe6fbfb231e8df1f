#include "config/document.h"
#include "config/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

kg_node *kg_node_find(const kg_node *map, const char *key) {
    if (!map || map->kind != KG_NODE_MAP)
        return NULL;
    kg_node *entry = map->first;
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

int kg_node_count(const kg_node *parent) {
    int count = 0;
    for (const kg_node *child = parent ? parent->first : NULL; child; child = child->next)
        count++;
    return count;
}

kg_node *kg_node_make(kg_arena *arena, kg_node_kind kind, const char *text) {
    kg_node *node = kg_arena_alloc(arena, 1, sizeof *node);
    if (!node)
        return NULL;
    node->kind = kind;
    node->text = text ? kg_text_copy(arena, text, strlen(text)) : "";
    return arena->failed ? NULL : node;
}

kg_node *kg_node_add(kg_arena *arena, kg_node *parent, const char *key, kg_node_kind kind,
                     const char *text) {
    kg_node *node = parent ? kg_node_make(arena, kind, text) : NULL;
    if (!node)
        return NULL;
    node->key = key ? kg_text_copy(arena, key, strlen(key)) : NULL;
    if (arena->failed)
        return NULL;
    node->origin = parent->origin;
    kg_node_append(parent, node);
    return node;
}

void kg_node_append(kg_node *parent, kg_node *child) {
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

void kg_node_put(kg_node *map, kg_node *entry) {
    kg_node *old = kg_node_find(map, entry->key);
    if (!old) {
        kg_node_append(map, entry);
        return;
    }
    entry->next = old->next;
    *old = *entry;
}

void kg_node_remove(kg_node *map, const char *key) {
    kg_node *entry = map->first;
    map->first = map->last = NULL;
    for (kg_node *next; entry; entry = next) {
        next = entry->next;
        if (strcmp(entry->key, key) != 0)
            kg_node_append(map, entry);
    }
}

kg_node *kg_node_copy(kg_arena *arena, const kg_node *node) {
    kg_node *copy = kg_arena_alloc(arena, 1, sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *node;
    copy->first = copy->last = copy->next = NULL;
    for (const kg_node *child = node->first; child; child = child->next) {
        kg_node *child_copy = kg_node_copy(arena, child);
        if (!child_copy)
            return NULL;
        kg_node_append(copy, child_copy);
    }
    return copy;
}

bool kg_node_means_null(const char *text) {
    return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}

void kg_node_log(const kg_node *node, const kg_logger *log, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!node || !node->origin)
        kg_log(log, KG_LOG_ERROR, "%s", message);
    else if (node->line)
        kg_log(log, KG_LOG_ERROR, "%s:%d: %s", node->origin, node->line, message);
    else
        kg_log(log, KG_LOG_ERROR, "%s: %s", node->origin, message);
}
