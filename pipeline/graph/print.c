// Prints a pipeline with every option and connection.
#include "config/text.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/graph/pipeline.h"

#include <string.h>

// Stands for the input while a pipeline that has none yet is printed.
static const char NO_INPUT[] = "INPUT";

static void hide_passwords(kg_node *node, kg_arena *arena) {
    if (node->kind == KG_NODE_TEXT) {
        size_t size = 3 * strlen(node->text) + 8;
        char *shown = kg_arena_alloc(arena, size, 1);
        if (shown)
            kg_redact_name(shown, size, node->text);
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
        if (!graph->vertices[i]->runs)
            idle[count++] = graph->vertices[i]->stage.name;
    return *idle ? kg_text_format(arena, "# No output needs these stages, so they do not run: %s\n",
                                  kg_text_join(arena, idle))
                 : "";
}

static kg_status print_graph(kg_pipeline *pipeline, const kg_graph *graph, bool has_input,
                             const char **yaml) {
    kg_arena *arena = &pipeline->arena;
    kg_node *root = kg_node_make(arena, KG_NODE_MAP, NULL);
    kg_node_add(arena, root, "version", KG_NODE_TEXT,
                kg_text_format(arena, "%d", KG_PIPELINE_VERSION));
    kg_node *stages = kg_node_add(arena, root, "stages", KG_NODE_MAP, NULL);
    kg_graph_write(graph, stages, arena);
    if (!root || !stages)
        return kg_out_of_memory(&pipeline->log);
    hide_passwords(root, arena);
    if (!has_input) {
        forget_value(stages, NO_INPUT);
        forget_value(stages, kg_default_video(NO_INPUT, arena));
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
