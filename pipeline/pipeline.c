// A pipeline's document: reading it, completing it, and printing it.
#include "pipeline/pipeline.h"

#include "config/presets.h"
#include "config/text.h"
#include "io/path.h"
#include "pipeline/catalogue.h"
#include "pipeline/template.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

// Stands for the input while a pipeline that has none yet is printed.
static const char NO_INPUT[] = "INPUT";

static kg_status check_version(kg_pipeline *pipeline, const kg_node *root) {
    const kg_node *node = kg_node_find(root, "version");
    if (!node)
        return KG_OK;
    double version;
    const char *end = kg_text_number(node->text, &version);
    if (end && !*end && version == FORMAT_VERSION)
        return KG_OK;
    return kg_node_fail(node, &pipeline->log, "this kinegate reads version %d, not '%.40s'",
                        FORMAT_VERSION, node->text);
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
        if (strcmp(guess.nearest, key->key) != 0)
            return kg_node_fail(key, log, "unknown key '%.200s'; %s", key->key,
                                kg_guess_hint(&guess, &pipeline->arena));
    }
    pipeline->stages = kg_node_find(root, "stages");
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
        return kg_out_of_memory(log);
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

const char *kg_pipeline_named_input(const kg_pipeline *pipeline) {
    const kg_node *source = kg_entry_of_type(pipeline->stages, kg_stage_type_named("source"));
    const kg_node *input = kg_node_find(source, "input");
    return input && input->kind != KG_NODE_NULL ? input->text : NULL;
}

static const char *default_video(const char *input, kg_arena *arena) {
    return kg_template_fill("{name}.motion.mp4", input, false, arena);
}

static bool has_output(const kg_graph *graph) {
    for (int i = 0; i < graph->count; i++)
        if (graph->units[i]->stage.is_output)
            return true;
    return false;
}

static kg_status rebuild(kg_pipeline *pipeline, kg_graph *graph) {
    kg_graph_free(graph);
    return kg_graph_build(graph, pipeline->stages, pipeline->sink, &pipeline->arena,
                          &pipeline->log);
}

static void warn_of_idle_edits(const kg_pipeline *pipeline, const kg_graph *graph) {
    for (int i = 0; i < graph->count; i++) {
        const kg_node *option = graph->units[i]->runs ? NULL : graph->units[i]->entry->first;
        while (option && !kg_node_is_edit(option))
            option = option->next;
        if (option)
            kg_log(&pipeline->log, KG_LOG_WARNING,
                   "%s has no effect, because no output needs the stage '%s'", option->origin,
                   graph->units[i]->stage.name);
    }
}

kg_status kg_pipeline_resolve(kg_pipeline *pipeline, kg_graph *graph) {
    *graph = (kg_graph){0};
    const char *input = kg_pipeline_named_input(pipeline);
    if (!input)
        return kg_fail(&pipeline->log, KG_INVALID,
                       "no input: name a video, a folder of images, a camera or a URL");
    const char *video = default_video(input, &pipeline->arena);
    kg_pipeline_fill(pipeline, "output", video);
    kg_status status = rebuild(pipeline, graph);
    if (!status && !has_output(graph)) {
        status = graph->order[0]->stage.seems_live ? kg_pipeline_flag(pipeline, "preview", NULL)
                                                   : kg_pipeline_flag(pipeline, "output", video);
        if (!status)
            status = rebuild(pipeline, graph);
    }
    if (!status && pipeline->waiting->first) {
        status = kg_pipeline_set_waiting(pipeline);
        if (!status)
            status = rebuild(pipeline, graph);
    }
    if (!status)
        warn_of_idle_edits(pipeline, graph);
    return status;
}

static void hide_passwords(kg_node *node, kg_arena *arena) {
    if (node->kind == KG_NODE_TEXT) {
        size_t size = 2 * strlen(node->text) + 8;
        char *shown = kg_arena_alloc(arena, size, 1);
        if (shown)
            kg_redact(shown, size, node->text);
        node->text = shown ? shown : "";
    }
    for (kg_node *child = node->first; child; child = child->next)
        hide_passwords(child, arena);
}

static void forget_value(kg_node *stages, const char *text) {
    for (kg_node *entry = stages->first; entry; entry = entry->next)
        for (kg_node *option = entry->first; option; option = option->next)
            if (option->next && !strcmp(option->next->text, text))
                option->next = option->next->next;
}

static const char *note_on_idle_stages(const kg_graph *graph, kg_arena *arena) {
    const char *idle[KG_MOST_STAGES + 1] = {0};
    for (int i = 0, count = 0; i < graph->count; i++)
        if (!graph->units[i]->runs)
            idle[count++] = graph->units[i]->stage.name;
    return *idle ? kg_text_format(arena, "# No output needs these stages, so they do not run: %s\n",
                                  kg_text_join(arena, idle))
                 : "";
}

static kg_status print_graph(kg_pipeline *pipeline, const kg_graph *graph, bool has_input,
                             const char **yaml) {
    kg_arena *arena = &pipeline->arena;
    kg_node *root = kg_node_make(arena, KG_NODE_MAP, NULL);
    kg_node_add(arena, root, "version", KG_NODE_TEXT, kg_text_format(arena, "%d", FORMAT_VERSION));
    kg_node *stages = kg_node_add(arena, root, "stages", KG_NODE_MAP, NULL);
    kg_graph_write(graph, stages, arena);
    if (!root || !stages)
        return kg_out_of_memory(&pipeline->log);
    hide_passwords(root, arena);
    if (!has_input) {
        forget_value(stages, NO_INPUT);
        forget_value(stages, default_video(NO_INPUT, arena));
    }
    const char *text = kg_document_print(root, arena);
    if (text)
        *yaml = kg_text_format(arena, "%s%s", text, note_on_idle_stages(graph, arena));
    if (arena->failed)
        return kg_out_of_memory(&pipeline->log);
    return text ? KG_OK
                : kg_fail(&pipeline->log, KG_INVALID, "YAML cannot hold a name that is not UTF-8");
}

// Works on a copy, so that the defaults that it adds do not outlast it.
kg_status kg_pipeline_print(kg_pipeline *pipeline, const char **yaml) {
    bool has_input = kg_pipeline_named_input(pipeline);
    kg_graph graph = {0};
    kg_pipeline *copy;
    kg_status status = kg_pipeline_copy(&copy, pipeline);
    if (!status && !has_input)
        status = kg_pipeline_input(copy, NO_INPUT);
    if (!status)
        status = kg_pipeline_resolve(copy, &graph);
    if (!status)
        status = print_graph(pipeline, &graph, has_input, yaml);
    kg_graph_free(&graph);
    kg_pipeline_close(&copy);
    return status;
}
