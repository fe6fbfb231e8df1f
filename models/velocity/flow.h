// A vector for every pixel, with its confidence.
#pragma once

#include "models/velocity/velocity.h"

// From one frame to another, on the first one's pixels. What is null is not computed.
typedef struct {
    float *vectors;    // [height][width][2]: pixels right and down.
    float *confidence; // [height][width], from 0 to 1. It needs the vectors.
} kg_flow;

// Fills it from the latest estimate.
void kg_flow_take(const kg_flow *flow, kg_velocity *velocity);
// Estimates, and fills it.
void kg_flow_measure(const kg_flow *flow, kg_velocity *velocity, const kg_pyramid *first,
                     const kg_pyramid *second);
// Gives all `pixels` the same u and v, and the same confidence.
void kg_flow_fill(const kg_flow *flow, size_t pixels, float value, float confidence);
