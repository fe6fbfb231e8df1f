// Prints a pipeline with every option and connection.
#include "config/text.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "pipeline/batch/inputs.h"
#include "pipeline/graph/cameras.h"
#include "pipeline/graph/catalogue.h"

#include <string.h>

// Stands for the input while a pipeline that has none yet is printed.
static const char NO_INPUT[] = "INPUT";

static void hide_passwords(kg_node *node, kg_arena *arena) {
    if (node->kind == KG_NODE_TEXT && node->key && !strcmp(node->key, "token")) {
        node->text = "***";
    } else if (node->kind == KG_NODE_TEXT) {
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

// Works on a copy, so that the defaults that it adds do not outlast it. `note` may be null.
static kg_status spell_out(kg_pipeline *pipeline, const kg_listed_input *listed, kg_node *stages,
                           const char **note) {
    kg_arena *arena = &pipeline->arena;
    kg_graph graph = {0};
    kg_pipeline *copy;
    kg_status status = kg_pipeline_copy(&copy, listed->own ? listed->own : pipeline);
    if (!status)
        status =
            listed->input ? kg_listed_input_apply(listed, copy) : kg_pipeline_input(copy, NO_INPUT);
    if (!status)
        status = kg_pipeline_resolve(copy, &graph);
    if (!status)
        kg_graph_write(&graph, stages, arena);
    if (!status && note)
        *note = note_on_idle_stages(&graph, arena);
    kg_graph_free(&graph);
    kg_pipeline_close(&copy);
    if (!status && arena->failed)
        return kg_out_of_memory(&pipeline->log);
    if (!status && !listed->input) {
        forget_value(stages, NO_INPUT);
        forget_value(stages, kg_default_video(NO_INPUT, arena));
    }
    return status;
}

static kg_status spell_out_cameras(kg_pipeline *pipeline, const kg_input_list *list, kg_node *root,
                                   kg_node *common) {
    kg_arena *arena = &pipeline->arena;
    kg_node *cameras = kg_node_add(arena, root, "cameras", KG_NODE_MAP, NULL);
    KG_FOR_EACH_INPUT(list, each) {
        if (each->is_redundant)
            continue;
        kg_node *camera = kg_node_add(arena, cameras, each->name, KG_NODE_MAP, NULL);
        kg_node_add(arena, camera, "input", KG_NODE_TEXT, each->input);
        kg_node *stages = kg_node_add(arena, camera, "stages", KG_NODE_MAP, NULL);
        kg_status status = spell_out(pipeline, each, stages, NULL);
        if (status)
            return status;
        kg_node *source = kg_entry_of_type(stages, kg_stage_type_named("source"));
        kg_node_remove(source, "input");
        kg_node_remove(source, "name");
    }
    kg_cameras_factor(cameras, common, arena);
    return KG_OK;
}

static bool are_all_named(const kg_input_list *list) {
    bool all = true;
    KG_FOR_EACH_INPUT(list, each) {
        all &= each->name != NULL;
    }
    return all;
}

static kg_status print_list(kg_pipeline *pipeline, const kg_input_list *list, const char **yaml) {
    kg_arena *arena = &pipeline->arena;
    kg_node *root = kg_node_make(arena, KG_NODE_MAP, NULL);
    kg_node_add(arena, root, "version", KG_NODE_TEXT,
                kg_text_format(arena, "%d", KG_PIPELINE_VERSION));
    kg_node *stages = kg_node_add(arena, root, "stages", KG_NODE_MAP, NULL);
    const char *note = "";
    // Many files have one pipeline, which names none of them.
    const kg_listed_input files = {.input = kg_pipeline_named_input(pipeline)};
    kg_status status =
        list->count > 1 && are_all_named(list)
            ? spell_out_cameras(pipeline, list, root, stages)
            : spell_out(pipeline, list->count > 1 ? &files : list->inputs, stages, &note);
    if (status)
        return status;
    hide_passwords(root, arena);
    const char *text = kg_document_print(root, arena);
    if (text)
        *yaml = kg_text_format(arena, "%s%s", text, note);
    if (arena->failed)
        return kg_out_of_memory(&pipeline->log);
    return text ? KG_OK
                : kg_fail(&pipeline->log, KG_INVALID, "YAML cannot hold a name that is not UTF-8");
}

kg_status kg_pipeline_print_each(kg_pipeline *pipeline, const kg_batch_settings *batch,
                                 const char **yaml) {
    kg_batch_settings settings;
    kg_input_list list = {0};
    kg_status status = kg_settings_read(&settings, batch, &pipeline->log);
    if (!status)
        status = kg_input_list_make(&list, pipeline, settings.inputs, settings.input_count);
    if (!status)
        status = print_list(pipeline, &list, yaml);
    kg_input_list_free(&list);
    return status;
}

kg_status kg_pipeline_print(kg_pipeline *pipeline, const char **yaml) {
    return kg_pipeline_print_each(pipeline, NULL, yaml);
}
