// What a run has counted so far, as the page shows it. Not thread-safe.
#pragma once

#include "pipeline/analysis/watch.h"
#include "pipeline/stage.h"

#include <jansson.h>

// Zero-initialise.
typedef struct {
    kg_watch watch;
    int passages[KG_MOST_ZONES], all_passages;
    int objects, all_objects;
    int ids[KG_MOST_OBJECTS]; // By the objects' slots.
} kg_counts;

void kg_counts_note_event(kg_counts *counts, const kg_stage_event *event);
void kg_counts_note_frame(kg_counts *counts, const kg_objects *objects, const kg_watch *watch);
json_t *kg_counts_json(const kg_counts *counts);
