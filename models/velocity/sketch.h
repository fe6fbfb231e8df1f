// A frame in about 900 samples, with how well each matches where its vector says that it came from.
// Cuts and changes of light are judged on these.
#pragma once

#include "models/velocity/bars.h"
#include "models/velocity/field.h"
#include "models/velocity/pyramid.h"

enum { KG_SKETCH_SAMPLES = 900, KG_SKETCH_SIDE = 128, KG_SKETCH_UNIT = 48 };

typedef struct {
    int columns, rows;
    kg_bounds picture; // The samples within the frame's black bars.
    uint8_t tones[KG_SKETCH_SAMPLES];
    // A tone against its neighbours', over their contrast, so that light does not change it.
    // KG_SKETCH_UNIT is a typical size. It is 0 in the bars.
    int8_t structure[KG_SKETCH_SAMPLES];
    int8_t novelty[KG_SKETCH_SAMPLES]; // The part of `structure` that motion did not bring.
    float contrast;                    // Of the tones against their neighbours', in grey levels.
    float coverage;                    // The share of the picture that is not blank.

    // The step from the previous frame.
    float u, v;      // The median of the sure vectors, in samples. NaN if there are few.
    float light;     // How many grey levels brighter most of the content has become.
    float misfit;    // 0 if the vectors explain the pixels, and near 1 if they explain nothing.
    float doubt;     // 1 less the vectors' confidence. In both, what has not changed counts little.
    float unchanged; // The share of the picture that is as it was.
} kg_sketch;

// The vectors of a sketch's samples, in samples. They are NaN where they are unsure.
typedef struct {
    float along[2][KG_SKETCH_SAMPLES];
} kg_sketch_flow;

// At a start, `before` is `now` and `field` is zero.
void kg_sketch_draw(kg_sketch *sketch, kg_sketch_flow *flow, const kg_field *field,
                    const kg_pyramid *now, const kg_pyramid *before);
