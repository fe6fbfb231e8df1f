#include "models/velocity/flow.h"

void kg_flow_take(const kg_flow *flow, kg_velocity *velocity) {
    if (flow->vectors)
        kg_velocity_dense(velocity, flow->vectors);
    if (flow->confidence)
        kg_velocity_dense_confidence(velocity, flow->vectors, flow->confidence);
}

void kg_flow_measure(const kg_flow *flow, kg_velocity *velocity, const kg_pyramid *first,
                     const kg_pyramid *second) {
    if (flow->vectors)
        kg_velocity_estimate(velocity, first, second);
    kg_flow_take(flow, velocity);
}

void kg_flow_fill(const kg_flow *flow, size_t pixels, float value, float confidence) {
    for (size_t i = 0; flow->vectors && i < 2 * pixels; i++)
        flow->vectors[i] = value;
    for (size_t i = 0; flow->confidence && i < pixels; i++)
        flow->confidence[i] = confidence;
}
