// What the networks share: their arithmetic, and the features that several are given.
#pragma once

#include "models/kernels/velocity_cells.h"

// The order of a network's features is that of its stored weights, so it never changes.
enum {
    RETURN_MISS, // How far from the cell the backward vector at its destination leads.
    RETURN_TRUST,
    RETURN_SEEN,
    RETURN_LEVELS, // How much coarser that vector's grid is.
    RETURN_FEATURES
};

// The chooser's and the judge's first.
enum {
    FEATURE_COST,
    FEATURE_LOG_COST,
    FEATURE_VARIANCE,
    FEATURE_CENTRE_VARIANCE,
    FEATURE_CENTRE_MISMATCH,
    FEATURE_OUTSIDE,
    FEATURE_SPEED,
    FEATURE_LEVEL,
    FEATURE_FIRST_PASS,
    FEATURE_EARLIER_SEEN,
    FEATURE_DOMINANT_MISS,
    FEATURE_ARRIVAL_MISS,
    FEATURE_ARRIVAL_MERIT,
    FEATURE_RETURN,
    SHARED_FEATURES = FEATURE_RETURN + RETURN_FEATURES
};

// The networks cannot tell slower motion from rest, or they would pull it towards that.
static const float SLOW_AS_REST = 1; // Pixels.

// A claim is a match's merit, then u and v in quarter pixels that wrap around.
enum { PART_BITS = 10, PART_MASK = (1 << PART_BITS) - 1, STEPS_A_PIXEL = 4, STEPS_A_COST = 1000 };

KERNEL floats pixels_apart(ints a, ints b) {
    const int half = 1 << (PART_BITS - 1);
    return lanes_to_floats(((a - b + half) & PART_MASK) - half) * (1.0f / STEPS_A_PIXEL);
}

// The best patch of the second frame that has come to a cell, as a vector from the cell to it.
typedef struct {
    vectors flow;
    floats merit; // 1 less its cost, or -1 if none has come.
} arrival;

KERNEL bool has_arrivals(const kg_grid *grid) {
    return grid->opposite && grid->opposite->level == grid->level;
}

KERNEL arrival arrival_at(const kg_grid *grid, int at) {
    ints claims = {0}, none = {0};
    if (has_arrivals(grid))
        memcpy(&claims, (const void *)(grid->opposite->claims + at), sizeof claims);
    return (arrival){{pixels_apart(none, claims >> PART_BITS), pixels_apart(none, claims)},
                     lanes_to_floats(claims >> 2 * PART_BITS) * (1.0f / STEPS_A_COST) - 1};
}

// Of the size of a weight, for values from 0 to some thousands.
KERNEL floats squashed(floats value) {
    return 0.25f * rough_log(1 + value);
}

KERNEL floats gather_floats(const float *values, ints at) {
    return (floats)lanes_gather(values, at * (int)sizeof(float));
}

KERNEL floats level_feature(const kg_grid *grid) {
    return lanes_all((float)kg_min(grid->level, 4) / 4);
}

KERNEL floats outside_feature(const kg_grid *grid, vectors corners) {
    return lanes_min(overhang(grid->second, corners.u, corners.v) / KG_PATCH, lanes_all(1.5f));
}

KERNEL floats steepness(slopes slope) {
    return squashed(1000 * (squared_distance(slope.across, (vectors){0}) +
                            squared_distance(slope.down, (vectors){0})));
}

// Gives the backward grid's cells there.
KERNEL ints describe_return(const kg_grid *grid, vectors destination, vectors flow,
                            floats *features) {
    const kg_grid *back = grid->opposite;
    if (!back) {
        features[RETURN_MISS] = features[RETURN_TRUST] = features[RETURN_SEEN] = lanes_all(0);
        features[RETURN_LEVELS] = lanes_all(2);
        return (ints){0};
    }
    int levels = back->level - grid->level;
    float scale = (float)(1 << levels), cells = 1 / (scale * (float)back->spacing);
    floats x = lanes_clamp((destination.u + KG_PATCH / 2.0f) * cells, 0, back->columns - 0.5f);
    floats y = lanes_clamp((destination.v + KG_PATCH / 2.0f) * cells, 0, back->rows - 0.5f);
    ints at = lanes_truncate(y) * back->stride + lanes_truncate(x);
    vectors undone = {-scale * gather_floats(back->flow.u, at),
                      -scale * gather_floats(back->flow.v, at)};
    features[RETURN_MISS] = squashed(4 * squared_distance(flow, undone));
    features[RETURN_TRUST] = gather_floats(back->trust, at);
    features[RETURN_SEEN] = gather_floats(back->seen, at);
    features[RETURN_LEVELS] = lanes_all(kg_min(levels, 4) / 2.0f);
    return at;
}

// The shared features, for cells whose patches match at `flow` with this cost.
KERNEL void describe_match(const kg_grid *grid, const kg_pass *pass, int column, int row,
                           vectors flow, floats cost, floats mismatch, floats *features) {
    int at = kg_grid_at(grid, column, row);
    vectors corners = corners_of(grid, column, row),
            destination = {corners.u + flow.u, corners.v + flow.v};
    arrival come = arrival_at(grid, at);
    features[FEATURE_COST] = lanes_min(cost, lanes_all(2));
    features[FEATURE_LOG_COST] = squashed(100 * cost) - 1;
    features[FEATURE_VARIANCE] = squashed(lanes_load(grid->variance + at)) - 1.5f;
    features[FEATURE_CENTRE_VARIANCE] = squashed(lanes_load(grid->centre_variance + at)) - 1.5f;
    features[FEATURE_CENTRE_MISMATCH] = squashed(mismatch) - 1;
    features[FEATURE_OUTSIDE] = outside_feature(grid, destination);
    features[FEATURE_SPEED] = 0.5f * squashed(lanes_max(squared_distance(flow, (vectors){0}),
                                                        lanes_all(SLOW_AS_REST * SLOW_AS_REST)));
    features[FEATURE_LEVEL] = level_feature(grid);
    features[FEATURE_FIRST_PASS] = lanes_all(pass->number == 0);
    features[FEATURE_EARLIER_SEEN] = lanes_load(grid->seen + at);
    features[FEATURE_DOMINANT_MISS] =
        0.5f * squashed(10 * squared_distance(flow, dominant_at(grid, column, row)));
    features[FEATURE_ARRIVAL_MISS] =
        (come.merit + 1) * lanes_reciprocal(2 + squared_distance(come.flow, flow));
    features[FEATURE_ARRIVAL_MERIT] = has_arrivals(grid) ? come.merit : lanes_all(0);
    describe_return(grid, destination, flow, features + FEATURE_RETURN);
}

KERNEL void rectify(floats *units, const float *bias, int count) {
    for (int i = 0; i < count; i++)
        units[i] = lanes_max(units[i] + bias[i], lanes_all(0));
}

KERNEL void consult(const kg_pass *pass, kg_mlp_role role, const floats *features,
                    floats *outputs) {
    const kg_mlp *network = &pass->model->networks[role];
    floats first[KG_FIRST_UNITS], second[KG_SECOND_UNITS];
    layer_dense(network->first, KG_FIRST_UNITS, kg_mlp_inputs(role), features, first);
    rectify(first, network->first_bias, KG_FIRST_UNITS);
    layer_dense(network->second, KG_SECOND_UNITS, KG_FIRST_UNITS, first, second);
    rectify(second, network->second_bias, KG_SECOND_UNITS);
    for (int output = 0; output < kg_mlp_outputs(role); output++) {
        outputs[output] = lanes_all(network->last_bias[output]);
        for (int i = 0; i < KG_SECOND_UNITS; i++)
            outputs[output] += network->last[output * KG_SECOND_UNITS + i] * second[i];
    }
}

// In training, tells the hooks what a network was asked. `first` has the role, the offer and the
// first lane's cell.
KERNEL void show_lanes(const kg_grid *grid, const kg_pass *pass, kg_rating first, unsigned lanes,
                       vectors flow, const floats *features) {
    EACH_SET_LANE(lane, pass->hooks ? lanes : 0)
    pass->hooks->rated(pass->hooks->context, grid,
                       &(kg_rating){first.role, first.at + (int)lane, first.offer, flow.u[lane],
                                    flow.v[lane], (const float *)features + lane, LANES});
}
