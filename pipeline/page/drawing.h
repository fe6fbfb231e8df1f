// The shapes that are drawn on the page, as a JSON list:
//
//     [{"kind": "zone", "name": "porch", "points": [[0, 0], [80, 60]]},    // Or line, or ignore.
//      {"kind": "ground", "points": [[120, 60], ...], "places": [[0, 30], ...], "unit": "m"}]
#pragma once

#include "pipeline/stage.h"

#include <jansson.h>

// Adds to `setup` the run's own "shapes", and as "stages" the YAML of those that hold them.
// The stage has KG_VIEW_INPUTS, and reads objects and zones.
void kg_drawing_describe(json_t *setup, const kg_stage *stage);

// The "flags" and the "yaml" that give these shapes, or else the "problem" that a run would have
// with them. `camera` is null unless the run has several. Null if it is no list of shapes.
json_t *kg_drawing_texts(const json_t *shapes, const char *stages, const char *camera);
