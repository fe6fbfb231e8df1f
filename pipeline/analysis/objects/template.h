// What an object looks like: a small picture that stretches with its box.
#pragma once

#include "pipeline/analysis/objects/raster.h"

enum { KG_TEMPLATE_SIDE = 12 };

typedef struct {
    float y, u, v;
    float cover; // How often the object is at this part of its box.
} kg_template_sample;

typedef struct {
    kg_template_sample samples[KG_TEMPLATE_SIDE * KG_TEMPLATE_SIDE];
} kg_template;

// A frame, with what is known of its pixels so far.
typedef struct {
    kg_raster raster;
    kg_colours frame;
    const float *evidence; // Above zero in the foreground.
    uint16_t *claims;      // Whose template has claimed each, or 0.
    uint16_t *labels;      // Whose each is in the end, or 0.
} kg_foreground;

// Shares of a template.
typedef struct {
    float seen;   // On foreground that is nobody's yet, weighted by how alike the colours are.
    float hidden; // Behind another object, or outside the frame.
} kg_template_fit;

// Moves `rate` of the way to what the pixels with this label show.
void kg_template_learn(kg_template *appearance, const kg_foreground *view, int label, kg_box box,
                       float rate);
kg_template_fit kg_template_match(const kg_template *appearance, const kg_foreground *view,
                                  kg_box box);
// Claims the foreground that it covers and that is nobody's yet. Gives the number of pixels.
int kg_template_claim(const kg_template *appearance, const kg_foreground *view, int label,
                      kg_box box);
// From 0 to 1: how well it accounts for a pixel.
float kg_template_explains(const kg_template *appearance, const kg_foreground *view, kg_box box,
                           int x, int y);
