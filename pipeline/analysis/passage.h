// A spell of movement in a zone, from its motion_start to its motion_end.
#pragma once

#include "pipeline/analysis/objects/object.h"

#include <stdint.h>

enum { KG_PASSAGE_SQUARES = 16 };

typedef struct {
    double started, last_time;
    int64_t last_frame;
    uint16_t visited[KG_PASSAGE_SQUARES]; // A bit for each square of the frame that it has touched.
} kg_passage;

// Notes an object that moves in the zone now. `frame` is the frame's size.
void kg_passage_extend(kg_passage *passage, const kg_object *object, kg_point frame, int64_t number,
                       double time);
// Whether an object is an arrival that the passage would hide: the passage has gone on for long,
// and never near it.
bool kg_passage_hides(const kg_passage *passage, const kg_object *object, kg_point frame,
                      double time);
