// Builds a document's graph, and decides which stages run, and in what order.
#include "pipeline/graph/graph.h"

#include "config/text.h"
#include "pipeline/graph/catalogue.h"
#include "pipeline/graph/event_kinds.h"
#include "pipeline/graph/wiring.h"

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

static void require(kg_graph *graph, kg_vertex *vertex);

// An output has no product to read, so it is joined only by its events. Of two outputs that want
// each other's, the one that is placed first goes without.
static void await_outputs(kg_graph *graph, kg_vertex *vertex) {
    for (int i = 0; i < graph->count; i++) {
        kg_vertex *output = graph->vertices[i];
        unsigned kinds = kg_events_emitted_by(output->type) |
                         (output->type->file_field ? output->stage.event_kinds : 0);
        if (output->type->product || !(kinds & vertex->stage.event_kinds))
            continue;
        require(graph, output);
        if (output->placed)
            vertex->awaited |= (uint64_t)1 << output->place;
    }
}

static void require(kg_graph *graph, kg_vertex *vertex) {
    if (vertex->runs)
        return;
    vertex->runs = true;
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        kg_vertex *producer = vertex->from[i];
        kg_input *input = &vertex->inputs[i];
        if (!producer || input->unused)
            continue;
        require(graph, producer);
        producer->stage.wanted |= input->wants;
        producer->stage.unwanted |= ~input->wants;
        input->type = producer->type->product;
        input->name = producer->stage.name;
        vertex->upstream |= producer->upstream | (uint64_t)1 << producer->place;
    }
    vertex->upstream |= graph->running > 0; // Every stage gets the source's frame.
    await_outputs(graph, vertex);
    vertex->awaited |= vertex->upstream;
    vertex->placed = true;
    vertex->place = graph->running++;
    graph->order[vertex->place] = vertex;
}

static void pass_needs_upstream(kg_graph *graph) {
    for (int i = graph->running; i--;) {
        const kg_vertex *vertex = graph->order[i];
        for (int earlier = 0; earlier < i; earlier++) {
            int *history = &graph->order[earlier]->stage.history;
            if (vertex->upstream >> earlier & 1 && *history < vertex->stage.history)
                *history = vertex->stage.history;
        }
        for (int input = 0; input < KG_MOST_INPUTS; input++)
            if (vertex->inputs[input].type)
                vertex->from[input]->stage.measures_idle |=
                    vertex->stage.measures_idle || !vertex->type->can_idle;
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
    pass_needs_upstream(graph);
    return KG_OK;
}

// Connecting a stage may add its producers. Records are connected before the other outputs, so that
// what they hold depends neither on those outputs nor on the order of the flags.
typedef enum { REPORTERS, RECORDS, THE_REST, TURNS } turn;

static turn turn_of(const kg_stage_type *type) {
    if (kg_has_record(type->product))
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
        status = kg_graph_add_sink(graph, sink);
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
    for (int i = 0; i < graph->count; i++) {
        kg_product_pool_free(&graph->vertices[i]->pool);
        kg_arena_free(&graph->vertices[i]->arena);
    }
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
