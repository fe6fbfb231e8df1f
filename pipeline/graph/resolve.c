// Completes a pipeline's document, and builds its graph.
#include "pipeline/batch/names.h"
#include "pipeline/batch/template.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/graph/pipeline.h"

#include <string.h>

const char *kg_pipeline_source_option(const kg_pipeline *pipeline, const char *option) {
    const kg_node *source = kg_entry_of_type(pipeline->stages, kg_stage_type_named("source"));
    const kg_node *value = kg_node_find(source, option);
    return value && value->kind != KG_NODE_NULL ? value->text : NULL;
}

const char *kg_pipeline_named_input(const kg_pipeline *pipeline) {
    return kg_pipeline_source_option(pipeline, "input");
}

const char *kg_pipeline_camera_name(kg_pipeline *pipeline) {
    const char *name = kg_pipeline_source_option(pipeline, "name");
    return name ? name : kg_name_of(kg_pipeline_named_input(pipeline), 0, &pipeline->arena);
}

const char *kg_default_video(const char *input, kg_arena *arena) {
    return kg_template_fill("{name}.motion.mp4", input, NULL, false, arena);
}

static bool has_output(const kg_graph *graph) {
    for (int i = 0; i < graph->count; i++)
        if (graph->vertices[i]->stage.is_output)
            return true;
    return false;
}

static kg_status rebuild(kg_pipeline *pipeline, kg_graph *graph) {
    kg_graph_free(graph);
    return kg_graph_build(graph, pipeline->stages, pipeline->sink, &pipeline->arena,
                          &pipeline->log);
}

static kg_node *page_of(const kg_pipeline *pipeline) {
    return kg_entry_of_type(pipeline->stages, kg_stage_type_named("page"));
}

// The page draws for itself, but --view and its like are meant for it too.
static void share_views_with_page(kg_pipeline *pipeline) {
    const kg_node *overlay = kg_entry_of_type(pipeline->stages, kg_stage_type_named("overlay"));
    kg_node *page = page_of(pipeline);
    for (const kg_node *option = overlay && page ? overlay->first : NULL; option;
         option = option->next) {
        bool is_shared = kg_node_is_edit(option) && !kg_node_find(page, option->key) &&
                         kg_option_find(kg_entry_type(page)->options, option->key, &(kg_option){0});
        kg_node *copy = is_shared ? kg_node_copy(&pipeline->arena, option) : NULL;
        if (copy)
            kg_node_append(page, copy);
    }
}

// A flag that adds a stage gives it its type, and then the flag's own option.
static bool is_shared_with_page(const kg_pipeline *pipeline, const kg_node *option) {
    if (!strcmp(option->key, "type") && option->next)
        option = option->next;
    const kg_node *copy = kg_node_find(page_of(pipeline), option->key);
    return copy && copy->text == option->text;
}

static void warn_of_idle_edits(const kg_pipeline *pipeline, const kg_graph *graph) {
    for (int i = 0; i < graph->count; i++) {
        const kg_node *option = graph->vertices[i]->runs ? NULL : graph->vertices[i]->entry->first;
        while (option && (!kg_node_is_edit(option) || is_shared_with_page(pipeline, option)))
            option = option->next;
        if (option)
            kg_log(&pipeline->log, KG_LOG_WARNING,
                   "%s has no effect, because no output needs the stage '%s'", option->origin,
                   graph->vertices[i]->stage.name);
    }
}

kg_status kg_pipeline_resolve(kg_pipeline *pipeline, kg_graph *graph) {
    *graph = (kg_graph){0};
    const char *input = kg_pipeline_named_input(pipeline);
    if (!input)
        return kg_fail(&pipeline->log, KG_INVALID,
                       pipeline->cameras->first
                           ? "no input: a pipeline's cameras are run only as a batch"
                           : "no input: name a video, a folder of images, a camera or a URL");
    const char *video = kg_default_video(input, &pipeline->arena);
    kg_pipeline_fill(pipeline, "output", video);
    share_views_with_page(pipeline);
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
