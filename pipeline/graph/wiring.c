#include "pipeline/graph/wiring.h"

#include "config/text.h"
#include "pipeline/graph/catalogue.h"

#include <string.h>

static bool fits(const kg_vertex *vertex, int input, const kg_product_type *product) {
    if (vertex->type->reads_records)
        return product && (kg_has_record(product) || kg_product_is(product, &kg_frame_product));
    return vertex->input_types[input].type &&
           kg_product_is(product, vertex->input_types[input].type);
}

static int count_fits(const kg_vertex *vertex, const kg_product_type *product) {
    int count = 0;
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        count += fits(vertex, i, product);
    return count;
}

static bool reads(const kg_vertex *vertex, const kg_vertex *producer) {
    for (int i = 0; i < KG_MOST_INPUTS; i++)
        if (vertex->from[i] == producer)
            return true;
    return false;
}

static bool attach(kg_vertex *vertex, kg_vertex *producer) {
    for (int i = 0; i < KG_MOST_INPUTS; i++) {
        if (!vertex->from[i] && fits(vertex, i, producer->type->product)) {
            vertex->from[i] = producer;
            return true;
        }
    }
    return false;
}

static kg_status refuse_input(kg_graph *graph, const kg_vertex *vertex, const kg_vertex *producer,
                              const kg_node *item) {
    const kg_product_type *product = producer->type->product;
    const char *name = vertex->stage.name;
    if (count_fits(vertex, product))
        return kg_node_fail(item, graph->log, "'%s' cannot also read '%s': it has its %s already",
                            name, item->text, product->name);
    const char *takes = vertex->type->reads_records ? "stages that report on a frame" : "nothing";
    for (int i = 0; i < KG_MOST_INPUTS && vertex->input_types[i].type; i++)
        takes = kg_text_format(&graph->arena, "%s%s%s", i ? takes : "", i ? ", " : "",
                               vertex->input_types[i].type->name);
    return kg_node_fail(item, graph->log, "'%s' cannot read '%s', which gives %s; %s takes %s",
                        name, item->text, product ? product->name : "nothing", vertex->type->name,
                        takes);
}

// A producer that fits several inputs waits for the pass `last`, so that it takes no other's place.
static kg_status connect_named(kg_graph *graph, kg_vertex *vertex, const kg_node *item, bool last) {
    kg_guess guess = {.word = item->text};
    for (int i = 0; i < graph->count; i++) {
        kg_vertex *producer = graph->vertices[i];
        kg_guess_offer(&guess, producer->stage.name);
        if (strcmp(producer->stage.name, item->text) != 0)
            continue;
        if (producer == vertex)
            return kg_node_fail(item, graph->log, "'%s' reads itself, which is a cycle",
                                item->text);
        if ((count_fits(vertex, producer->type->product) > 1) != last)
            return KG_OK;
        return !reads(vertex, producer) && attach(vertex, producer)
                   ? KG_OK
                   : refuse_input(graph, vertex, producer, item);
    }
    return kg_node_fail(item, graph->log, "no stage is named '%.200s'; %s", item->text,
                        kg_guess_hint(&guess, &graph->arena));
}

static kg_status connect_listed(kg_graph *graph, kg_vertex *vertex, const kg_node *from) {
    kg_node *items;
    kg_status status = kg_node_items(&items, from, true, &graph->arena, graph->log);
    for (int last = 0; last < 2 && !status; last++)
        for (const kg_node *item = items->first; item && !status; item = item->next)
            status = connect_named(graph, vertex, item, last);
    return status;
}

// The type of stage that is looked for, or added, to feed an input.
static const kg_stage_type *producer_type(const kg_vertex *vertex, int input) {
    const char *usual = kg_usual_producer(vertex->type);
    const kg_stage_type *found = usual ? kg_stage_type_named(usual) : NULL;
    if (!input && found && fits(vertex, input, found->product))
        return found;
    found = NULL;
    for (const kg_stage_type *const *type = kg_stage_types; *type; type++) {
        if (*type != vertex->type && (*type)->product == vertex->input_types[input].type)
            return *type;
        // Several stages give a picture, and the footage is the one that is meant.
        bool is_preferred = !found || kg_stage_type_is_source(*type);
        if (*type != vertex->type && is_preferred && fits(vertex, input, (*type)->product))
            found = *type;
    }
    return found;
}

static kg_vertex *first_of_type(const kg_graph *graph, const kg_stage_type *type) {
    for (int i = 0; i < graph->count; i++)
        if (graph->vertices[i]->type == type)
            return graph->vertices[i];
    return NULL;
}

static kg_status add_producer(kg_graph *graph, const kg_stage_type *type, kg_arena *arena) {
    kg_node *entry = kg_entry_add(graph->stages, type, NULL, NULL, arena);
    return entry ? kg_graph_add(graph, entry) : kg_out_of_memory(graph->log);
}

static bool was_edited(const kg_vertex *vertex) {
    for (const kg_node *option = vertex->entry->first; option; option = option->next)
        if (kg_node_is_edit(option) && strcmp(option->key, "from") != 0)
            return true;
    return false;
}

// A written `from` is kept to, except that a flag may bring what it needs.
static kg_status infer(kg_graph *graph, kg_vertex *vertex, int input, const kg_node *from,
                       kg_arena *arena) {
    const kg_input_type *declared = &vertex->input_types[input];
    const kg_input *planned = &vertex->inputs[input];
    bool needed = !planned->unused && (!declared->optional || planned->needed);
    const kg_stage_type *type = producer_type(vertex, input);
    kg_vertex *producer = first_of_type(graph, type);
    bool implied = kg_stage_type_is_source(type) && (from || (producer && reads(vertex, producer)));
    if (planned->unused || (!needed && !producer))
        return KG_OK;
    if (!needed && from && !implied && !kg_node_is_edit(producer->entry))
        return KG_OK;
    if (needed && (!type || (from && !implied && !was_edited(vertex))))
        return kg_node_fail(from ? from : vertex->entry, graph->log,
                            "'%s' needs %s: name a stage of type %s in its from",
                            vertex->stage.name, declared->type->name,
                            type ? type->name : "that gives it");
    if (!producer) {
        kg_status status = add_producer(graph, type, arena);
        if (status)
            return status;
        producer = graph->vertices[graph->count - 1];
    }
    vertex->from[input] = producer;
    vertex->unnamed |= (unsigned)implied << input;
    return KG_OK;
}

static kg_status add_usual_reporter(kg_graph *graph, const kg_vertex *vertex, kg_arena *arena) {
    const kg_stage_type *type = kg_stage_type_named(vertex->type->usual_reporter);
    if (!type || first_of_type(graph, type))
        return KG_OK;
    kg_vertex reporter = {.type = type};
    memcpy(reporter.input_types, type->inputs, sizeof type->inputs);
    for (int i = 0; i < KG_MOST_INPUTS && type->inputs[i].type; i++)
        if (!type->inputs[i].optional && !first_of_type(graph, producer_type(&reporter, i)))
            return KG_OK;
    return add_producer(graph, type, arena);
}

static void connect_reporters(kg_graph *graph, kg_vertex *vertex, const kg_node *from) {
    for (int i = 0; i < graph->count; i++) {
        kg_vertex *producer = graph->vertices[i];
        const kg_product_type *product = producer->type->product;
        if (kg_has_record(product) && producer != vertex && !reads(vertex, producer) &&
            (!from || kg_node_is_edit(producer->entry)))
            attach(vertex, producer);
    }
}

kg_status kg_graph_connect(kg_graph *graph, kg_vertex *vertex, kg_arena *arena) {
    vertex->connected = true;
    const kg_node *from = kg_node_find(vertex->entry, "from");
    if (from && from->kind == KG_NODE_NULL)
        from = NULL;
    kg_status status = from ? connect_listed(graph, vertex, from) : KG_OK;
    if (vertex->type->usual_reporter && !from)
        status = add_usual_reporter(graph, vertex, arena);
    if (vertex->type->reads_records && !status)
        connect_reporters(graph, vertex, from);
    for (int i = 0; i < KG_MOST_INPUTS && vertex->input_types[i].type && !status; i++)
        if (!vertex->from[i])
            status = infer(graph, vertex, i, from, arena);
    return status;
}
