// A tree to YAML text.
#include "config/document.h"
#include "config/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

// libyaml's check of UTF-8 passes surrogates and values past U+10FFFF, which it cannot read back.
static bool is_beyond_unicode(const unsigned char *byte) {
    for (; *byte; byte++)
        if (*byte > 0xf4 || (*byte == 0xf4 && byte[1] >= 0x90) ||
            (*byte == 0xed && byte[1] >= 0xa0))
            return true;
    return false;
}

static int add_scalar(yaml_document_t *document, const char *text, bool quoted) {
    if (is_beyond_unicode((const unsigned char *)text))
        return 0;
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                           : YAML_ANY_SCALAR_STYLE);
}

// Gives libyaml's number for the node, or 0.
static int add_node(yaml_document_t *document, const kg_node *node) {
    if (node->kind == KG_NODE_NULL)
        return add_scalar(document, "null", false);
    if (node->kind == KG_NODE_TEXT)
        return add_scalar(document, node->text, kg_node_means_null(node->text));
    bool map = node->kind == KG_NODE_MAP;
    int parent = map ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                     : yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);
    for (const kg_node *child = node->first; child && parent; child = child->next) {
        int key = map ? add_scalar(document, child->key, !strcmp(child->key, "<<")) : 1;
        int value = key ? add_node(document, child) : 0;
        if (!value || !(map ? yaml_document_append_mapping_pair(document, parent, key, value)
                            : yaml_document_append_sequence_item(document, parent, value)))
            return 0;
    }
    return parent;
}

static bool emit(yaml_emitter_t *emitter, const kg_node *root) {
    yaml_document_t document;
    if (!yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1))
        return false;
    if (add_node(&document, root))
        return yaml_emitter_dump(emitter, &document);
    yaml_document_delete(&document);
    return false;
}

const char *kg_document_print(const kg_node *root, kg_arena *arena) {
    char *buffer = NULL;
    size_t size = 0;
    FILE *stream = root && !arena->failed ? open_memstream(&buffer, &size) : NULL;
    if (!stream)
        return NULL;
    yaml_emitter_t emitter;
    bool done = yaml_emitter_initialize(&emitter);
    if (done) {
        yaml_emitter_set_output_file(&emitter, stream);
        yaml_emitter_set_unicode(&emitter, 1);
        yaml_emitter_set_width(&emitter, -1);
        done = emit(&emitter, root);
        yaml_emitter_delete(&emitter);
    }
    const char *text = !fclose(stream) && done ? kg_text_copy(arena, buffer, size) : NULL;
    free(buffer);
    return arena->failed ? NULL : text;
}
