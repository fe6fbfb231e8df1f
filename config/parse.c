// YAML text to a tree. libyaml's own loader has no limits and lets duplicate keys pass.
#include "config/document.h"
#include "config/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

typedef struct anchor {
    const char *name;
    const kg_node *node;
    struct anchor *earlier;
} anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text, *origin;
    size_t size;
    kg_arena *arena;
    const kg_logger *log;
    anchor *anchors;
    int values;
    size_t letters;
} reader;

static kg_status refuse(const reader *in, size_t line, const char *problem) {
    return kg_fail(in->log, KG_INVALID, "%s:%zu: %s", in->origin, line + 1, problem);
}

static kg_status refuse_here(const reader *in, const char *problem) {
    return refuse(in, in->event.start_mark.line, problem);
}

static size_t line_at(const reader *in, size_t offset) {
    size_t line = 0;
    for (size_t i = 0; i < offset && i < in->size; i++)
        line += in->text[i] == '\n';
    return line;
}

// libyaml's words do not name the commonest causes.
static const char *plain_problem(const reader *in) {
    const yaml_parser_t *parser = &in->parser;
    int next = parser->buffer.pointer < parser->buffer.last ? *parser->buffer.pointer : 0;
    if (next == '\t')
        return "found a tab; YAML is indented with spaces";
    if (next == '`')
        return "found a backtick; remove the Markdown around the YAML";
    if (strstr(parser->problem, "escape") || strstr(parser->problem, "hexdecimal"))
        return "a backslash in double quotes starts an escape; use single quotes";
    const char *odd_space = memmem(in->text, in->size, "\xc2\xa0", 2);
    if (odd_space)
        return kg_text_format(in->arena,
                              "%s; line %zu has a no-break space, which YAML takes for a letter",
                              parser->problem, line_at(in, odd_space - in->text) + 1);
    return parser->context ? kg_text_format(in->arena, "%s %s from line %zu", parser->problem,
                                            parser->context, parser->context_mark.line + 1)
                           : parser->problem;
}

static kg_status explain_syntax(const reader *in) {
    const yaml_parser_t *parser = &in->parser;
    if (!parser->problem)
        return kg_out_of_memory(in->log);
    if (parser->error == YAML_READER_ERROR)
        return refuse(in, line_at(in, parser->problem_offset),
                      kg_text_format(in->arena, "%s; save the file as UTF-8", parser->problem));
    return refuse(in, parser->problem_mark.line, plain_problem(in));
}

static kg_status advance(reader *in) {
    yaml_event_delete(&in->event);
    return yaml_parser_parse(&in->parser, &in->event) ? KG_OK : explain_syntax(in);
}

static kg_status count_value(reader *in, int depth) {
    if (depth > KG_YAML_MOST_DEPTH)
        return refuse_here(in, kg_text_format(in->arena, "nested deeper than the limit of %d",
                                              KG_YAML_MOST_DEPTH));
    if (++in->values > KG_YAML_MOST_VALUES)
        return refuse_here(
            in, kg_text_format(in->arena, "more values than the limit of %d", KG_YAML_MOST_VALUES));
    return KG_OK;
}

// Twice the file's limit, since UTF-16 and escapes can grow by half as UTF-8.
static kg_status count_text(reader *in, const char *text) {
    in->letters += text ? strlen(text) : 0;
    if (in->letters > 2 * (size_t)KG_YAML_MOST_BYTES)
        return refuse_here(in, "more text than the limit of 2 MiB, with aliases expanded");
    return KG_OK;
}

static bool is_collection(const kg_node *node) {
    return node->kind == KG_NODE_LIST || node->kind == KG_NODE_MAP;
}

// Aliases count at their expanded size, or a few lines could stand for billions of values.
static kg_status count_tree(reader *in, const kg_node *node, int depth) {
    kg_status status = count_value(in, depth + is_collection(node));
    if (!status)
        status = count_text(in, node->text);
    for (const kg_node *child = node->first; child && !status; child = child->next)
        if (!(status = count_text(in, child->key)))
            status = count_tree(in, child, depth + 1);
    return status;
}

static kg_status read_alias(reader *in, kg_node **node, int depth) {
    const char *name = (const char *)in->event.data.alias.anchor;
    const anchor *found = in->anchors;
    while (found && strcmp(found->name, name) != 0)
        found = found->earlier;
    if (!found)
        return refuse_here(in, kg_text_format(in->arena, "no anchor &%s ends before here", name));
    kg_status status = count_tree(in, found->node, depth);
    if (status)
        return status;
    *node = kg_node_copy(in->arena, found->node);
    return *node ? KG_OK : kg_out_of_memory(in->log);
}

static kg_status read_node(reader *in, kg_node **node, int depth);

// `<<` takes a map or a list of maps. The map's own keys win, and then the earlier maps.
static kg_status inherit(reader *in, kg_node *map, const kg_node *from) {
    if (!is_collection(from))
        return kg_node_fail(from, in->log, "<< takes a map, such as *name");
    kg_status status = KG_OK;
    for (kg_node *child = from->first, *next; child && !status; child = next) {
        next = child->next;
        if (from->kind == KG_NODE_LIST)
            status = inherit(in, map, child);
        else if (!kg_node_find(map, child->key))
            kg_node_append(map, child);
    }
    return status;
}

static kg_status read_entry(reader *in, kg_node *map, kg_node *inherited, int depth) {
    kg_node *key, *value;
    kg_status status = read_node(in, &key, depth);
    if (status)
        return status;
    if (is_collection(key))
        return kg_node_fail(key, in->log, "a key must be plain text");
    const kg_node *earlier = kg_node_find(map, key->text);
    if (earlier)
        return kg_node_fail(key, in->log, "duplicate key '%s', first on line %d", key->text,
                            earlier->line);
    bool merges = !strcmp(key->text, "<<") && in->event.type == YAML_SCALAR_EVENT &&
                  in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    status = advance(in);
    if (!status)
        status = read_node(in, &value, depth);
    if (status)
        return status;
    value->key = key->text;
    value->line = key->line;
    kg_node_append(merges ? inherited : map, value);
    return KG_OK;
}

static kg_status read_children(reader *in, kg_node *parent, int depth) {
    kg_node inherited = {.kind = KG_NODE_LIST};
    for (;;) {
        kg_status status = advance(in);
        if (status)
            return status;
        if (in->event.type == YAML_SEQUENCE_END_EVENT || in->event.type == YAML_MAPPING_END_EVENT)
            return inherit(in, parent, &inherited);
        kg_node *item = NULL;
        status = parent->kind == KG_NODE_MAP ? read_entry(in, parent, &inherited, depth)
                                             : read_node(in, &item, depth);
        if (status)
            return status;
        if (item)
            kg_node_append(parent, item);
    }
}

static kg_status read_scalar(reader *in, kg_node *node) {
    const char *text = (const char *)in->event.data.scalar.value;
    size_t size = in->event.data.scalar.length;
    if (strlen(text) != size)
        return refuse_here(in, "text cannot hold a zero byte");
    node->text = kg_text_copy(in->arena, text, size);
    if (in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && kg_node_means_null(text))
        node->kind = KG_NODE_NULL;
    return count_text(in, text);
}

// Starts at the node's first event and stops at its last. `depth` counts the collections around it.
static kg_status read_node(reader *in, kg_node **node, int depth) {
    const yaml_event_t *event = &in->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(in, node, depth);
    bool scalar = event->type == YAML_SCALAR_EVENT, map = event->type == YAML_MAPPING_START_EVENT;
    const char *name = (const char *)(scalar ? event->data.scalar.anchor
                                      : map  ? event->data.mapping_start.anchor
                                             : event->data.sequence_start.anchor);
    name = name ? kg_text_copy(in->arena, name, strlen(name)) : NULL;
    anchor *named = name ? kg_arena_alloc(in->arena, 1, sizeof *named) : NULL;
    *node = kg_node_make(in->arena, scalar ? KG_NODE_TEXT : map ? KG_NODE_MAP : KG_NODE_LIST, NULL);
    if (!*node)
        return kg_out_of_memory(in->log);
    (*node)->origin = in->origin;
    (*node)->line = (int)event->start_mark.line + 1;
    kg_status status = count_value(in, depth + !scalar);
    if (!status)
        status = scalar ? read_scalar(in, *node) : read_children(in, *node, depth + 1);
    if (!status && named) {
        // A copy, because `<<` takes the entries out of a map that is written in place.
        *named = (anchor){name, kg_node_copy(in->arena, *node), in->anchors};
        in->anchors = named;
    }
    return !status && in->arena->failed ? kg_out_of_memory(in->log) : status;
}

static kg_status read_stream(reader *in, kg_node **root) {
    for (;;) {
        kg_status status = advance(in);
        if (status || in->event.type == YAML_STREAM_END_EVENT)
            return status;
        if (in->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        kg_node *document;
        status = advance(in);
        if (!status)
            status = read_node(in, &document, 0);
        if (status)
            return status;
        if (document->kind != KG_NODE_NULL && (*root)->kind != KG_NODE_NULL)
            return kg_node_fail(document, in->log, "a second document; a file holds only one");
        if (document->kind != KG_NODE_NULL)
            *root = document;
    }
}

kg_status kg_document_parse(kg_node **root, const char *text, size_t size, const char *origin,
                            kg_arena *arena, const kg_logger *log) {
    if (size > KG_YAML_MOST_BYTES)
        return kg_fail(log, KG_INVALID, "%s: larger than the limit of 1 MiB for YAML", origin);
    reader in = {.text = text, .size = size, .arena = arena, .log = log};
    in.origin = kg_text_copy(arena, origin, strlen(origin));
    *root = kg_node_make(arena, KG_NODE_NULL, NULL);
    if (!*root || !yaml_parser_initialize(&in.parser))
        return kg_out_of_memory(log);
    (*root)->origin = in.origin;
    yaml_parser_set_input_string(&in.parser, (const unsigned char *)text, size);
    kg_status status = read_stream(&in, root);
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    return status;
}

kg_status kg_document_read(kg_node **root, const char *path, kg_arena *arena,
                           const kg_logger *log) {
    char *text = malloc(KG_YAML_MOST_BYTES + 1);
    FILE *file = text ? fopen(path, "rbe") : NULL;
    size_t size = file ? fread(text, 1, KG_YAML_MOST_BYTES + 1, file) : 0;
    kg_status status = file && !ferror(file)
                           ? kg_document_parse(root, text, size, path, arena, log)
                           : kg_fail(log, KG_INVALID, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    free(text);
    return status;
}
