// A pipeline's document: reading it, and copying it.
#include "pipeline/graph/pipeline.h"

#include "config/presets.h"
#include "config/text.h"
#include "pipeline/graph/cameras.h"

#include <stdlib.h>
#include <string.h>

static kg_status check_version(kg_pipeline *pipeline, const kg_node *root) {
    const kg_node *node = kg_node_find(root, "version");
    if (!node)
        return KG_OK;
    double version;
    const char *end = kg_text_number(node->text, &version);
    if (end && !*end && version == KG_PIPELINE_VERSION)
        return KG_OK;
    return kg_node_fail(node, &pipeline->log, "this kinegate reads version %d, not '%.40s'",
                        KG_PIPELINE_VERSION, node->text);
}

// A document with nothing but cameras has the built-in stages.
static kg_status adopt_cameras(kg_pipeline *pipeline, const kg_node *root) {
    kg_arena *arena = &pipeline->arena;
    kg_node *listed = kg_node_find(root, "cameras"), *base = NULL;
    kg_status status = listed ? kg_cameras_check(listed, &pipeline->log) : KG_OK;
    if (!status && listed && !kg_node_find(root, "stages"))
        status = kg_base_read(&base, arena, &pipeline->log);
    pipeline->stages = kg_node_find(base ? base : root, "stages");
    pipeline->cameras = listed ? listed : kg_node_make(arena, KG_NODE_MAP, NULL);
    pipeline->camera_edits = kg_node_make(arena, KG_NODE_MAP, NULL);
    return !status && arena->failed ? kg_out_of_memory(&pipeline->log) : status;
}

static kg_status adopt(kg_pipeline *pipeline, const kg_node *root) {
    const kg_logger *log = &pipeline->log;
    kg_status status = check_version(pipeline, root);
    if (status)
        return status;
    for (const kg_node *key = root->kind == KG_NODE_MAP ? root->first : NULL; key;
         key = key->next) {
        kg_guess guess = {.word = key->key};
        kg_guess_offer(&guess, "stages");
        kg_guess_offer(&guess, "version");
        kg_guess_offer(&guess, "cameras");
        if (strcmp(guess.nearest, key->key) != 0)
            return kg_node_fail(key, log, "unknown key '%.200s'; %s", key->key,
                                kg_guess_hint(&guess, &pipeline->arena));
    }
    if ((status = adopt_cameras(pipeline, root)))
        return status;
    if (!pipeline->stages || pipeline->stages->kind != KG_NODE_MAP)
        return kg_node_fail(pipeline->stages ? pipeline->stages : root, log,
                            "expected 'stages:', and under it lines of 'NAME: {type: TYPE}'");
    pipeline->waiting = kg_node_make(&pipeline->arena, KG_NODE_LIST, NULL);
    return pipeline->waiting ? KG_OK : kg_out_of_memory(log);
}

static kg_pipeline *make_empty(const kg_logger *log) {
    kg_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return NULL;
    pipeline->log = *kg_redactor_open(&pipeline->redactor, log);
    pipeline->halt = &pipeline->stop;
    return pipeline;
}

static const char *own_text(kg_arena *arena, const char *text) {
    return text ? kg_text_copy(arena, text, strlen(text)) : NULL;
}

static kg_status load(kg_pipeline **handle, const char *path, const char *text, size_t size,
                      const kg_logger *log) {
    kg_pipeline *pipeline = *handle = make_empty(log);
    if (!pipeline)
        return kg_out_of_memory(kg_redactor_open(&(kg_redactor){0}, log));
    kg_arena *arena = &pipeline->arena;
    path = own_text(arena, path);
    pipeline->path = text ? NULL : path;
    kg_node *root;
    kg_status status = text   ? kg_document_parse(&root, text, size, path, arena, &pipeline->log)
                       : path ? kg_document_read(&root, path, arena, &pipeline->log)
                              : kg_base_read(&root, arena, &pipeline->log);
    if (!status)
        status = adopt(pipeline, root);
    if (status)
        kg_pipeline_close(handle);
    return status;
}

kg_status kg_pipeline_open(kg_pipeline **pipeline, const char *path, const kg_logger *log) {
    return load(pipeline, path, NULL, 0, log);
}

kg_status kg_pipeline_parse(kg_pipeline **pipeline, const char *yaml, size_t size,
                            const char *origin, const kg_logger *log) {
    return load(pipeline, origin ? origin : "YAML", yaml ? yaml : "", size, log);
}

static void own_texts(kg_node *node, kg_arena *arena) {
    for (; node; node = node->next) {
        node->key = own_text(arena, node->key);
        node->text = own_text(arena, node->text);
        node->origin = own_text(arena, node->origin);
        own_texts(node->first, arena);
    }
}

kg_status kg_pipeline_copy(kg_pipeline **handle, const kg_pipeline *pipeline) {
    kg_pipeline *copy = *handle = make_empty(&pipeline->redactor.caller);
    if (copy) {
        kg_arena *arena = &copy->arena;
        copy->path = own_text(arena, pipeline->path);
        own_texts(copy->stages = kg_node_copy(arena, pipeline->stages), arena);
        own_texts(copy->cameras = kg_node_copy(arena, pipeline->cameras), arena);
        own_texts(copy->camera_edits = kg_node_copy(arena, pipeline->camera_edits), arena);
        own_texts(copy->waiting = kg_node_copy(arena, pipeline->waiting), arena);
        if (!arena->failed)
            return KG_OK;
    }
    kg_pipeline_close(handle);
    return kg_out_of_memory(&pipeline->log);
}

void kg_pipeline_close(kg_pipeline **pipeline) {
    if (*pipeline)
        kg_arena_free(&(*pipeline)->arena);
    free(*pipeline);
    *pipeline = NULL;
}

void kg_pipeline_stop(kg_pipeline *pipeline) {
    pipeline->stop = true;
    pipeline->stop_copy = true;
}
