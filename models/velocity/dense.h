// From a grid of vectors to one for every pixel of the frame.
#pragma once

#include "models/velocity/grid.h"
#include "models/velocity/pyramid.h"

typedef struct kg_densifier kg_densifier;

// Edges between motions are found at `level`, or as near to it as the grid's step allows.
kg_densifier *kg_densifier_alloc(kg_arena *arena, const kg_grid *grid, int level, int width,
                                 int height, kg_compute compute);
// flow[height][width][2]
void kg_densify(kg_densifier *densifier, const kg_pyramid *first, const kg_pyramid *second,
                float *flow);
