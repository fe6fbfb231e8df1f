// The stage that ends an analyser's graph, and turns each frame's products into a kg_result.
#pragma once

#include "pipeline/analysis/tracker.h"
#include "pipeline/kinegate.h"
#include "pipeline/stage.h"

// So many events in one frame need no allocation.
enum { KG_RESERVED_EVENTS = 64 };

// The stage's state. Set `give`, and zero the rest.
typedef struct {
    unsigned give;
    kg_result result;

    kg_vectors_result vectors;
    kg_camera_result camera;
    kg_prediction_result prediction;
    kg_object_result objects[KG_MOST_OBJECTS];
    const kg_object_result *object_list[KG_MOST_OBJECTS];
    kg_event **events;
    int event_capacity;
    const float *unknown, *zeros; // For each cell.
    const void *held_motion, *held_prediction;
    kg_record record;
} kg_results;

extern const kg_stage_type kg_results_stage;

// Before each frame, and before the stages finish.
void kg_results_clear(kg_results *results);
