// How training sees what the networks are asked while two frames are estimated.
#pragma once

#include "models/velocity/grid.h"

typedef struct {
    kg_mlp_role role;
    int at;                // The cell's place in the grid's arrays.
    int offer;             // The filler's offers for one cell come in turn, from 0.
    float u, v;            // The offer, or the cfgRBM's answer.
    const float *features; // The network's inputs, `stride` apart.
    int stride;
} kg_rating;

// It sees only the grids that lead from the first frame to the second.
typedef struct {
    void *context;
    void (*rated)(void *context, const kg_grid *grid, const kg_rating *rating);
    void (*settled)(void *context, const kg_grid *grid); // After each pass.
} kg_rating_hooks;
