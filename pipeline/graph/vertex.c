#include "pipeline/graph/vertex.h"

#include "config/text.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/graph/event_kinds.h"

#include <string.h>

// The keys that every stage has. Its state follows, so that one table covers both.
typedef struct {
    _Alignas(64) const char *type;
    kg_texts from;
} common_keys;

static void use_path(kg_stage *stage, const char *path, kg_use use) {
    kg_path_use *made = path ? kg_arena_alloc(stage->arena, 1, sizeof *made) : NULL;
    if (!made)
        return;
    *made = (kg_path_use){kg_text_copy(stage->arena, path, strlen(path)), use,
                          .next = ((kg_vertex *)stage)->paths};
    ((kg_vertex *)stage)->paths = made;
    stage->is_output |= use != KG_USE_READ;
}

void kg_will_write(kg_stage *stage, const char *path) {
    use_path(stage, path, KG_USE_WRITE);
}

void kg_will_write_numbered(kg_stage *stage, const char *pattern) {
    use_path(stage, pattern, KG_USE_WRITE_NUMBERED);
}

void kg_will_read(kg_stage *stage, const char *path) {
    use_path(stage, path, KG_USE_READ);
}

kg_input *kg_input_of(kg_stage *stage, const kg_product_type *type) {
    kg_vertex *vertex = (kg_vertex *)stage;
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        if (vertex->input_types[i].type == type)
            return &vertex->inputs[i];
    return NULL;
}

static kg_status refuse_type(kg_graph *graph, const kg_node *entry) {
    const kg_node *type = kg_node_find(entry, "type");
    if (!type)
        return kg_node_fail(entry, graph->log, "stage '%s' needs a type, as in {type: cfgrbm}",
                            entry->key);
    kg_guess guess = {.word = type->text};
    for (const kg_stage_type *const *each = kg_stage_types; *each; each++)
        kg_guess_offer(&guess, (*each)->name);
    return kg_node_fail(type, graph->log, "unknown type of stage '%.200s'; %s", type->text,
                        kg_guess_hint(&guess, &graph->arena));
}

typedef struct {
    const kg_node *entry;
    const kg_logger *log;
} place;

static void log_with_place(void *user, kg_log_level level, const char *message) {
    const place *at = user;
    bool edited = false;
    for (const kg_node *option = at->entry->first; option; option = option->next)
        edited |= kg_node_is_edit(option);
    if (level == KG_LOG_ERROR && at->entry->line && !edited)
        kg_node_log(at->entry, at->log, "%s", message);
    else
        kg_log(at->log, level, "%s", message);
}

// Beyond what the hook asks for itself, it needs the stages that emit the events that it wants.
static kg_status call_plan(kg_vertex *vertex) {
    kg_status status = vertex->type->plan(&vertex->stage);
    for (int i = 0; i < vertex->event_inputs; i++) {
        kg_input *input = &vertex->inputs[i];
        input->needed |= (vertex->stage.event_kinds & vertex->input_kinds[i]) != 0;
        input->unused |= !input->needed;
    }
    return status;
}

// A flag such as --lock adds its stage, which then lacks what only another flag gives.
static kg_status check_flags(const kg_graph *graph, const kg_vertex *vertex) {
    const char *origin = vertex->entry->origin;
    kg_option row;
    for (const kg_flag *flag = vertex->type->flags; flag && flag->name && origin && *origin == '-';
         flag++)
        if (flag->option && kg_option_find(vertex->type->options, flag->option, &row) &&
            row.required && !kg_node_find(vertex->entry, flag->option))
            return kg_fail(graph->log, KG_INVALID, "%s needs --%s %s too", origin, flag->name,
                           flag->value);
    return KG_OK;
}

static kg_status plan(kg_graph *graph, kg_vertex *vertex) {
    const kg_option table[] = {{KG_OPTION(common_keys, type, KG_TEXT)},
                               {KG_OPTION(common_keys, from, KG_TEXTS)},
                               {"", KG_INLINE, sizeof(common_keys), .table = vertex->type->options},
                               {0}};
    common_keys *keys = kg_arena_alloc(&vertex->arena, 1, sizeof *keys + vertex->type->state_size);
    if (!keys)
        return kg_out_of_memory(graph->log);
    kg_stage *stage = &vertex->stage;
    stage->state = keys + 1;
    kg_status status = check_flags(graph, vertex);
    if (!status)
        status = kg_options_read(table, keys, vertex->entry, &vertex->arena, graph->log);
    if (status || !vertex->type->plan)
        return status;
    place at = {vertex->entry, graph->log};
    kg_logger placed = {log_with_place, &at};
    stage->log = &placed;
    status = call_plan(vertex);
    stage->log = graph->log;
    return !status && vertex->arena.failed ? kg_out_of_memory(graph->log) : status;
}

// Names stand in --set, in lists with commas, and in the names of columns.
static bool is_plain_name(const char *name) {
    static const char LETTERS[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    return *name && !name[strspn(name, LETTERS)];
}

static kg_status add_vertex(kg_graph *graph, kg_node *entry, const kg_stage_type *type) {
    if (graph->count == KG_MOST_STAGES)
        return kg_node_fail(entry, graph->log, "more stages than the limit of %d", KG_MOST_STAGES);
    kg_vertex *vertex = kg_arena_alloc(&graph->arena, 1, sizeof *vertex);
    if (!vertex)
        return kg_out_of_memory(graph->log);
    graph->vertices[graph->count++] = vertex;
    vertex->type = type;
    vertex->entry = entry;
    int first = kg_event_inputs(type, vertex->input_types, vertex->input_kinds);
    memcpy(vertex->input_types + first, type->inputs,
           (KG_MOST_INPUTS - first) * sizeof *type->inputs);
    vertex->event_inputs = first;
    vertex->stage = (kg_stage){.name = entry->key,
                               .inputs = vertex->inputs + first,
                               .log = graph->log,
                               .arena = &vertex->arena,
                               .is_output = !type->product};
    return KG_OK;
}

kg_status kg_graph_add_sink(kg_graph *graph, kg_sink sink) {
    kg_node *entry = kg_node_make(&graph->arena, KG_NODE_MAP, NULL);
    if (!entry)
        return kg_out_of_memory(graph->log);
    entry->key = sink.type->name;
    kg_status status = add_vertex(graph, entry, sink.type);
    if (status)
        return status;
    graph->vertices[graph->count - 1]->stage.state = sink.state;
    return call_plan(graph->vertices[graph->count - 1]);
}

kg_status kg_graph_add(kg_graph *graph, kg_node *entry) {
    if (!is_plain_name(entry->key))
        return kg_node_fail(entry, graph->log,
                            "'%.200s': a stage's name is made of a-z, A-Z, 0-9, _ and -",
                            entry->key);
    const kg_stage_type *type = kg_entry_type(entry);
    if (!type)
        return refuse_type(graph, entry);
    if (kg_stage_type_is_source(type) && kg_entry_of_type(graph->stages, type) != entry)
        return kg_node_fail(entry, graph->log, "a second source; a pipeline has only one");
    kg_status status = add_vertex(graph, entry, type);
    return status ? status : plan(graph, graph->vertices[graph->count - 1]);
}
