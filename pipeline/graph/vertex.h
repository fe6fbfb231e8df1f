// A graph of stages, and making each of its vertices from an entry of the document.
#pragma once

#include "io/system/write_policy.h"
#include "pipeline/run/product.h"
#include "pipeline/stage.h"

enum { KG_MOST_STAGES = 64 };

typedef enum { KG_USE_READ, KG_USE_WRITE, KG_USE_WRITE_NUMBERED } kg_use;

typedef struct kg_path_use {
    const char *path;
    kg_use use;
    bool is_recording, goes_on;         // As in kg_will_record.
    bool is_derived;                    // No option holds it.
    struct kg_destination *destination; // Of an output, while it runs.
    struct kg_path_use *next;
} kg_path_use;

typedef struct kg_event_link {
    kg_stage_event event;
    kg_arena texts;
    char clock[sizeof "2000-01-01T00:00:00.000+00:00"];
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
    // Those that are there for their events come first, and then the stage's own.
    kg_input_type input_types[KG_MOST_INPUTS];
    kg_input inputs[KG_MOST_INPUTS];
    struct kg_vertex *from[KG_MOST_INPUTS];
    int event_inputs;
    unsigned input_kinds[KG_MOST_INPUTS]; // The events that each of those emits.
    unsigned unnamed; // A bit for each input that is the source, and that `from` left out.
    kg_path_use *paths;
    bool connected, runs, placed, opened;
    bool announced;    // kg_announce has started it, and the run has yet to start the rest.
    int place;         // In `order`, if it runs.
    uint64_t upstream; // A bit for each place in `order` that it reads, directly or not.
    uint64_t awaited;  // Those, and the outputs whose events it gets.

    struct kg_run *run;
    kg_write_policy writing;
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

// Each adds a vertex with its options checked, and runs its `plan`. It is not yet connected.
kg_status kg_graph_add(kg_graph *graph, kg_node *entry);
kg_status kg_graph_add_sink(kg_graph *graph, kg_sink sink);
