#include "config/assign.h"

#include "config/text.h"

#include <string.h>

static kg_node *put(kg_node *map, kg_node *entry, const char *key, const char *origin) {
    if (!entry)
        return NULL;
    entry->key = key;
    entry->origin = origin;
    entry->line = 0;
    kg_node_put(map, entry);
    return kg_node_find(map, key);
}

kg_status kg_node_assign(kg_node *map, const char *assignment, size_t skipped, bool as_text,
                         kg_arena *arena, const kg_logger *log) {
    const char *equals = strchr(assignment + skipped, '='), *rest = assignment + skipped;
    if (!equals)
        return kg_fail(log, KG_INVALID, "--set takes OPTION=VALUE, not '%s'", assignment);
    const char *origin =
        kg_text_format(arena, "--set %.*s", (int)(equals - assignment), assignment);
    const char *key = kg_text_copy(arena, rest, strcspn(rest, ".="));
    for (int depth = 1; !arena->failed && (rest += strlen(key)) < equals; depth++) {
        if (depth == KG_YAML_MOST_DEPTH)
            return kg_fail(log, KG_INVALID, "--set: nested deeper than the limit of %d", depth);
        kg_node *inner = kg_node_find(map, key);
        map = inner && inner->kind == KG_NODE_MAP
                  ? inner
                  : put(map, kg_node_make(arena, KG_NODE_MAP, NULL), key, origin);
        rest++;
        key = kg_text_copy(arena, rest, strcspn(rest, ".="));
    }
    const char *text = equals + 1;
    kg_node *value = NULL;
    if (as_text || (*text != '[' && *text != '{')) {
        value = kg_node_make(arena, *text ? KG_NODE_TEXT : KG_NODE_NULL, text);
    } else {
        kg_status status = kg_document_parse(&value, text, strlen(text), origin, arena, log);
        if (status)
            return status;
    }
    if (arena->failed)
        return kg_out_of_memory(log);
    put(map, value, key, origin);
    return KG_OK;
}
