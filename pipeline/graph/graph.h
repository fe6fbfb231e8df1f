// A pipeline's document, resolved into checked and connected stages.
#pragma once

#include "pipeline/run/product.h"
#include "pipeline/stage.h"

enum { KG_MOST_STAGES = 64 };

typedef enum { KG_USE_READ, KG_USE_WRITE, KG_USE_WRITE_NUMBERED } kg_use;

typedef struct kg_path_use {
    const char *path;
    kg_use use;
    bool existed; // Before the run. For a pattern, its folder did.
    struct kg_path_use *next;
} kg_path_use;

typedef struct kg_event_link {
    kg_record record;
    struct kg_event_link *next;
} kg_event_link;

// Events that every stage has seen, kept for the next ones.
typedef struct {
    pthread_mutex_t lock;
    kg_event_link *idle;
} kg_event_pool;

// A stage, with what the pipeline keeps about it.
typedef struct kg_vertex {
    kg_stage stage; // First, so that a stage's address is its vertex's.
    const kg_stage_type *type;
    kg_node *entry;
    kg_arena arena;
    struct kg_vertex *from[KG_MOST_INPUTS];
    unsigned unnamed; // A bit for each input that is the source, and that `from` left out.
    kg_path_use *paths;
    bool connected, runs, opened;
    bool announced;    // kg_announce has started it, and the run has yet to start the rest.
    int place;         // In `order`, if it runs.
    uint64_t upstream; // A bit for each place in `order` that it reads, directly or not.

    struct kg_run *run;
    kg_product_pool pool;
    kg_event_pool *events;
    kg_event_link *emitted; // By the hook that is running, newest first.
    kg_record lost_event;   // Stands in when memory runs out.
    int64_t latest_frame;
    double latest_time;
    double cpu_seconds; // In its hooks, on the threads that called them.
} kg_vertex;

typedef struct {
    kg_arena arena;
    const kg_logger *log;
    kg_node *stages;
    kg_vertex *vertices[KG_MOST_STAGES]; // As the document lists them.
    kg_vertex *order[KG_MOST_STAGES];    // Those that run, producers first, so the source leads.
    int count, running;
    kg_event_pool *events; // While it runs.
} kg_graph;

// An output that is in no document, whose state is its owner's. Zero for none.
typedef struct {
    const kg_stage_type *type;
    void *state;
} kg_sink;

// Adds missing producers to `stages`, whose nodes are in `arena`. Free the graph even on failure.
kg_status kg_graph_build(kg_graph *graph, kg_node *stages, kg_sink sink, kg_arena *arena,
                         const kg_logger *log);
void kg_graph_free(kg_graph *graph);
// Adds each stage to `stages`, with every option and input.
void kg_graph_write(const kg_graph *graph, kg_node *stages, kg_arena *arena);

// For wiring.c, which connects a vertex that graph.c has made.
kg_status kg_graph_add(kg_graph *graph, kg_node *entry);
kg_status kg_graph_connect(kg_graph *graph, kg_vertex *vertex, kg_arena *arena);
