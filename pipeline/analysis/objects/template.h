// What an object looks like: a small picture that stretches with its box.
#pragma once

#include "pipeline/analysis/objects/raster.h"

enum { KG_TEMPLATE_SIDE = 12 };

typedef struct {
    struct {
        float y, u, v;
        float cover; // How often the object is at this part of its box.
    } samples[KG_TEMPLATE_SIDE * KG_TEMPLATE_SIDE];
} kg_template;

// Moves `rate` of the way to what the pixels with this label show.
void kg_template_learn(kg_template *appearance, const kg_raster *raster, const kg_colours *frame,
                       const uint16_t *labels, int label, kg_box box, float rate);
// From 0 to 1: how much it looks like the pixels in a box whose `evidence` is above zero.
float kg_template_match(const kg_template *appearance, const kg_raster *raster,
                        const kg_colours *frame, const float *evidence, kg_box box);
