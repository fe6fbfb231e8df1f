// A pipeline run on many inputs: files one after the other, and cameras at once.
#pragma once

#include "pipeline/batch/inputs.h"

typedef struct {
    kg_pipeline *pipeline;
    kg_batch_settings settings;
    kg_run_settings run;
    kg_input_list list;
    kg_seat seat;         // For each input, but for the place in it.
    pthread_mutex_t lock; // So that the caller is called by one thread at a time.
} kg_batch;

// How one input is run.
typedef struct {
    kg_batch *batch;
    kg_listed_input *listed;
    int camera; // Its place at the site.
    atomic_bool *halt;
    bool may_retry;   // A failure is then left for the caller to report.
    bool has_written; // In an earlier try, whose files even `overwrite` must leave.
} kg_turn;

// Sets the input's `status`, and reports it.
void kg_turn_run(kg_turn *turn);
void kg_turn_report(const kg_turn *turn, const kg_summary *summary);

// At the site. The others take turns in its last place.
static inline bool kg_has_own_place(const kg_listed_input *listed) {
    return listed->kind != KG_INPUT_FILE && !listed->is_redundant;
}
