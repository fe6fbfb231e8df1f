// Makes a vertex of each stage in the document, and decides which run, and in what order.
#include "pipeline/graph/graph.h"

#include "config/text.h"
#include "pipeline/graph/catalogue.h"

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
    kg_status status = kg_options_read(table, keys, vertex->entry, &vertex->arena, graph->log);
    if (status || !vertex->type->plan)
        return status;
    place at = {vertex->entry, graph->log};
    kg_logger placed = {log_with_place, &at};
    stage->log = &placed;
    status = vertex->type->plan(stage);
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
    vertex->stage = (kg_stage){.name = entry->key,
                               .log = graph->log,
                               .arena = &vertex->arena,
                               .is_output = !type->product};
    return KG_OK;
}

static kg_status add_sink(kg_graph *graph, kg_sink sink) {
    kg_node *entry = kg_node_make(&graph->arena, KG_NODE_MAP, NULL);
    if (!entry)
        return kg_out_of_memory(graph->log);
    entry->key = sink.type->name;
    kg_status status = add_vertex(graph, entry, sink.type);
    if (status)
        return status;
    kg_stage *stage = &graph->vertices[graph->count - 1]->stage;
    stage->state = sink.state;
    return sink.type->plan(stage);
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

// The vertices that the search is inside, innermost first.
typedef struct trail {
    const kg_vertex *vertex;
    const struct trail *outer;
} trail;

static kg_status refuse_cycle(kg_graph *graph, const kg_vertex *vertex, const trail *path) {
    const char *names = vertex->stage.name;
    for (; path; path = path->vertex == vertex ? NULL : path->outer)
        names = kg_text_format(&graph->arena, "%s -> %s", names, path->vertex->stage.name);
    return kg_node_fail(vertex->entry, graph->log, "the stages form a cycle: %s", names);
}

static int index_in(kg_vertex *const *vertices, const kg_vertex *vertex) {
    int index = 0;
    while (vertices[index] != vertex)
        index++;
    return index;
}

static kg_status check_cycles(kg_graph *graph, const kg_vertex *vertex, const trail *path,
                              uint64_t *cleared) {
    uint64_t bit = (uint64_t)1 << index_in(graph->vertices, vertex);
    if (*cleared & bit)
        return KG_OK;
    for (const trail *step = path; step; step = step->outer)
        if (step->vertex == vertex)
            return refuse_cycle(graph, vertex, path);
    kg_status status = KG_OK;
    for (int i = 0; i < KG_MOST_INPUTS && !status; i++)
        if (vertex->from[i])
            status = check_cycles(graph, vertex->from[i], &(trail){vertex, path}, cleared);
    *cleared |= bit;
    return status;
}

static void require(kg_graph *graph, kg_vertex *vertex) {
    if (vertex->runs)
        return;
    vertex->runs = true;
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        kg_vertex *producer = vertex->from[i];
        kg_input *input = &vertex->stage.inputs[i];
        if (!producer || input->unused)
            continue;
        require(graph, producer);
        producer->stage.wanted |= input->wants;
        input->type = producer->type->product;
        input->name = producer->stage.name;
        vertex->upstream |= producer->upstream | (uint64_t)1 << producer->place;
    }
    vertex->upstream |= graph->running > 0; // Every stage gets the source's frame.
    vertex->place = graph->running++;
    graph->order[vertex->place] = vertex;
}

static void share_history(kg_graph *graph) {
    for (int i = graph->running; i--;) {
        const kg_vertex *vertex = graph->order[i];
        for (int earlier = 0; earlier < i; earlier++) {
            int *history = &graph->order[earlier]->stage.history;
            if (vertex->upstream >> earlier & 1 && *history < vertex->stage.history)
                *history = vertex->stage.history;
        }
    }
}

static kg_status choose_order(kg_graph *graph) {
    kg_vertex *source = NULL;
    for (int i = 0; i < graph->count; i++)
        if (kg_stage_type_is_source(graph->vertices[i]->type))
            source = graph->vertices[i];
    if (!source)
        return kg_node_fail(graph->stages, graph->log, "the pipeline has no stage of type source");
    require(graph, source);
    for (int i = 0; i < graph->count; i++)
        if (graph->vertices[i]->stage.is_output)
            require(graph, graph->vertices[i]);
    share_history(graph);
    return KG_OK;
}

// Connecting a stage may add its producers. Records are connected before the other outputs, so that
// what they hold depends neither on those outputs nor on the order of the flags.
typedef enum { REPORTERS, RECORDS, THE_REST, TURNS } turn;

static turn turn_of(const kg_stage_type *type) {
    if (type->product && type->product->record)
        return REPORTERS;
    return type->reads_records ? RECORDS : THE_REST;
}

kg_status kg_graph_build(kg_graph *graph, kg_node *stages, kg_sink sink, kg_arena *arena,
                         const kg_logger *log) {
    *graph = (kg_graph){.log = log, .stages = stages};
    kg_status status = KG_OK;
    for (kg_node *entry = stages->first; entry && !status; entry = entry->next)
        status = kg_graph_add(graph, entry);
    if (sink.type && !status)
        status = add_sink(graph, sink);
    for (turn now = REPORTERS; now < TURNS; now++)
        for (int i = 0; i < graph->count && !status; i++)
            if (!graph->vertices[i]->connected && turn_of(graph->vertices[i]->type) <= now)
                status = kg_graph_connect(graph, graph->vertices[i], arena);
    uint64_t cleared = 0;
    for (int i = 0; i < graph->count && !status; i++)
        status = check_cycles(graph, graph->vertices[i], NULL, &cleared);
    return status ? status : choose_order(graph);
}

void kg_graph_free(kg_graph *graph) {
    for (int i = 0; i < graph->count; i++)
        kg_arena_free(&graph->vertices[i]->arena);
    kg_arena_free(&graph->arena);
    *graph = (kg_graph){0};
}

static void write_inputs(const kg_vertex *vertex, kg_node *entry, kg_arena *arena) {
    if (kg_stage_type_is_source(vertex->type))
        return;
    kg_node *from = kg_node_add(arena, entry, "from", KG_NODE_LIST, NULL);
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        if (vertex->from[i] && !(vertex->unnamed >> i & 1))
            kg_node_add(arena, from, NULL, KG_NODE_TEXT, vertex->from[i]->stage.name);
    if (kg_node_count(from) == 1)
        *from = (kg_node){.kind = KG_NODE_TEXT, .key = from->key, .text = from->first->text};
}

void kg_graph_write(const kg_graph *graph, kg_node *stages, kg_arena *arena) {
    for (int i = 0; i < graph->count; i++) {
        const kg_vertex *vertex = graph->vertices[i];
        kg_node *entry = kg_node_add(arena, stages, vertex->stage.name, KG_NODE_MAP, NULL);
        kg_node_add(arena, entry, "type", KG_NODE_TEXT, vertex->type->name);
        write_inputs(vertex, entry, arena);
        kg_options_write(vertex->type->options, vertex->stage.state, entry, arena);
    }
}
