// The stage that ends an analyser's or a puller's graph, and turns products into a kg_result.
#pragma once

#include "io/convert/scaler.h"
#include "pipeline/api/counted.h"

// So many events in one frame need no allocation.
enum { KG_RESERVED_EVENTS = 64 };

// The stage's state. Zero it, and call kg_results_choose.
typedef struct {
    unsigned give;
    kg_counted *filling; // The next frame's result. Its owner may take it, and leave null.
    kg_result_store store;
    kg_record record;
    kg_scaler scalers[KG_MOST_INPUTS]; // To RGB, for each input.
} kg_results;

extern const kg_stage_type kg_results_stage;

// Checks the KG_GIVE_ bits of a program's settings.
kg_status kg_results_choose(kg_results *results, unsigned give, const kg_logger *log);
// Makes `filling` an empty result, unless there is one.
kg_status kg_results_begin(kg_results *results, const kg_logger *log);
// What the stage does with an event, but to any result that no program has seen yet.
kg_status kg_results_add_event(kg_stage *stage, kg_counted *target, const kg_stage_event *event);
